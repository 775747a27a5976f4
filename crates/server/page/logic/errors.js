/** Turns errors into sentences for the page. */

/** The server is unreachable, has timed out or needs its key. Its message is cleared on reconnection. */
export class ConnectionError extends Error {}

/** A message that starts with one of these verbs is a predicate, whose subject is the error's `field`. */
const PREDICATE = /^(is|must|needs|has|does|cannot)\b/;

/** Subjects for the request fields that the page fills from a control. */
const SUBJECTS = new Map([
  ["messages", "the conversation"],
  ["wordings", "the wording"],
  ["pins", "an edited turn"],
]);

/** Deserializer messages, and the predicates that replace them. @type {[RegExp, string][]} */
const PARSER_MESSAGES = [
  [/^unknown field.*, did you mean (.*)/s, "is not a known field. Did you mean $1"],
  [/^unknown field.*/s, "is not a known field"],
  [/^unknown variant .*, expected (.*)/s, "must be $1"],
  [/^invalid length.*/s, "has the wrong number of entries"],
  [/^(data did not match|malformed JSON).*/s, "has a value of the wrong type"],
  [/^expected (.*)/s, "must be $1"],
];

/**
 * The request field that `error` names, such as `goal.limit`.
 * @param {unknown} error
 */
export function getErrorField(error) {
  return error instanceof Error && "field" in error && typeof error.field === "string" ? error.field : "";
}

/**
 * `error` as a clause, with no capital letter or full stop added.
 * @param {unknown} error
 * @param {string} [label] The name of the control that the text is shown beside.
 */
export function describeError(error, label) {
  const field = getErrorField(error);
  const fullMessage = error instanceof Error ? error.message : String(error);
  let message =
    field && fullMessage.startsWith(`${field}: `) ? fullMessage.slice(field.length + 2) : fullMessage;
  message = message.replace(/ at line \d+ column \d+/, "");
  const replacement = PARSER_MESSAGES.find(([pattern]) => pattern.test(message));
  if (replacement) message = message.replace(...replacement);
  message = message.replaceAll(/`([^`]*)`/g, "“$1”");

  const subject = label ?? SUBJECTS.get(field);
  if (PREDICATE.test(message)) return `${subject ?? (field || "the request")} ${message}`;
  return field && !subject ? `in ${field}, ${message}` : message;
}

/**
 * Adds a capital letter and a full stop. A leading file name or field path keeps its case.
 * @param {string} clause
 */
export function toSentence(clause) {
  const text = clause.replace(/^\p{Ll}(?=[\p{L}']*,? )/u, (letter) => letter.toUpperCase());
  return /[.?!]$/.test(text) ? text : `${text}.`;
}
