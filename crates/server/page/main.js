/** Starts the planner first, so that it loads while the views do. */

import { showError } from "./alerts.js";
import { LocalBackend } from "./backends/local.js";
import { ServedBackend } from "./backends/served.js";
import { byId, setText } from "./dom.js";
import { describeError } from "./logic/errors.js";
import { promptForKey } from "./views/key.js";
import { mountStatusView, scheduleSlowNotice } from "./views/status.js";
import { mountThemeView } from "./views/theme.js";

/**
 * Starts on the device that the address names. If WebGPU fails, the page says so and uses the CPU.
 * @param {LocalBackend} backend
 */
async function startLocally(backend) {
  const device = new URLSearchParams(location.search).get("device");
  try {
    await backend.runOn(device === "gpu" || device === "cpu" ? device : "auto");
  } catch (error) {
    if (device !== "gpu") throw error;
    await backend.runOn("cpu");
    setText(
      byId("notice"),
      `WebGPU did not start, so the planner runs on the CPU (${describeError(error)}).`,
    );
  }
}

// Trunk takes its links to folders out of the page when it makes the static build.
const isServed = Boolean(document.querySelector("link[data-trunk][rel=copy-dir]"));
const backend = isServed ? new ServedBackend(promptForKey) : new LocalBackend();

mountThemeView();
mountStatusView(backend);
byId("dismiss").addEventListener("click", () => {
  document.querySelectorAll(".banners p").forEach((banner) => setText(banner, ""));
});
const cancelSlowNotice = scheduleSlowNotice("The planner is taking a long time to load.", false);
try {
  const startup = backend instanceof ServedBackend ? backend.connect() : startLocally(backend);
  const [{ mountApp }] = await Promise.all([import("./app.js"), startup]).finally(cancelSlowNotice);
  await mountApp(backend);
} catch (error) {
  setText(byId("device"), "The planner could not start");
  showError(byId("start-error"), error, {
    prefix: "Reload the page to try again. The planner could not start: ",
  });
}
