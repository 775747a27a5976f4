// Loads `forespeak serve` from this process, which shares the machine with it: `node benches/http.js`.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Agent, request } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";

const binary = process.env.FORESPEAK ?? "target/release/forespeak";
const agent = new Agent({ keepAlive: true });
const read = (/** @type {string} */ file) => JSON.parse(readFileSync(file, "utf8"));
const bike = read("examples/bike.json");

/** @param {string[]} flags */
async function serve(...flags) {
  const server = spawn(binary, ["serve", "--port", "0", "--device", "cpu", ...flags]);
  process.on("exit", () => server.kill());
  const [line] = await once(createInterface(server.stderr), "line");
  const megabytes = () => Math.round(Number(execFileSync("ps", ["-o", "rss=", "-p", `${server.pid}`])) / 977);
  return { url: `${line.replace("Serving on ", "")}/v1/plan`, megabytes, stop: () => server.kill() };
}

/**
 * Each request has a seed of its own. Any failure ends the run.
 * @param {string} name
 * @param {{ url: string, megabytes: () => number }} server
 * @param {{ body: object, clients: number, count: number }} job
 */
async function row(name, { url, megabytes }, { body, clients, count }) {
  const [times, started] = [/** @type {number[]} */ ([]), performance.now()];
  let seed = 0;
  const client = async () => {
    while (seed++ < count) {
      const sent = performance.now();
      const [response] = await once(
        request(url, { method: "POST", agent }).end(JSON.stringify({ ...body, seed })),
        "response",
      );
      const answer = await text(response);
      if (response.statusCode !== 200 || !answer.includes('"reply"')) throw new Error(answer);
      times.push(performance.now() - sent);
    }
  };
  await Promise.all(Array.from({ length: clients }, client));
  const rate = (1000 * count) / (performance.now() - started);
  const [median, slow] = [0.5, 0.99].map((it) =>
    times.sort((a, b) => a - b)[Math.floor(it * count)].toFixed(2),
  );
  console.log(
    `| ${name} | ${clients} | ${count} | ${rate.toFixed(1)} | ${median} | ${slow} | ${megabytes()} |`,
  );
}

console.log(
  "| Row | Clients | Requests | A second | Median, ms | 99%, ms | Memory after, MB |\n|---|---|---|---|---|---|---|",
);
const [plain, move] = [await serve(), { ...bike, lookahead: 0 }];
await row("policy move", plain, { body: move, clients: 1, count: 2000 });
for (const count of [10_000, 100_000, 100_000])
  await row("policy move", plain, { body: move, clients: 64, count });
await row("policy move with its plan", plain, { body: bike, clients: 64, count: 2000 });
await row("search move", plain, { body: { ...move, planner: "search" }, clients: 1, count: 30 });
plain.stop();
const [drafting, body] = [await serve("--draft"), read("benches/headline.json")];
for (const clients of [1, 8])
  await row("headline draft", drafting, { body, clients, count: Math.max(5, clients) });
drafting.stop();
