/** Controls that several views use. */

import { byId, fill, html } from "./dom.js";
import { megabytes } from "./logic/format.js";

/** @import { Progress, UseOptions } from "./types.js" */

const COPIED_MS = 2000;

/**
 * Drops the second click of a double click on a button. By then the first has often been answered, and another
 * button may be under the pointer. A button with `data-repeatable` gets every click if it got the first.
 */
export function ignoreRepeatedClicks() {
  /** @type {Element | null} */
  let firstButton = null;
  /** @param {MouseEvent} event */
  function filterClick(event) {
    const button = event.target instanceof Element ? event.target.closest("button") : null;
    if (event.detail <= 1) firstButton = button;
    else if (button && !(button === firstButton && button.hasAttribute("data-repeatable"))) {
      event.preventDefault();
      event.stopPropagation();
    }
  }
  document.addEventListener("click", filterClick, { capture: true });
}

/**
 * Makes a group of buttons one tab stop, with the arrow keys moving inside it.
 * @param {HTMLElement[]} items
 * @param {(item: HTMLElement) => void} [onArrive]
 */
export function rove(items, onArrive) {
  items.forEach((item, index) => {
    item.tabIndex = index === 0 ? 0 : -1;
    item.addEventListener("focus", () => items.forEach((it) => (it.tabIndex = it === item ? 0 : -1)));
    item.addEventListener("keydown", (event) => {
      const place = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: -1 }[event.key];
      const next = place === undefined || event.altKey ? undefined : items.at(place % items.length);
      if (!next) return;
      event.preventDefault();
      next.focus();
      onArrive?.(next);
    });
  });
}

/**
 * A panel gets a `shown` event when its tab is chosen.
 * @param {Element} list
 */
export function tabs(list) {
  const buttons = [...list.querySelectorAll("button")];
  /** @param {HTMLElement} chosen */
  function select(chosen) {
    for (const tab of buttons) {
      const panel = byId(tab.getAttribute("aria-controls") ?? "");
      tab.ariaSelected = String(tab === chosen);
      panel.hidden = tab !== chosen;
      if (tab === chosen) panel.dispatchEvent(new Event("shown"));
    }
  }
  rove(buttons, select);
  buttons.forEach((tab) => tab.addEventListener("click", () => select(tab)));
  select(buttons[0]);
}

/**
 * Fills a radio group. Its buttons are kept while the choices stay the same, and so is the focus.
 * @param {HTMLElement} group
 * @param {[value: string, label: string][]} choices
 * @param {string} chosen
 * @param {(value: string) => void} onChoose
 */
export function segments(group, choices, chosen, onChoose) {
  if (group.dataset.choices !== JSON.stringify(choices)) {
    group.dataset.choices = JSON.stringify(choices);
    const radio = (/** @type {string} */ value) =>
      html("input", { type: "radio", name: group.id, value, onchange: () => onChoose(value) });
    fill(group, ...choices.map(([value, label]) => html("label", {}, radio(value), label)));
  }
  group.querySelectorAll("input").forEach((input) => (input.checked = input.value === chosen));
}

/**
 * A bar for a number that is also given as text.
 * @param {number} value
 */
export function bar(value) {
  return html("span", { class: value < 0 ? "bar negative" : "bar", "--share": Math.min(1, Math.abs(value)) });
}

/**
 * @param {string} label
 * @param {() => string} text
 * @param {() => void} select For where the clipboard is closed to pages, as over plain HTTP.
 */
export function copyButton(label, text, select) {
  const button = html("button", { type: "button", "aria-live": "polite", onclick: copy }, label);
  async function copy() {
    try {
      await navigator.clipboard.writeText(text());
      button.textContent = "Copied";
    } catch {
      select();
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = label), COPIED_MS);
  }
  return button;
}

/**
 * Has `button` open the picker of a hidden file input.
 * @param {HTMLElement} button
 * @param {HTMLInputElement} input
 * @param {(files: File[]) => void} onPick
 */
export function filePicker(button, input, onPick) {
  button.addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    const files = [...(input.files ?? [])];
    // Otherwise picking the same file again would be no change.
    input.value = "";
    if (files.length > 0) onPick(files);
  });
}

/**
 * Shows a load's progress in `place`, with a button that cancels it.
 * @template T
 * @param {HTMLElement} place
 * @param {(options: UseOptions) => Promise<T>} load
 */
export async function withProgress(place, load) {
  const controller = new AbortController();
  const meter = html("progress", { "aria-label": "Loading" });
  const label = html("span", { class: "hint" }, "Loading…");
  const cancel = html("button", { onclick: () => controller.abort() }, "Cancel");
  const row = html("div", { class: "progress" }, label, meter, cancel);
  /** @param {Progress} progress */
  function onProgress({ file, index, files, loaded, total }) {
    const isCounting = total !== null && loaded < total;
    if (isCounting) meter.value = loaded / total;
    else meter.removeAttribute("value");
    const amount = isCounting ? `${megabytes(loaded)} of ${megabytes(total)}` : megabytes(loaded);
    label.textContent = `File ${index + 1} of ${files}, ${file}: ${loaded === total ? "checking…" : amount}`;
  }
  place.append(row);
  try {
    return await load({ signal: controller.signal, onProgress });
  } finally {
    row.remove();
  }
}
