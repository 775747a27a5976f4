/** The fields of each type of goal, and their values as a form holds them. */

import { titled } from "./format.js";

/** @import { Backend, Goal } from "../types.js" */

/**
 * @typedef {object} Field
 * @property {string} path Its place in the goal, such as `profile.likes`.
 * @property {keyof typeof KINDS} kind
 * @property {string} [label]
 * @property {string} [hint]
 * @property {string[]} [choices]
 * @property {boolean} [isNarrow]
 */

/**
 * @param {string} text
 * @param {RegExp | string} separator
 */
const split = (text, separator) =>
  text
    .split(separator)
    .map((it) => it.trim())
    .filter(Boolean);

/** @param {string} text */
function parseInteger(text) {
  if (!/^\d{1,15}$/.test(text)) throw new Error("must be a whole number, such as 10");
  return Number(text);
}

/**
 * A task's number is not a price: it may be negative or finer than a cent. So only plain decimals are accepted.
 * @param {string} text
 * @returns {number[]} two values if the point could be a thousands separator
 */
function parseDecimal(text) {
  const isPlain = /^-?(\d{1,15}(\.\d+)?|\.\d+)$/.test(text);
  if (!isPlain) throw new Error("must be a number with no commas or units, such as 1200 or 1.5");
  return /^-?[1-9]\d{0,2}\.\d{3}$/.test(text)
    ? [Number(text.replace(".", "")), Number(text)]
    : [Number(text)];
}

/** @param {string} text */
function parseTriples(text) {
  return split(text, "\n").map((line) => {
    const parts = split(line, "|");
    if (parts.length !== 3) throw new Error(`needs three parts with “|” between them in the line “${line}”`);
    return parts;
  });
}

/**
 * @typedef {object} Kind
 * @property {(value: any) => string} format
 * @property {(text: string, backend: Backend) => unknown[] | Promise<unknown[]>} parse Gives each value that `text` may mean.
 */

/** @satisfies {Record<string, Kind>} */
const KINDS = {
  text: { format: String, parse: (text) => [text] },
  prose: { format: String, parse: (text) => [text] },
  price: { format: String, parse: async (text, backend) => (await backend.parsePrice(text)).candidates },
  integer: { format: String, parse: (text) => [parseInteger(text)] },
  number: { format: String, parse: parseDecimal },
  flag: { format: (value) => (value ? "yes" : "no"), parse: (text) => [text === "yes"] },
  list: { format: (value) => [value].flat().join(", "), parse: (text) => [split(text, /[,，\n]/)] },
  lines: { format: (value) => value.join("\n"), parse: (text) => [split(text, "\n")] },
  triples: {
    format: (/** @type {string[][]} */ value) => value.map((triple) => triple.join(" | ")).join("\n"),
    parse: (text) => [parseTriples(text)],
  },
};

/** @type {Field} */
const MAX_TURNS = { path: "max_turns", kind: "integer", label: "Turns to plan for", isNarrow: true };

/** @type {Map<string, Field[]>} */
const BUILT_IN = new Map(
  Object.entries({
    negotiate: [
      { path: "role", kind: "text", label: "It is the", choices: ["seller", "buyer"], isNarrow: true },
      { path: "item", kind: "text", isNarrow: true },
      { path: "description", kind: "prose", hint: "A seller quotes it to answer questions" },
      { path: "list_price", kind: "price", isNarrow: true },
      { path: "currency", kind: "text", isNarrow: true },
      { path: "target", kind: "price", hint: "What it hopes for", isNarrow: true },
      { path: "limit", kind: "price", hint: "Where it walks away", isNarrow: true },
    ],
    recommend: [
      { path: "item", kind: "text" },
      { path: "domain", kind: "text", isNarrow: true },
      { path: "profile.name", kind: "text", label: "Their name", isNarrow: true },
      { path: "profile.likes", kind: "list", label: "They like", hint: "With commas between" },
      { path: "profile.rejects", kind: "list", label: "Never bring up" },
      { path: "knowledge", kind: "triples", label: "Facts", hint: "One a line: subject | relation | object" },
    ],
    keywords: [{ path: "keywords", kind: "list", hint: "In order, with commas between" }],
    reach: [
      { path: "utterances", kind: "lines", label: "The sentence", hint: "One way to say it on each line" },
      { path: "topics", kind: "list", label: "Topics on the way", hint: "Optional, with commas between" },
    ],
  }),
);

/**
 * A task file's fields are told by the values in its example.
 * @param {Goal} goal
 * @param {Goal} [example]
 * @returns {Required<Field>[]}
 */
export function fieldsOf(goal, example) {
  /** @type {(entry: [string, unknown]) => Field} */
  const inferred = ([path, value]) => {
    if (typeof value === "boolean") return { path, kind: "flag", choices: ["yes", "no"], isNarrow: true };
    return typeof value === "number" ? { path, kind: "number", isNarrow: true } : { path, kind: "text" };
  };
  const own = Object.entries({ ...example, ...goal }).filter(
    ([name]) => !["type", "max_turns"].includes(name),
  );
  return [...(BUILT_IN.get(goal.type) ?? own.map(inferred)), MAX_TURNS].map((field) => ({
    label: titled(field.path),
    hint: "",
    choices: [],
    isNarrow: false,
    ...field,
  }));
}

/**
 * @param {Goal} goal
 * @param {Field} field
 */
export function shownValue(goal, { path, kind }) {
  const value = path.split(".").reduce((/** @type {any} */ holder, name) => holder?.[name], goal);
  return value == null ? "" : KINDS[kind].format(value);
}

/** @param {Field} field */
export const isNumeric = ({ kind }) => ["price", "integer", "number"].includes(kind);

/**
 * Each value that `text` may mean. Blank text means undefined. It rejects if the text is invalid.
 * @param {Field} field
 * @param {string} text
 * @param {Backend} backend
 * @returns {Promise<unknown[]>}
 */
export async function parseField({ kind }, text, backend) {
  return text.trim() ? KINDS[kind].parse(text.trim(), backend) : [undefined];
}

/**
 * A copy of `goal` with a value set at each path. An undefined value removes its field.
 * @param {Goal} goal
 * @param {[path: string, value: unknown][]} edits
 */
export function applyEdits(goal, edits) {
  const result = structuredClone(goal);
  for (const [path, value] of edits) {
    const names = path.split(".");
    const lastName = names.pop() ?? "";
    const parent = names.reduce((/** @type {any} */ object, name) => (object[name] ??= {}), result);
    if (value === undefined) delete parent[lastName];
    else parent[lastName] = value;
  }
  return result;
}
