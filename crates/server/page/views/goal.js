/** The type of goal, and the form for a goal of one's own. */

import { reportErrors } from "../alerts.js";
import { byId, fill, onSubmit, setText } from "../dom.js";
import { getErrorField } from "../logic/errors.js";
import { BUILT_IN, opening } from "../logic/examples.js";
import { applyEdits, fieldsOf, shownValue } from "../logic/fields.js";
import { price, titled } from "../logic/format.js";
import { segments } from "../widgets.js";
import { focusMessageBox } from "./conversation.js";
import { GoalField } from "./goal-field.js";

/** @import { Session } from "../session.js" */
/** @import { PageStore } from "../store.js" */
/** @import { Goal, Request } from "../types.js" */

/** Where the goal has a column of its own, in layout.css. */
const WIDE_LAYOUT = "(width >= 1180px)";

/**
 * @param {Session} session
 * @param {PageStore} store
 */
export function mountGoalView(session, store) {
  const { backend } = session;
  const form = byId("goal");
  const alert = byId("goal-error");
  const editor = byId("goal-editor", HTMLDetailsElement);
  const wideLayout = matchMedia(WIDE_LAYOUT);
  /** The JSON of the goal that the form was built for. */
  let goalKey = "";
  /** @type {GoalField[]} */
  let fields = [];

  const findField = (/** @type {string | undefined} */ path) =>
    fields.find(({ field }) => field.path === path);

  /** @param {number} amount */
  const formatPrice = (amount) =>
    price(amount, { type: "negotiate", currency: findField("currency")?.input.value.trim() || undefined });

  function showTypes() {
    const taskNames = backend.tasks.map(({ name }) => name);
    const currentType = session.turn?.request.goal.type ?? "negotiate";
    const names = new Set([...BUILT_IN.keys(), ...taskNames, ...store.state.turns.keys(), currentType]);
    segments(
      byId("goal-types"),
      [...names].map((name) => [name, BUILT_IN.get(name)?.label ?? titled(name)]),
      currentType,
      selectType,
    );
  }

  /** @param {string} name */
  async function selectType(name) {
    const storedTurn = store.state.turns.get(name);
    const task = backend.tasks.find((it) => it.name === name) ?? { name };
    if (storedTurn) session.restore(storedTurn);
    else await reportErrors(byId("goal-type-error"), () => session.start(opening(task)));
    showTypes();
  }

  /** @param {Goal} goal */
  function showForm(goal) {
    const example = backend.tasks.find(({ name }) => name === goal.type)?.example;
    const focusedPath = fields.find(({ input }) => input === document.activeElement)?.field.path;
    goalKey = JSON.stringify(goal);
    fields = fieldsOf(goal, example).map(
      (it) => new GoalField(it, shownValue(goal, it), backend, formatPrice),
    );
    fill(byId("goal-fields"), ...fields.flatMap(({ elements }) => elements));
    for (const [path, text] of store.state.formEdits.get(goalKey) ?? []) {
      const field = findField(path);
      if (field) field.input.value = text;
      field?.preview();
    }
    findField(focusedPath)?.input.focus();
    setText(
      byId("goal-about"),
      BUILT_IN.get(goal.type)?.about ?? "A task from a bundle, with its own acts and objectives.",
    );
    [alert, byId("goal-type-error")].forEach((it) => setText(it, ""));
    showTypes();
  }

  function storeEdits() {
    const editedFields = fields.filter(({ isEdited }) => isEdited);
    store.state.formEdits.set(
      goalKey,
      editedFields.map(({ field, input }) => [field.path, input.value]),
    );
    store.update();
  }

  /**
   * Starts a conversation with the form's goal. An error that names a field is shown beside that field.
   * @param {Request} request
   * @returns {Promise<boolean>} whether it has started
   */
  async function submitGoal(request) {
    fields.forEach((field) => field.clearError());
    const editedFields = fields.filter(({ isEdited }) => isEdited);
    const results = await Promise.all(editedFields.map((field) => field.validate()));
    const invalidField = editedFields[results.indexOf(undefined)];
    invalidField?.reveal();
    if (invalidField) return false;
    const goal = applyEdits(
      request.goal,
      editedFields.map(({ field }, index) => [field.path, results[index]?.value]),
    );
    try {
      return await session.start({ ...request, goal, messages: [] });
    } catch (error) {
      const errorPath = `${getErrorField(error)}.`.replace("[", ".");
      const rejectedField = fields.find(({ field }) => errorPath.startsWith(`goal.${field.path}.`));
      if (!rejectedField) throw error;
      rejectedField.showError(error);
      rejectedField.reveal();
      return false;
    }
  }

  onSubmit(form, async () => {
    const [request, submittedKey] = [session.turn?.request, goalKey];
    if (!request) return;
    form.ariaBusy = "true";
    const hasStarted = await reportErrors(alert, () => submitGoal(request));
    form.ariaBusy = "false";
    if (!hasStarted) return;
    store.state.formEdits.delete(submittedKey);
    store.update();
    editor.open = wideLayout.matches;
    focusMessageBox();
  });
  form.addEventListener("input", ({ target }) => {
    storeEdits();
    if (target === findField("currency")?.input) fields.forEach((field) => field.showInterpretation());
  });

  editor.open = wideLayout.matches;
  wideLayout.addEventListener("change", () => (editor.open ||= wideLayout.matches));
  showTypes();
  backend.addEventListener("change", showTypes);
  // Another history entry may have the same goal with other edits.
  store.addEventListener("load", () => (goalKey = ""));
  session.onTurn(({ request }) => {
    if (JSON.stringify(request.goal) !== goalKey) showForm(request.goal);
  });
}
