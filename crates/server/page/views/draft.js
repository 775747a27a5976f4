/** The plan's panel: it shows the outline, gets the drafter, and has the plan written out around any pins. */

import { reportErrors } from "../alerts.js";
import { LocalBackend } from "../backends/local.js";
import { byId, fill, html, setText } from "../dom.js";
import { createDraft, getPlanKey, listPinnedTurns, matchPinnedTurns } from "../logic/draft.js";
import { getErrorField } from "../logic/errors.js";
import { BUILT_IN } from "../logic/examples.js";
import { counted, duration } from "../logic/format.js";
import { MASK, redrawn } from "../logic/pins.js";
import { withProgress } from "../widgets.js";
import { outline, pinnable, turnRow, unmasking } from "./plan.js";

/** @import { PinnedTurn } from "../logic/draft.js" */
/** @import { Session } from "../session.js" */
/** @import { Answer, Draft, DraftTurn, Goal, PlannedTurn, Turn } from "../types.js" */

const OFFERS = {
  local:
    "Words take a language model, which runs in this browser. It comes from the Hugging Face Hub, and is cached, so it is downloaded only once.",
  served: "This server has no drafter. Start it with “forespeak serve --draft” to have plans written out.",
};

/** @param {Turn} turn */
const isDraftStale = (turn) => turn.draft !== undefined && turn.draft.planKey !== getPlanKey(turn);

/** @param {Turn} turn */
function describePlan(turn) {
  const { answer, draft } = turn;
  if (isDraftStale(turn)) return "The plan has changed. Your draft is kept below, with its pins.";
  if (!draft) return answer.plan.length > 0 ? "The turns that it expects." : "Nothing is left to plan.";
  const cost = `${counted(draft.passCount, "pass", "passes")}, ${duration(draft.durationMs)}`;
  return `Raw model output (${cost}), never sent. Choose words to pin them, or edit a turn.`;
}

/** @param {Session} session */
export function mountDraftView(session) {
  const { backend } = session;
  const [list, about, button, offer, alert] = [
    "plan",
    "plan-about",
    "draft",
    "drafter-offer",
    "draft-error",
  ].map((id) => byId(id));
  /** The draft whose rows are on screen. They are kept, and so is an open editor. @type {Draft | undefined} */
  let renderedDraft;
  /** Set while a draft is being written. @type {AbortController | undefined} */
  let draftController;

  function showButton() {
    const { turn } = session;
    const hasPins = listPinnedTurns(turn?.draft).length > 0;
    const isCurrent = turn?.draft && !isDraftStale(turn);
    const idleLabel = hasPins
      ? "Re-plan around pins"
      : isCurrent
        ? "Watch it again"
        : "Write it out in words";
    setText(button, draftController ? "Stop" : idleLabel);
    button.classList.toggle("primary", hasPins && !draftController);
  }

  /**
   * @param {Draft} draft
   * @param {Goal} goal
   */
  function showDraft(draft, goal) {
    /** @param {DraftTurn} draftTurn */
    function createRow(draftTurn) {
      const { index, move, words } = draftTurn;
      if (move.fixed) return turnRow(move, goal, html("p", { class: "words fixed" }, move.text));
      const controls = pinnable(words, index + 1, (editedWords) => {
        draftTurn.words = editedWords;
        session.setDraft(draft);
        showButton();
      });
      return turnRow(move, goal, ...controls);
    }
    fill(list, ...draft.turns.map(createRow));
    fill(byId("unused-turns"), ...draft.unusedTurns.map(createRow));
  }

  function showPlan() {
    const { turn } = session;
    if (!turn) return;
    const { request, answer, draft } = turn;
    button.hidden = !BUILT_IN.has(request.goal.type) || answer.plan.length === 0;
    offer.hidden ||= button.hidden || backend.hasDrafter;
    list.ariaBusy = "false";
    showButton();
    setText(about, describePlan(turn));
    byId("changed-plan").hidden = !isDraftStale(turn);
    fill(byId("current-plan"), ...(isDraftStale(turn) ? outline(answer.plan, request.goal) : []));
    byId("unused-pins").hidden = !draft?.unusedTurns.length;
    if (!draft) fill(list, ...outline(answer.plan, request.goal));
    else if (draft !== renderedDraft) showDraft(draft, request.goal);
    renderedDraft = draft;
  }

  /**
   * @param {Turn} turn
   * @param {(PinnedTurn | undefined)[]} pinnedTurns An entry is cleared if the planner rejects its pin.
   * @param {AbortSignal} signal
   * @returns {Promise<Answer>}
   */
  async function requestDraft(turn, pinnedTurns, signal) {
    /** @type {PlannedTurn[]} */
    let previousStep = [];
    /** @param {PlannedTurn[]} plan */
    function onStep(plan) {
      const rows = plan.map((move, index) => {
        const words = redrawn(pinnedTurns[index]?.words ?? [], move.text ?? MASK);
        return turnRow(move, turn.request.goal, unmasking(words, previousStep[index]?.text ?? ""));
      });
      fill(list, ...rows);
      byId("changed-plan").hidden = true;
      renderedDraft = undefined;
      previousStep = plan;
    }
    const pins = pinnedTurns.map((it) => it?.pin ?? null);
    try {
      // Given a wording, the planner spends no time on an LLM's or a reply model's.
      return await session.queryTurn(
        { draft: true, pins, wordings: [turn.answer.reply] },
        { signal, onStep },
      );
    } catch (error) {
      // An outline does not say which of its turns are the goal's own words, which take no pins.
      const index = Number(/^pins\[(\d+)\]$/.exec(getErrorField(error))?.[1]);
      if (!pinnedTurns[index]) throw error;
      pinnedTurns[index] = undefined;
      return requestDraft(turn, pinnedTurns, signal);
    }
  }

  async function writeDraft() {
    const { turn } = session;
    if (!turn || draftController) return;
    const { signal } = (draftController = new AbortController());
    const pinnedTurns = matchPinnedTurns(turn);
    // An edit made from now on would be overwritten by the new draft.
    list.inert = byId("unused-turns").inert = true;
    list.ariaBusy = "true";
    setText(about, "Unmasking the plan, surest words first…");
    showButton();
    const answer = await reportErrors(alert, () => requestDraft(turn, pinnedTurns, signal));
    if (answer && !signal.aborted) session.setDraft(createDraft(turn, pinnedTurns, answer));
    draftController = undefined;
    list.inert = byId("unused-turns").inert = false;
    showPlan();
  }

  button.addEventListener("click", () => {
    if (draftController) draftController.abort();
    else if (backend.hasDrafter) writeDraft();
    else offer.hidden = !offer.hidden;
  });
  session.onTurn(() => {
    draftController?.abort();
    setText(alert, "");
    showPlan();
  });
  backend.addEventListener("change", () => (offer.hidden ||= backend.hasDrafter));

  const controls = byId("drafter-controls");
  setText(byId("drafter-about"), backend instanceof LocalBackend ? OFFERS.local : OFFERS.served);
  controls.hidden = !(backend instanceof LocalBackend);
  byId("own-drafter").addEventListener("click", () => byId("models", HTMLDialogElement).showModal());
  byId("get-drafter").addEventListener("click", async () => {
    if (!(backend instanceof LocalBackend)) return;
    controls.hidden = true;
    button.focus();
    const load = () => withProgress(byId("drafter-progress"), (options) => backend.useDrafter(options));
    const bundle = await reportErrors(alert, load);
    controls.hidden = false;
    if (bundle && !button.hidden) writeDraft();
  });
}
