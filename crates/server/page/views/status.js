/** Says where the planner runs, and when its server is down or it is slow to answer. */

import { clearConnectionErrors } from "../alerts.js";
import { STATUS_MESSAGES, ServedBackend } from "../backends/served.js";
import { byId, setText } from "../dom.js";

/** @import { Session } from "../session.js" */
/** @import { Backend } from "../types.js" */

const SLOW_RESPONSE_MS = 8000;

const REMEDIES = {
  unreachable: " Check that “forespeak serve” is running. This page reconnects by itself.",
  timeout: " This page reconnects by itself.",
  unauthorized: "",
};

/**
 * Mount it before the backend starts, so that a failure to connect is shown too.
 * @param {Backend} backend
 */
export function mountStatusView(backend) {
  function showStatus() {
    const status = backend instanceof ServedBackend ? backend.status : "connected";
    if (status === "connecting") return;
    const isConnected = status === "connected";
    setText(byId("device"), isConnected ? `Running on ${backend.deviceName}` : STATUS_MESSAGES[status]);
    setText(byId("connection-status"), isConnected ? "" : `${STATUS_MESSAGES[status]}.${REMEDIES[status]}`);
    byId("show-models").classList.toggle("disconnected", !isConnected);
    byId("enter-key").hidden = status !== "unauthorized";
    if (isConnected) clearConnectionErrors();
  }

  backend.addEventListener("status", showStatus);
  backend.addEventListener("change", showStatus);
  if (backend instanceof ServedBackend) byId("enter-key").addEventListener("click", () => backend.enterKey());
}

/**
 * Shows `message` after a delay, unless the returned function is called first. That function also hides it.
 * @param {string} message
 * @param {boolean} canStop
 */
export function scheduleSlowNotice(message, canStop) {
  const timer = setTimeout(() => {
    setText(byId("slow-status"), message);
    byId("stop-waiting").hidden = !canStop;
  }, SLOW_RESPONSE_MS);
  return () => {
    clearTimeout(timer);
    setText(byId("slow-status"), "");
  };
}

/**
 * A server can pass its health check while a plan hangs, as when its LLM does.
 * @param {Session} session
 */
export function mountSlowPlanNotice(session) {
  let cancelNotice = () => {};
  session.addEventListener("busy", () => {
    cancelNotice();
    if (!session.isBusy) return;
    cancelNotice = scheduleSlowNotice("The planner is taking a long time to answer.", Boolean(session.turn));
  });
  byId("stop-waiting").addEventListener("click", () => session.stop());
}
