/** Saves, opens and shares a conversation. */

import { showError } from "../alerts.js";
import { byId, html, setText } from "../dom.js";
import { describeMissingModel } from "../logic/models.js";
import { fromFile, toJson, toLink } from "../logic/saving.js";
import { copyButton, filePicker } from "../widgets.js";

/** @import { Session } from "../session.js" */
/** @import { Request } from "../types.js" */

/** Time for the browser to read a saved file, before its address is given up. */
const SAVING_MS = 60_000;

/** @param {string} json */
function download(json) {
  const href = URL.createObjectURL(new Blob([json], { type: "application/json" }));
  html("a", { href, download: "conversation.json" }).click();
  setTimeout(() => URL.revokeObjectURL(href), SAVING_MS);
}

/**
 * Replaces the conversation with a file's or a link's. A failure is shown, and changes nothing.
 * @param {Session} session
 * @param {string} sourceName
 * @param {() => Request | Promise<Request>} readRequest
 */
export async function openRequest(session, sourceName, readRequest) {
  setText(byId("error"), "");
  try {
    const request = await readRequest();
    const missingModel = describeMissingModel(request, session.backend);
    if (missingModel) throw new Error(`it ${missingModel}, and open it again`);
    await session.start(request);
  } catch (error) {
    showError(byId("error"), error, { prefix: `Cannot open ${sourceName}: ` });
  }
}

/** @param {Session} session */
export function mountSharingView(session) {
  const link = byId("link", HTMLInputElement);

  filePicker(byId("open"), byId("open-file", HTMLInputElement), ([file]) =>
    openRequest(session, file.name, () => fromFile(file)),
  );
  byId("show-sharing").addEventListener("click", () => {
    if (session.turn) link.value = toLink(session.turn.request);
    byId("sharing", HTMLDialogElement).showModal();
  });
  byId("save").addEventListener("click", () => session.turn && download(toJson(session.turn.request)));
  byId("link-row").append(
    copyButton(
      "Copy link",
      () => link.value,
      () => link.select(),
    ),
  );
  session.onTurn(() =>
    ["open", "show-sharing"].forEach((id) => (byId(id, HTMLButtonElement).disabled = false)),
  );
}
