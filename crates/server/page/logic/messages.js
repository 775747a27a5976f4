/** Messages in the OpenAI chat form. */

/** @import { Answer, Message } from "../types.js" */

/**
 * The reply, with its move copied onto it so that it is read back as that move whatever its words.
 * @param {Answer} answer
 * @returns {Message}
 */
export function labelled({ move, reply }) {
  // A talk's keywords are read from the words, and `topic` is only the first of them.
  const label = move.keywords ? { act: move.act } : move;
  return { role: "assistant", content: reply, ...label };
}

/** @param {Message} message */
export function textOf({ content }) {
  return typeof content === "string" ? content : (content ?? []).flatMap(({ text }) => text ?? []).join("\n");
}

/**
 * A chatbot's log also has prompts and tool calls, which the planner passes over.
 * @param {Message} message
 */
export function isSpoken(message) {
  return ["user", "assistant"].includes(message.role) && Boolean(textOf(message) || message.act);
}
