/** The worker in Node. */

import { mkdir, readFile, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { parentPort } from "node:worker_threads";

import { serve } from "./engine.js";

const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "forespeak");

/** @param {URL} url */
async function fetchFile(url) {
  const type = url.pathname.endsWith(".wasm") ? "application/wasm" : "application/octet-stream";
  return new Response(await readFile(url), { headers: { "content-type": type } });
}

const obey = serve({
  report: (report) => parentPort?.postMessage(report),
  fetch: (url, { signal }) => (url.protocol === "file:" ? fetchFile(url) : fetch(url, { signal })),
  store: {
    get: async (checksum) => new Blob([await readFile(join(cache, checksum))]),
    async put(checksum, file) {
      await mkdir(cache, { recursive: true });
      await writeFile(join(cache, checksum), new Uint8Array(await file.arrayBuffer()));
    },
  },
  breathe: () => setImmediate(),
  adapter: async () => "none",
});

parentPort?.on("message", obey);
