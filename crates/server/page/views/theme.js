/** The switch between light and dark. Until it is used, the page follows the system. */

import { byId } from "../dom.js";

const KEY = "forespeak-theme";

/** @param {(storage: Storage) => string | null | void} use */
function stored(use) {
  try {
    return use(localStorage);
  } catch {
    // Where storage is forbidden, the choice lasts for this visit.
    return null;
  }
}

export function mountThemeView() {
  const button = byId("theme");
  const system = matchMedia("(prefers-color-scheme: dark)");
  const { dataset } = document.documentElement;
  const isDark = () => (dataset.theme ? dataset.theme === "dark" : system.matches);
  const show = () => (button.ariaPressed = String(isDark()));

  dataset.theme = stored((storage) => storage.getItem(KEY)) ?? "";
  show();
  system.addEventListener("change", show);
  button.addEventListener("click", () => {
    const theme = isDark() ? "light" : "dark";
    dataset.theme = theme;
    stored((storage) => storage.setItem(KEY, theme));
    show();
  });
}
