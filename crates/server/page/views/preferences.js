/** A slider for each objective, beside what the planner expects of it. Moving one plans the move again. */

import { reportErrors } from "../alerts.js";
import { byId, fill, html, setText } from "../dom.js";
import { decimal, percent, titled } from "../logic/format.js";
import { rebalanced } from "../logic/preferences.js";
import { bar } from "../widgets.js";

/** @import { Session } from "../session.js" */
/** @import { Turn, Values } from "../types.js" */

const MEANINGS = new Map([
  ["negotiate gain", "a better price"],
  ["negotiate fairness", "meeting halfway"],
  ["negotiate deal", "closing at all"],
  ["recommend sentiment", "warm replies"],
  ["recommend item", "a yes to it"],
  ["keywords coverage", "every keyword"],
  ["keywords brevity", "fewer turns"],
  ["reach success", "getting it said"],
  ["reach brevity", "fewer turns"],
]);

/** @param {Session} session */
export function mountPreferencesView(session) {
  let type = "";
  /** @type {ReturnType<typeof row>[]} */
  let rows = [];
  /** @type {Values} */
  let shown = {};
  /** The shares from before a slider was first moved, so that going to 100% and back loses nothing. */
  let grip = { name: "", from: shown };

  /**
   * @param {string} name
   * @param {number} index
   * @param {string[]} names
   */
  function row(name, index, names) {
    const id = `objective-${index}`;
    const slider = html("input", {
      id,
      name,
      type: "range",
      disabled: names.length === 1,
      "aria-describedby": `${id}-value`,
    });
    slider.addEventListener("input", () => move(name, slider.valueAsNumber / 100));
    const share = html("span", { class: "share", "aria-hidden": "true" });
    const expected = html("span", { id: `${id}-value`, class: "expected" });
    const meaning = MEANINGS.get(`${type} ${name}`);
    const label = html("label", { for: id }, titled(name), " ", meaning && html("small", {}, meaning));
    const element = html("div", { class: "objective" }, label, slider, share, expected);
    return { name, slider, share, expected, element };
  }

  /**
   * @param {string} name
   * @param {number} share
   */
  function move(name, share) {
    if (grip.name !== name) grip = { name, from: shown };
    const preferences = rebalanced(grip.from, name, share);
    showShares(preferences);
    reportErrors(byId("move-error"), () => session.revise({ preferences }));
  }

  /** @param {Values} preferences */
  function showShares(preferences) {
    shown = preferences;
    for (const { name, slider, share } of rows) {
      slider.valueAsNumber = Math.round(preferences[name] * 100);
      slider.style.setProperty("--share", String(preferences[name]));
      slider.ariaValueText = percent(preferences[name]);
      setText(share, percent(preferences[name]));
    }
  }

  /** @param {Turn} turn */
  function showValues({ request, answer }) {
    const names = Object.keys(request.preferences);
    if (type !== request.goal.type || names.join() !== rows.map(({ name }) => name).join()) {
      type = request.goal.type;
      rows = names.map(row);
      const titles = ["What matters to it", "It expects"].map((title) => html("span", {}, title));
      const heading = html("div", { class: "objective-titles", "aria-hidden": "true" }, ...titles);
      fill(byId("preferences"), heading, ...rows.map(({ element }) => element));
    }
    for (const { name, expected } of rows) {
      const value = answer.options[0]?.values[name];
      const label = html("span", { class: "unseen" }, "It expects ");
      fill(expected, label, ...(value === undefined ? ["–"] : [bar(value), decimal(value)]));
    }
  }

  // While plans are under way the sliders are ahead of them, and are left where the hand has put them.
  function settle() {
    const preferences = session.turn?.request.preferences;
    if (session.isBusy || !preferences) return;
    if (JSON.stringify(preferences) !== JSON.stringify(shown)) grip = { name: "", from: preferences };
    showShares(preferences);
  }

  session.addEventListener("busy", settle);
  session.onTurn(showValues);
  session.onTurn(settle);
}
