/** Shows errors in the page's alert elements. */

import { setText } from "./dom.js";
import { ConnectionError, describeError, toSentence } from "./logic/errors.js";

/**
 * Writes `error` into `alert` as a sentence, and scrolls it into view.
 * @param {Element} alert
 * @param {unknown} error
 * @param {{ label?: string, prefix?: string, shouldScroll?: boolean }} options `label` names the field.
 */
export function showError(alert, error, { label, prefix = "", shouldScroll = true } = {}) {
  setText(alert, toSentence(prefix + describeError(error, label)));
  alert.toggleAttribute("data-connection-error", error instanceof ConnectionError);
  if (shouldScroll) alert.scrollIntoView({ block: "nearest", behavior: "instant" });
}

export function clearConnectionErrors() {
  document.querySelectorAll("[data-connection-error]").forEach((alert) => setText(alert, ""));
}

/** @param {unknown} error */
export const isCancellation = (error) => error instanceof Error && error.name === "AbortError";

/**
 * Shows in `alert` why `operation` failed, unless it was cancelled.
 * @template T
 * @param {Element} alert
 * @param {() => Promise<T>} operation
 */
export async function reportErrors(alert, operation) {
  setText(alert, "");
  try {
    return await operation();
  } catch (error) {
    if (!isCancellation(error)) showError(alert, error);
    return undefined;
  }
}
