/** The search's panel: how the move is chosen, and the tree of what was weighed. */

import { reportErrors } from "../alerts.js";
import { byId, fill, html, setText } from "../dom.js";
import { BUILT_IN } from "../logic/examples.js";
import { counted, decimal, describe } from "../logic/format.js";
import { bar, segments } from "../widgets.js";

/** @import { Child } from "../dom.js" */
/** @import { Session } from "../session.js" */
/** @import { Asked, Branch, Option, Strategy, Turn } from "../types.js" */

/** @type {[Strategy, string][]} */
const STRATEGIES = [
  ["policy", "Policy"],
  ["hybrid", "Hybrid"],
  ["search", "Search"],
];
/** These goals' moves are chosen by rules, which only a search over drafts replaces. */
const RULED = new Set(["keywords", "reach"]);
/** @type {[Strategy, string][]} */
const RULES = [["policy", "Rules"]];
/** @type {[Strategy, string]} */
const TEXT = ["text", "Text (slow)"];

/** @param {Turn} turn */
function explanation({ request: { goal, planner = "policy" }, answer }) {
  if (answer.tree?.length)
    return "It tried these moves against imagined replies. Open one to follow it down.";
  if (goal.type !== "negotiate")
    return "Only bargaining keeps its tree, so this is one level: the moves weighed, best first.";
  if (planner === "policy")
    return "The policy weighs every move in one step. Choose Hybrid or Search to grow a tree.";
  return "This move left no tree, so this is one level: the moves weighed, best first.";
}

/**
 * A node's children are made when it is first opened, as a tree has hundreds.
 * @param {{ role: string, content: Child[], isOpen?: boolean }} node
 * @param {(() => HTMLElement[]) | false} children
 */
function node({ role, content, isOpen = false }, children) {
  if (!children) return html("li", { class: role }, html("div", { class: "node" }, ...content));
  const list = html("ul");
  const details = html("details", { open: isOpen }, html("summary", { class: "node" }, ...content), list);
  const grow = () => list.childElementCount === 0 && list.append(...children());
  details.addEventListener("toggle", grow);
  if (isOpen) grow();
  return html("li", { class: role }, details);
}

/**
 * @param {Option & Partial<Pick<Branch, "visits" | "replies">>} branch
 * @param {Asked} request
 * @param {boolean} isChosen
 * @returns {HTMLElement}
 */
function ourMove(branch, request, isChosen = false) {
  const { goal, preferences } = request;
  const { score, values, visits, replies = [] } = branch;
  const facts = Object.keys(preferences).map((name) => `${name}\u00a0${decimal(values[name])}`);
  if (visits !== undefined) facts.push(counted(visits, "visit"));
  const content = [
    html(
      "span",
      { class: "planned" },
      describe(branch, goal),
      " ",
      isChosen && html("span", { class: "tag" }, "chosen"),
    ),
    html(
      "span",
      { class: "expected" },
      html("span", { class: "unseen" }, " score "),
      bar(score),
      decimal(score),
    ),
    html("span", { class: "hint" }, ` ${facts.join(" · ")}`),
  ];
  const children = replies.length > 0 && (() => replies.map((reply) => theirReply(reply, request)));
  return node({ role: "assistant", content, isOpen: isChosen }, children);
}

/**
 * @param {Branch["replies"][number]} reply
 * @param {Asked} request
 */
function theirReply(reply, request) {
  const content = [
    html(
      "span",
      { class: "planned" },
      html("span", { class: "speaker" }, "You "),
      describe(reply, request.goal),
    ),
    html("span", { class: "count" }, reply.count === 1 ? " once" : ` ${reply.count} times`),
  ];
  return node(
    { role: "user", content },
    reply.moves.length > 0 && (() => reply.moves.map((it) => ourMove(it, request))),
  );
}

/** @param {Session} session */
export function mountSearchView(session) {
  const panel = byId("search-panel");

  /** @param {string} planner */
  async function choose(planner) {
    await reportErrors(byId("search-error"), () =>
      session.revise({ planner: /** @type {Strategy} */ (planner) }),
    );
    showStrategies();
  }

  function showStrategies() {
    if (!session.turn) return;
    const { goal, planner } = session.turn.request;
    const canDraft = planner === "text" || (session.backend.hasDrafter && BUILT_IN.has(goal.type));
    const byTask = RULED.has(goal.type) ? RULES : STRATEGIES;
    const open = canDraft ? [...byTask, TEXT] : byTask;
    byId("strategies").hidden = open.length === 1;
    segments(byId("strategies"), open, planner ?? "policy", choose);
  }

  function show() {
    if (!session.turn || panel.hidden) return;
    const { request, answer } = session.turn;
    const { goal } = request;
    const chosen = describe(answer.move, goal);
    const branches = answer.tree?.length ? answer.tree : answer.options;
    const chosenAt = branches.findIndex((branch) => describe(branch, goal) === chosen);
    showStrategies();
    setText(byId("search-about"), explanation(session.turn));
    fill(byId("tree"), ...branches.map((branch, index) => ourMove(branch, request, index === chosenAt)));
  }

  session.onTurn(show);
  session.onTurn(() => setText(byId("search-error"), ""));
  session.backend.addEventListener("change", showStrategies);
  panel.addEventListener("shown", show);
}
