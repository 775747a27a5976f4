/** The package in a browser. */

import { connect } from "./client.js";

export { PlanError } from "./client.js";

/** Object URL of a module that imports the worker's script. @type {string | undefined} */
let loaderUrl;

/** A worker's script must have the page's origin, but the modules that it imports need only CORS. */
function createWorker() {
  const moduleUrl = new URL(import.meta.url);
  const isCrossOrigin = moduleUrl.protocol.startsWith("http") && moduleUrl.origin !== location.origin;
  // Bundlers find the worker by this exact expression.
  if (!isCrossOrigin) return new Worker(new URL("./browser.worker.js", import.meta.url), { type: "module" });
  const source = `import ${JSON.stringify(new URL("./browser.worker.js", moduleUrl))};`;
  loaderUrl ??= URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
  return new Worker(loaderUrl, { type: "module" });
}

/** @type {import("./protocol.js").Host} */
const host = {
  spawn(hear, fail) {
    const worker = createWorker();
    worker.onmessage = ({ data }) => hear(data);
    worker.onerror = (event) => {
      event.preventDefault();
      fail(event.message ?? "its script did not load");
    };
    return { send: (order) => worker.postMessage(order), close: () => worker.terminate() };
  },
  resolve: (place) => new URL(place, globalThis.document?.baseURI ?? location.href),
};

/** @type {typeof import("./index.js").load} */
export const load = (options) => connect(host, options);
