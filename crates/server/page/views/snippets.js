/** Code to copy, for the conversation on screen. */

import { byId, fill, html } from "../dom.js";
import { createSnippets } from "../logic/snippets.js";
import { copyButton } from "../widgets.js";

/** @import { Step } from "../logic/snippets.js" */
/** @import { Session } from "../session.js" */

/** @param {Step} step */
function stepItem({ title, code }) {
  const listing = html("pre", {}, html("code", {}, code));
  const copy = copyButton(
    "Copy",
    () => code,
    () => getSelection()?.selectAllChildren(listing),
  );
  return html("li", {}, html("div", { class: "lead" }, html("p", {}, title), copy), listing);
}

/** @param {Session} session */
export function mountSnippetsView(session) {
  function showSnippets() {
    if (!session.turn) return;
    for (const [name, steps] of Object.entries(createSnippets(session.turn.request, session.backend))) {
      fill(byId(`${name}-panel`), html("ol", { class: "steps" }, ...steps.map(stepItem)));
    }
  }

  session.onTurn(showSnippets);
  session.backend.addEventListener("change", showSnippets);
}
