/** A conversation as a file or a link. Either holds the request that gets the planner's latest move. */

/** @import { Request } from "../types.js" */

const PREFIX = "#conversation=";
const MOST_BYTES = 4 * 2 ** 20;
/** Fields that the page sets by itself, when it is asked to. */
const PASSED_OVER = ["draft", "pins", "lookahead", "wordings", "explain"];

/**
 * Checks only what the page needs in order to ask the planner, which checks the rest.
 * @param {string} json
 * @returns {Request}
 */
function parse(json) {
  let request;
  try {
    request = JSON.parse(json);
  } catch (cause) {
    throw new Error("it is not JSON", { cause });
  }
  if (typeof request?.goal?.type !== "string") throw new Error("it has no goal with a type");
  PASSED_OVER.forEach((name) => delete request[name]);
  return request;
}

/** @param {File} file */
export async function fromFile(file) {
  if (file.size > MOST_BYTES) throw new Error("it is over the limit of 4 MiB");
  return parse(await file.text());
}

/** @param {Request} request */
export const toJson = (request) => `${JSON.stringify(request, null, 2)}\n`;

/**
 * The query is left out: a device that suits this browser may not suit another.
 * @param {Request} request
 */
export function toLink(request) {
  const bytes = new TextEncoder().encode(JSON.stringify(request));
  const base64 = bytes.toBase64({ alphabet: "base64url", omitPadding: true });
  return location.origin + location.pathname + PREFIX + base64;
}

/** @param {string} fragment */
export const isShared = (fragment) => fragment.startsWith(PREFIX);

/** @param {string} fragment */
export function fromLink(fragment) {
  try {
    const bytes = Uint8Array.fromBase64(fragment.slice(PREFIX.length), { alphabet: "base64url" });
    return parse(new TextDecoder().decode(bytes));
  } catch (cause) {
    throw new Error("it is damaged or cut short", { cause });
  }
}
