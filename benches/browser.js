// Times the page and the package in headless Chromium, on the wasm CPU path, beside onnxruntime-web.
// `python benches/peers.py browser` makes the folder of models that this takes.

import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { gzipSync } from "node:zlib";

import { chromium } from "playwright-core";
import sirv from "sirv";

const read = (/** @type {string} */ file) => JSON.parse(readFileSync(file, "utf8"));
const [models, bike, headline] = [process.argv[2], read("examples/bike.json"), read("benches/headline.json")];
const folders = [
  sirv("dist"),
  sirv(models),
  sirv(process.env.ORT_WEB ?? "node_modules/onnxruntime-web/dist"),
];

const server = createServer((request, response) => {
  // These let the peer use threads.
  response
    .setHeader("Cross-Origin-Opener-Policy", "same-origin")
    .setHeader("Cross-Origin-Embedder-Policy", "require-corp");
  /** @type {(at: number) => void} */
  const from = (at) =>
    folders[at] ? folders[at](request, response, () => from(at + 1)) : void response.end();
  from(0);
});
await once(server.listen(0, "127.0.0.1"), "listening");
const url = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });

/** @param {number[]} times */
const median = (times) => times.sort((a, b) => a - b)[times.length >> 1];
/** @type {(name: string, figure: number, unit?: string) => void} */
const print = (name, figure, unit = "ms") => console.log(`| ${name} | ${figure.toFixed(2)} ${unit} |`);

async function firstMove() {
  const [page, fetched] = [await browser.newPage(), new Set()];
  page.on("request", (request) =>
    fetched.add(new URL(request.url()).pathname.replace(/^\/$/, "/index.html")),
  );
  await page.goto(url);
  const shown = await page.waitForFunction(
    () => document.querySelector("#messages .assistant .text") && performance.now(),
  );
  const milliseconds = Number(await shown.jsonValue());
  await page.close();
  return { milliseconds, fetched: [...fetched] };
}

/** @param {Record<string, [import("forespeak").Request, number]>} rows */
async function ours(rows) {
  const { load } = /** @type {typeof import("forespeak")} */ (
    await import(`${location.origin}/forespeak/browser.js`)
  );
  const [planner, found] = [await load({ device: "cpu" }), /** @type {Record<string, number[]>} */ ({})];
  await planner.use("/");
  for (const [name, [request, runs]] of Object.entries(rows)) {
    found[name] = [];
    for (let run = 0; run < runs; run++) {
      const started = performance.now();
      await planner.plan(request);
      found[name].push(performance.now() - started);
    }
  }
  return found;
}

/**
 * Passes alone, with no sampling, which favours the peer.
 * @param {[string, number]} settings
 */
async function peer([precision, threads]) {
  const ort = await import(`${location.origin}/ort.wasm.min.mjs`);
  ort.env.wasm.numThreads = threads;
  const { tokens, logits } = await (await fetch("/expected.json")).json();
  const session = await ort.InferenceSession.create(`/${precision}.onnx`);
  /** @param {number} count */
  const pass = async (count) => {
    const rows = Int32Array.from({ length: count }, (_, at) => tokens.length - count + at);
    const inputs = {
      tokens: new ort.Tensor(Int32Array.from(tokens), [1, tokens.length]),
      rows: new ort.Tensor(rows),
    };
    return /** @type {Float32Array} */ (Object.values(await session.run(inputs))[0].data);
  };
  const found = await pass(8);
  const size = (/** @type {number[]} */ values) => Math.sqrt(values.reduce((sum, it) => sum + it * it, 0));
  if (!(size(Array.from(found, (it, at) => it - logits[at])) < 0.5 * size(logits)))
    throw new Error("wrong logits");
  const times = [];
  for (let run = 0; run < 15; run++) {
    const started = performance.now();
    await pass(1);
    times.push(performance.now() - started);
  }
  return times;
}

/**
 * @template A, R
 * @param {(argument: any) => Promise<R>} script
 * @param {A} argument
 */
async function inFreshPage(script, argument) {
  const page = await browser.newPage();
  await page.goto(`${url}/config.json`);
  return page.evaluate(script, argument).finally(() => page.close());
}

console.log("| Row | Figure |\n|---|---|");
const starts = [await firstMove(), await firstMove(), await firstMove()];
const sizes = starts[0].fetched.map((path) => gzipSync(readFileSync(join("dist", path))).length);
print(`the starter page's ${sizes.length} files, gzipped`, sizes.reduce((a, b) => a + b) / 1e6, "MB");
print("opening the page to its first move", median(starts.map((it) => it.milliseconds)));
const found = await inFreshPage(ours, {
  "policy move": [{ ...bike, lookahead: 0 }, 401],
  "policy move with its plan": [bike, 101],
  "search move": [{ ...bike, lookahead: 0, planner: "search" }, 11],
  "headline draft": [headline, 3],
});
Object.entries(found).forEach(([name, times]) => print(name, median(times)));
for (const settings of /** @type {[string, number][]} */ ([
  ["int8", 1],
  ["int8", 2],
  ["f32", 2],
])) {
  const [pass, draft] = [median(await inFreshPage(peer, settings)), median(found["headline draft"])];
  const name = `onnxruntime-web ${settings[0]}, ${settings[1]} thread(s)`;
  print(`${name}: one pass`, pass);
  print(`${name}: 120 passes, over our draft`, (120 * pass) / draft, "x");
  print(`${name}: 32 passes, over our draft`, (32 * pass) / draft, "x");
}
await browser.close();
server.close();
