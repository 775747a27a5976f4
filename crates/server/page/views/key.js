/** Asks for a server's key. */

import { byId, setText } from "../dom.js";

/**
 * @param {boolean} wasRejected Whether the server rejected the previous key.
 * @returns {Promise<string | undefined>} undefined if the dialog was dismissed
 */
export function promptForKey(wasRejected) {
  const dialog = byId("key-dialog", HTMLDialogElement);
  const input = byId("key", HTMLInputElement);
  setText(byId("key-error"), wasRejected ? "The server refused that key." : "");
  dialog.returnValue = input.value = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue === "connect" ? input.value : undefined);
  });
}
