/** The package in Node, where it runs on the CPU. */

import { pathToFileURL } from "node:url";
import { Worker } from "node:worker_threads";

import { connect } from "./client.js";

export { PlanError } from "./client.js";

/** @type {import("./protocol.js").Host} */
const host = {
  spawn(hear, fail) {
    // A flag such as --input-type would stop the worker.
    const worker = new Worker(new URL("./node.worker.js", import.meta.url), { execArgv: [] });
    worker
      .on("message", hear)
      .on("error", (error) => fail(Error.isError(error) ? error.message : String(error)));
    return {
      send: (order) => worker.postMessage(order),
      hold: (isBusy) => (isBusy ? worker.ref() : worker.unref()),
      close: () => worker.terminate(),
    };
  },
  resolve: (place) =>
    place instanceof URL || /^(https?|file):/i.test(place) ? new URL(place) : pathToFileURL(place),
};

/** @type {typeof import("./index.js").load} */
export const load = (options) => connect(host, options);
