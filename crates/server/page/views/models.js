/** Where the planner runs, and the bundles that are loaded into it. */

import { reportErrors } from "../alerts.js";
import { LocalBackend } from "../backends/local.js";
import { byId, fill, html, onSubmit, setText } from "../dom.js";
import { opening } from "../logic/examples.js";
import { filePicker, segments, withProgress } from "../widgets.js";

/** @import { Session } from "../session.js" */
/** @import { PageStore } from "../store.js" */
/** @import { DeviceChoice, Model, Source, Used, UseOptions } from "../types.js" */

/** @type {[DeviceChoice, string][]} */
const DEVICES = [
  ["auto", "Automatic"],
  ["gpu", "WebGPU"],
  ["cpu", "CPU"],
];
const ROLES = new Map([
  ["draft", "A drafter"],
  ["reply", "A reply model"],
]);

/** @param {Model[]} models */
function createModelRows(models) {
  const listNames = (/** @type {Model["kind"]} */ kind) =>
    models.flatMap((model) => (model.kind === kind ? model.name : [])).join(", ") || "none";
  return [
    ["Planner", listNames("planner")],
    ["Task models", listNames("task")],
    ["Drafter", listNames("drafter")],
    ["Reply model", listNames("replier")],
  ].flatMap(([label, names]) => [html("dt", {}, label), html("dd", {}, names)]);
}

/** @param {Used} bundle */
function bundleCard({ task, card }) {
  return html(
    "section",
    { class: "bundle" },
    html("h3", {}, ROLES.get(task) ?? `A model for “${task}”`, " ", html("span", { class: "tag" }, "loaded")),
    card ? html("pre", {}, card) : html("p", { class: "hint" }, "It has no model card."),
  );
}

/**
 * @param {Session} session
 * @param {PageStore} store
 * @param {LocalBackend} backend
 */
function mountLoaders(session, store, backend) {
  const alert = byId("models-error");
  /** @type {Promise<unknown>} */
  let last = Promise.resolve();

  /**
   * One at a time, or a bundle could go to a planner that is being replaced.
   * @param {(options: UseOptions) => Promise<unknown>} work
   */
  function inTurn(work) {
    last = last.then(() => reportErrors(alert, () => withProgress(byId("models-progress"), work))).then(show);
  }

  /** @param {string} value */
  function switchDevice(value) {
    inTurn(async (options) => {
      session.stop();
      await backend.runOn(/** @type {DeviceChoice} */ (value), options);
      const address = new URL(location.href);
      if (value === "auto") address.searchParams.delete("device");
      else address.searchParams.set("device", value);
      history.replaceState(history.state, "", address);
      setText(byId("notice"), "");
      await session.revise({});
    });
  }

  /** @param {Source} source */
  function load(source) {
    inTurn(async (options) => {
      const used = await backend.use(source, options);
      const task = backend.tasks.find(({ name }) => name === used.task);
      const isNewType = task && task.name !== session.turn?.request.goal.type;
      const storedTurn = isNewType && store.state.turns.get(task.name);
      if (storedTurn) session.restore(storedTurn);
      await (isNewType && !storedTurn ? session.start(opening(task)) : session.revise({}));
    });
  }

  function show() {
    segments(byId("devices"), DEVICES, backend.choice, switchDevice);
    setText(byId("device-reason"), `Running on ${backend.deviceName}: ${backend.reason}.`);
    const cards = [...backend.bundles.values()].map(bundleCard);
    const list = byId("bundles");
    if (cards.some((card, index) => !card.isEqualNode(list.children[index] ?? null))) fill(list, ...cards);
  }

  filePicker(byId("pick-folder"), byId("bundle-folder", HTMLInputElement), load);
  filePicker(byId("pick-files"), byId("bundle-files", HTMLInputElement), load);
  onSubmit(byId("fetch-bundle"), () => load(byId("bundle-url", HTMLInputElement).value.trim()));
  show();
  backend.addEventListener("change", show);
  backend.addEventListener("recovered", () => {
    setText(
      byId("notice"),
      `The planner lost its device, and has started again on ${backend.deviceName}. The conversation goes on.`,
    );
  });
}

/**
 * @param {Session} session
 * @param {PageStore} store
 */
export function mountModelsView(session, store) {
  const { backend } = session;
  const button = byId("show-models", HTMLButtonElement);
  button.addEventListener("click", () => byId("models", HTMLDialogElement).showModal());
  button.disabled = false;
  const showModels = () => fill(byId("loaded-models"), ...createModelRows(backend.models));
  showModels();
  backend.addEventListener("change", showModels);
  byId(backend instanceof LocalBackend ? "local-models" : "served-models").hidden = false;
  if (backend instanceof LocalBackend) mountLoaders(session, store, backend);
}
