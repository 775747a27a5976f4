/** The wording's panel: the reply's consistency, and a check of one's own wordings. */

import { reportErrors } from "../alerts.js";
import { byId, fill, html, onSubmit, setText } from "../dom.js";
import { toSentence } from "../logic/errors.js";
import { decimal, percent, titled } from "../logic/format.js";
import { bar } from "../widgets.js";

/** @import { Session } from "../session.js" */
/** @import { PageStore } from "../store.js" */
/** @import { Candidate, Consistency, Dimensions } from "../types.js" */

/** The most that a request may hold. */
const MOST_WORDINGS = 16;

/** @type {[keyof Dimensions, string][]} */
const DIMENSIONS = [
  ["profile", "who they are"],
  ["history", "what was said"],
  ["knowledge", "the facts"],
  ["subgoal", "this turn's aim"],
];

/** @param {number} value */
const scoreCell = (value) => html("td", {}, html("span", { class: "expected" }, bar(value), decimal(value)));

/** @param {Consistency} consistency */
function scoreTable({ total, scores, weights }) {
  const titles = ["Consistent with", "Weight", "Score"].map((title) => html("th", { scope: "col" }, title));
  const rows = DIMENSIONS.map(([name, meaning]) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, titled(name), " ", html("small", {}, meaning)),
      html("td", {}, percent(weights[name])),
      scoreCell(scores[name]),
    ),
  );
  return html(
    "table",
    { class: "scores" },
    html("thead", {}, html("tr", {}, ...titles)),
    html("tbody", {}, ...rows),
    html("tfoot", {}, html("tr", {}, html("th", { scope: "row", colspan: 2 }, "Total"), scoreCell(total))),
  );
}

/** @param {Candidate} candidate */
function candidateRow({ text, faithful, reason, total, scores }) {
  const verdict = html(
    "span",
    { class: faithful ? "tag" : "tag bad" },
    faithful ? "fit to send" : "fails the check",
  );
  return html(
    "div",
    { class: "candidate node" },
    html("span", {}, html("q", { dir: "auto" }, text), " ", verdict),
    html(
      "span",
      { class: "expected" },
      html("span", { class: "unseen" }, " total "),
      bar(total),
      decimal(total),
    ),
    reason && html("span", { class: "reason" }, " ", toSentence(reason)),
    html(
      "span",
      { class: "hint" },
      DIMENSIONS.map(([name]) => ` ${name}\u00a0${decimal(scores[name])}`).join(" ·"),
    ),
  );
}

/**
 * @param {Session} session
 * @param {PageStore} store
 */
export function mountWordingView(session, store) {
  const input = byId("wording", HTMLInputElement);
  const alert = byId("wording-error");
  /** @type {string[]} */
  let tried = [];

  const showCandidates = (/** @type {Candidate[]} */ candidates = []) =>
    fill(byId("candidates"), ...candidates.map(candidateRow));

  onSubmit(byId("try-wording"), async () => {
    const wording = input.value.trim();
    const wordings = [...new Set([...tried, wording])].slice(-MOST_WORDINGS);
    const answer = await reportErrors(alert, () => session.queryTurn({ wordings, lookahead: 0 }));
    if (!answer) return;
    tried = wordings;
    showCandidates(answer.candidates);
    const index = answer.candidates?.findIndex(({ text }) => text === wording) ?? -1;
    byId("candidates").children[index]?.scrollIntoView({ block: "nearest", behavior: "instant" });
    // Selecting text that was typed meanwhile would let the next key erase it.
    if (input.value.trim() === wording) input.select();
  });

  input.value = store.state.wording;
  input.addEventListener("input", () => store.update({ wording: input.value }));
  store.addEventListener("load", () => (input.value = store.state.wording));
  session.onTurn(({ answer }) => {
    tried = [];
    input.placeholder = answer.reply;
    fill(byId("consistency"), answer.consistency && scoreTable(answer.consistency));
    showCandidates(answer.candidates);
    setText(byId("instruction"), answer.instruction);
    setText(alert, "");
  });
}
