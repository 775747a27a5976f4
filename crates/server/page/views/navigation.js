/** Chooses the conversation to show at the start and after Back or Forward: a link's, a stored one or the example. */

import { reportErrors } from "../alerts.js";
import { byId, setText } from "../dom.js";
import { opening } from "../logic/examples.js";
import { fromLink, isShared } from "../logic/saving.js";
import { openRequest } from "./sharing.js";

/** @import { Session } from "../session.js" */
/** @import { PageStore } from "../store.js" */

const STORAGE_WARNING =
  "This browser cannot store the conversation, so a reload would lose it. Use “Save or share” to keep it.";

/**
 * Mount it after the other views, since it shows the first turn.
 * @param {Session} session
 * @param {PageStore} store
 */
export async function mountNavigation(session, store) {
  function restoreTurn() {
    const turn = store.state.turns.get(store.state.goalType);
    if (turn) session.restore(turn);
  }

  async function openLink() {
    const { hash } = location;
    await openRequest(session, "the link", () => fromLink(hash));
    // Left in the address, the link would replace the later messages on a reload.
    if (location.hash === hash) history.replaceState(history.state, "", location.pathname + location.search);
  }

  async function startExample() {
    if (session.turn || session.isBusy) return;
    await reportErrors(byId("start-error"), () => session.start(opening({ name: "negotiate" })));
  }

  function storeTurn() {
    if (!session.turn) return;
    const goalType = session.turn.request.goal.type;
    store.state.turns.set(goalType, session.turn);
    store.update({ goalType });
  }

  session.addEventListener("turn", storeTurn);
  session.addEventListener("draft", storeTurn);
  store.addEventListener("load", restoreTurn);
  store.addEventListener("error", () => setText(byId("notice"), STORAGE_WARNING));
  session.backend.addEventListener("change", startExample);
  addEventListener("popstate", () => {
    if (!isShared(location.hash)) return store.loadEntry();
    store.forkEntry();
    openLink();
  });

  restoreTurn();
  if (isShared(location.hash)) await openLink();
  await startExample();
}
