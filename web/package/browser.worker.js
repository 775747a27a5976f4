/** The worker in a browser. */

import { serve } from "./engine.js";

const CACHE = "forespeak";

/** @param {import("./protocol.js").Report} report */
const report = (report) => postMessage(report);

// The module asks for its device out of sight, and would wait for ever on one that is lost.
if (navigator.gpu) {
  const { requestDevice } = GPUAdapter.prototype;
  GPUAdapter.prototype.requestDevice = async function (/** @type {GPUDeviceDescriptor} */ descriptor) {
    const device = await requestDevice.call(this, descriptor);
    device.lost.then(({ message }) => report({ lost: `the GPU was lost: ${message}` }));
    return device;
  };
}

// The Cache API takes only URLs as keys. This one is never fetched.
const key = (/** @type {string} */ checksum) => `https://forespeak.invalid/${checksum}`;

const obey = serve({
  report,
  fetch: (url, options) => fetch(url, options),
  store: {
    get: async (checksum) => (await (await caches.open(CACHE)).match(key(checksum)))?.blob(),
    put: async (checksum, file) => (await caches.open(CACHE)).put(key(checksum), new Response(file)),
  },
  // A timer would be held back for milliseconds.
  breathe: () =>
    new Promise((resolve) => {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = () => resolve(port1.close());
      port2.postMessage(null);
    }),
  async adapter() {
    const adapter = await navigator.gpu?.requestAdapter();
    return !adapter ? "none" : adapter.info.isFallbackAdapter ? "software" : "hardware";
  },
});

onmessage = ({ data }) => obey(data);
