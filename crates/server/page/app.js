/** Joins the views to a planner that has started, and asks for its first move. */

import { byId } from "./dom.js";
import { Session } from "./session.js";
import { PageStore } from "./store.js";
import { mountConversationView } from "./views/conversation.js";
import { mountDraftView } from "./views/draft.js";
import { mountFrontView } from "./views/front.js";
import { mountGoalView } from "./views/goal.js";
import { mountModelsView } from "./views/models.js";
import { mountMoveView } from "./views/move.js";
import { mountNavigation } from "./views/navigation.js";
import { mountPreferencesView } from "./views/preferences.js";
import { mountSearchView } from "./views/search.js";
import { mountSharingView } from "./views/sharing.js";
import { mountSnippetsView } from "./views/snippets.js";
import { mountSlowPlanNotice } from "./views/status.js";
import { mountWordingView } from "./views/wording.js";
import { ignoreRepeatedClicks, tabs } from "./widgets.js";

/** @param {import("./types.js").Backend} backend */
export async function mountApp(backend) {
  const session = new Session(backend);
  const store = new PageStore();
  ignoreRepeatedClicks();
  document.querySelectorAll("[role=tablist]").forEach(tabs);
  mountGoalView(session, store);
  mountConversationView(session, store);
  mountMoveView(session);
  mountPreferencesView(session);
  mountDraftView(session);
  mountFrontView(session);
  mountSearchView(session);
  mountWordingView(session, store);
  mountSnippetsView(session);
  mountModelsView(session, store);
  mountSharingView(session);
  mountSlowPlanNotice(session);
  session.onTurn(() => (byId("workspace").inert = false));
  await mountNavigation(session, store);
}
