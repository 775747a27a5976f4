/** The turns of a plan: as an outline, while they unmask, and as words to pin or edit. */

import { fill, html, onSubmit } from "../dom.js";
import { describe } from "../logic/format.js";
import { MASK, TurnEdit, wordsOf } from "../logic/pins.js";
import { rove } from "../widgets.js";

/** @import { Child } from "../dom.js" */
/** @import { Word } from "../logic/pins.js" */
/** @import { Goal, PlannedTurn } from "../types.js" */

const LONGEST_EDIT = 400;

/**
 * @param {PlannedTurn} turn
 * @param {Goal} goal
 * @param {Child[]} rest
 */
export function turnRow(turn, goal, ...rest) {
  return html(
    "li",
    { class: turn.role },
    html("span", { class: "speaker" }, turn.role === "assistant" ? "Planner " : "You "),
    html("span", { class: "planned" }, describe(turn, goal)),
    ...rest,
  );
}

/**
 * Prices are also dots on one scale, which shows the two sides closing in.
 * @param {PlannedTurn[]} plan
 * @param {Goal} goal
 */
export function outline(plan, goal) {
  const prices = plan.flatMap(({ price }) => price ?? []);
  const [low, high] = [Math.min(...prices), Math.max(...prices)];
  return plan.map((turn) => {
    const place = turn.price !== undefined && high > low ? (turn.price - low) / (high - low) : undefined;
    return turnRow(turn, goal, place !== undefined && html("span", { class: "track", "--share": place }));
  });
}

/**
 * A turn in mid-draft. What the last pass revealed is marked.
 * @param {Word[]} words
 * @param {string} before Its text a pass ago.
 */
export function unmasking(words, before) {
  const known = new Set(wordsOf(before).map(({ text }) => text));
  const pieces = words.flatMap(({ text, isSpaced, isPinned }) => {
    if (text === MASK) return [" ", html("span", { class: "mask" })];
    const state = isPinned ? "pinned" : before && !known.has(text) ? "fresh" : "";
    return [isSpaced && " ", html("span", { class: `word ${state}` }, text)];
  });
  return html("p", { class: "words" }, ...pieces);
}

/**
 * A drafted turn whose words can be pinned, or edited as a line.
 * @param {Word[]} words
 * @param {number} number Its place in the plan, from 1.
 * @param {(words: Word[]) => void} onChange
 */
export function pinnable(words, number, onChange) {
  const box = html("div", { class: "words" });
  const edit = html(
    "button",
    { class: "quiet edit", "aria-label": `Edit turn ${number}`, onclick: showEditor },
    "Edit",
  );

  /** @param {Word} word */
  function toggle(word) {
    const button = html(
      "button",
      { class: "word", "aria-pressed": String(word.isPinned), "data-repeatable": true },
      word.text,
    );
    button.addEventListener("click", () => {
      word.isPinned = !word.isPinned;
      button.ariaPressed = String(word.isPinned);
      onChange(words);
    });
    return button;
  }

  function showWords() {
    const buttons = words.map(toggle);
    rove(buttons);
    // Buttons break a line anywhere, so those with no space between them are held together.
    /** @type {HTMLElement[]} */
    const runs = [];
    buttons.forEach((button, index) => {
      if (index === 0 || words[index].isSpaced) runs.push(html("span", { class: "run" }));
      runs.at(-1)?.append(button);
    });
    const label = `Words to pin in turn ${number}`;
    fill(box, html("div", { role: "toolbar", "aria-label": label }, ...runs.flatMap((run) => [run, " "])));
  }

  function closeEditor() {
    showWords();
    edit.hidden = false;
    edit.focus();
  }

  function showEditor() {
    const input = html("input", {
      "aria-label": `Text of turn ${number}`,
      maxlength: LONGEST_EDIT,
      required: true,
    });
    const form = html("form", { class: "row" }, input, html("button", {}, "Done"));
    const original = words;
    const turnEdit = new TurnEdit(original);
    input.value = turnEdit.text;
    let selection = { start: 0, end: input.value.length };
    input.addEventListener("beforeinput", () => {
      selection = { start: input.selectionStart ?? 0, end: input.selectionEnd ?? input.value.length };
    });
    // Edits count as they are typed, so that re-planning with the editor still open loses none.
    input.addEventListener("input", () => {
      turnEdit.update(input.value, selection, input.selectionEnd ?? input.value.length);
      onChange((words = turnEdit.getWords()));
    });
    form.addEventListener("keydown", ({ key }) => {
      if (key !== "Escape") return;
      onChange((words = original));
      closeEditor();
    });
    onSubmit(form, closeEditor);
    edit.hidden = true;
    fill(box, form);
    input.focus();
  }

  showWords();
  return [edit, box];
}
