/** One field of the goal form, with the value that was understood, a question or an error below it. */

import { showError } from "../alerts.js";
import { fill, html, setText } from "../dom.js";
import { ConnectionError } from "../logic/errors.js";
import { isNumeric, parseField } from "../logic/fields.js";

/** @import { Field } from "../logic/fields.js" */
/** @import { Backend } from "../types.js" */

const MULTILINE_KINDS = ["prose", "list", "lines", "triples"];
const PLACEHOLDERS = new Map([
  ["currency", "$"],
  ["max_turns", "default"],
]);
/** A phone's `decimal` keypad has no minus sign, so a task's number field keeps the full keyboard. */
const INPUT_MODES = new Map([
  ["price", "decimal"],
  ["integer", "numeric"],
]);

/** @param {Required<Field>} field */
function createControl({ path, kind, choices }) {
  const attributes = { id: `goal-${path}`, name: path };
  if (choices.length > 0) return html("select", attributes, ...choices.map((it) => html("option", {}, it)));
  if (MULTILINE_KINDS.includes(kind)) return html("textarea", { ...attributes, rows: 2 });
  // `type="number"` would drop or reinterpret separators before the page sees them.
  const hints = { inputmode: INPUT_MODES.get(kind), placeholder: PLACEHOLDERS.get(path) };
  return html("input", { ...attributes, ...hints, autocomplete: "off" });
}

export class GoalField {
  #initialText;
  #backend;
  #formatPrice;
  #interpretation;
  #alert;
  /** The latest parse. It is reused while the text is the same. @type {{ text: string, candidates: unknown[] } | undefined} */
  #parsed;

  /**
   * @param {Required<Field>} field
   * @param {string} initialText The goal's own value, which is never parsed.
   * @param {Backend} backend
   * @param {(amount: number) => string} formatPrice
   */
  constructor(field, initialText, backend, formatPrice) {
    this.field = field;
    this.#backend = backend;
    this.#formatPrice = formatPrice;
    this.input = createControl(field);
    this.input.value = initialText;
    // A control may normalize its value, as when it drops line breaks. That is not an edit.
    this.#initialText = this.input.value;
    const { id } = this.input;
    this.#interpretation = html("div", {
      id: `${id}-interpretation`,
      class: "interpretation",
      role: "status",
    });
    this.#alert = html("p", { id: `${id}-error`, class: "error", role: "alert" });
    const hint = field.hint ? html("p", { id: `${id}-hint`, class: "hint" }, field.hint) : undefined;
    const descriptions = [hint, this.#interpretation, this.#alert];
    this.input.setAttribute("aria-describedby", descriptions.flatMap((it) => it?.id ?? []).join(" "));
    this.input.addEventListener("input", () => this.preview());
    const label = html("label", { for: id }, field.label);
    const box = html("div", { class: field.isNarrow ? "narrow" : undefined }, label, this.input, hint);
    this.elements = [box, this.#interpretation, this.#alert];
  }

  get isEdited() {
    return this.input.value !== this.#initialText;
  }

  /** Shows how a number is understood while it is typed. Errors wait for submission, as the text may be incomplete. */
  async preview() {
    this.clearError();
    if (!isNumeric(this.field)) return;
    this.#interpretation.ariaBusy = "true";
    const text = this.input.value;
    if (this.isEdited) await this.#parse().catch(() => {});
    if (text === this.input.value) this.showInterpretation();
  }

  /**
   * The value of the text, which is undefined for an empty field. If the text is invalid or ambiguous, the field
   * says so and nothing is returned.
   * @returns {Promise<{ value: unknown } | undefined>}
   */
  async validate() {
    try {
      const candidates = await this.#parse();
      this.showInterpretation();
      if (candidates.length === 1) return { value: candidates[0] };
      this.input.ariaInvalid = "true";
    } catch (error) {
      if (error instanceof ConnectionError) throw error;
      this.showError(error);
    }
    return undefined;
  }

  showInterpretation() {
    const isCurrent = this.isEdited && isNumeric(this.field) && this.#parsed?.text === this.input.value;
    const amounts = (isCurrent ? (this.#parsed?.candidates ?? []) : []).filter(
      (it) => typeof it === "number",
    );
    const format = this.field.kind === "price" ? this.#formatPrice : String;
    const createChoice = (/** @type {number} */ amount) =>
      html("button", { type: "button", class: "chip", onclick: () => this.#choose(amount) }, format(amount));
    this.#interpretation.ariaBusy = "false";
    this.#interpretation.classList.toggle("ambiguous", amounts.length > 1);
    if (amounts.length > 1) {
      const question = html("p", {}, `“${this.field.label}” can be read in two ways. Which do you mean? `);
      fill(this.#interpretation, question, ...amounts.map(createChoice));
    } else {
      setText(
        this.#interpretation,
        amounts.length > 0 ? `“${this.field.label}” is read as ${format(amounts[0])}.` : "",
      );
    }
  }

  /** @param {unknown} error */
  showError(error) {
    showError(this.#alert, error, { label: `“${this.field.label}”`, shouldScroll: false });
    this.input.ariaInvalid = "true";
    this.input.setAttribute("aria-errormessage", this.#alert.id);
  }

  clearError() {
    setText(this.#alert, "");
    this.input.ariaInvalid = null;
  }

  /** Focuses the control, and scrolls it into view together with its error or question. */
  reveal() {
    this.input.focus({ preventScroll: true });
    for (const element of this.elements.toReversed().filter((it) => it.hasChildNodes())) {
      element.scrollIntoView({ block: "nearest", behavior: "instant" });
    }
  }

  async #parse() {
    const text = this.input.value;
    if (this.#parsed?.text === text) return this.#parsed.candidates;
    const candidates = await parseField(this.field, text, this.#backend);
    if (text === this.input.value) this.#parsed = { text, candidates };
    return candidates;
  }

  /** @param {number} amount */
  #choose(amount) {
    this.input.value = String(amount);
    // The chosen amount may itself look ambiguous, as 1.125 does.
    this.#parsed = { text: this.input.value, candidates: [amount] };
    this.input.dispatchEvent(new Event("input", { bubbles: true }));
    this.input.focus();
  }
}
