// The npm package, as `trunk build` leaves it in dist/forespeak: in headless Chromium, and installed for Node.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync, cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, before, test } from "node:test";

import { binary, launchChromium, serveDirectories, collectErrors } from "./support.js";

const json = (file) => JSON.parse(readFileSync(file, "utf8"));
const scratch = mkdtempSync(join(tmpdir(), "forespeak-"));
const bike = { ...json("examples/bike.json"), planner: "hybrid" };
const draft = { goal: { type: "keywords", keywords: ["cat", "rain"] }, draft: true, sampling: { steps: 3 } };
const { base_model_name_or_path: backbone, revision } = json("crates/planner/drafter/adapter_config.json");
const hubCache = join(process.env.HF_HOME ?? join(homedir(), ".cache/huggingface"), "hub");
let server, browser;

function native(request, ...flags) {
  return JSON.parse(execFileSync(binary, ["plan", "--json", ...flags], { input: JSON.stringify(request) }));
}

before(async () => {
  execFileSync(binary, ["export", "tests/stored/pytorch/roberta", "--out", join(scratch, "tiny")]);
  cpSync(join(scratch, "tiny"), join(scratch, "damaged"), { recursive: true });
  appendFileSync(join(scratch, "damaged/config.json"), " ");
  writeFileSync(join(scratch, "index.html"), '<!doctype html><link rel="icon" href="data:,">');
  server = await serveDirectories({
    "/forespeak": "dist/forespeak",
    [`/hub/${backbone}/resolve`]: join(hubCache, `models--${backbone.replace("/", "--")}/snapshots`),
    "": scratch,
  });
  browser = await launchChromium();
});

after(async () => {
  await browser?.close();
  server?.close();
  rmSync(scratch, { recursive: true });
});

/** A blank page in which `planner` is loaded, and `recoveries` counts its fresh starts. */
async function open(context, device) {
  const page = await browser.newPage();
  context.after(() => page.close());
  await page.goto(server.url);
  await page.evaluate(async (device) => {
    const { load } = await import("/forespeak/browser.js");
    window.recoveries = 0;
    window.planner = await load({ device, onRecovered: () => window.recoveries++ });
  }, device);
  return page;
}

for (const device of ["gpu", "cpu"]) {
  test(`on the ${device} it has the native build's values, roll-outs and tokens`, async (context) => {
    const page = await open(context, device);
    const errors = collectErrors(page);
    const { checks, answers, masks } = await page.evaluate(
      async ([bike, draft]) => {
        const { planner } = window;
        const [masks, answers] = [[], []];
        const onStep = (plan) => masks.push(JSON.stringify(plan).split("░").length - 1);
        await planner.use("tiny");
        for (const request of [bike, { ...bike, planner: "policy" }, draft]) {
          answers.push(await planner.plan(request, { onStep }));
        }
        return { checks: await planner.diagnose(), answers, masks };
      },
      [bike, draft],
    );
    assert.equal(checks.filter((check) => check.passed).length, 8, JSON.stringify(checks));
    assert.equal(answers[0].device === "cpu", device === "cpu");
    for (const [index, request] of [bike, { ...bike, planner: "policy" }, draft].entries()) {
      const [found, expected] = [answers[index], native(request, "--drafter", join(scratch, "tiny"))];
      assert.deepEqual([found.move, found.plan, found.reply], [expected.move, expected.plan, expected.reply]);
      const [ours, theirs] = [found, expected].map((it) =>
        it.options.flatMap((it) => Object.values(it.values)),
      );
      assert.ok(ours.length === theirs.length && ours.every((it, at) => Math.abs(it - theirs[at]) < 1e-4));
    }
    assert.ok(masks.length === 3 && masks[0] > masks[1] && masks[2] === 0, `${masks}`);
    assert.deepEqual(errors, []);
  });
}

test("a software adapter is passed over, a download is checked and kept, and work stops", async (context) => {
  const page = await open(context, "auto");
  const fetched = [];
  page.on("request", (request) => fetched.push(request.url()));
  const found = await page.evaluate(async (draft) => {
    const { planner } = window;
    const failure = (work) => work.catch(({ name, message, field }) => ({ name, message, field }));
    const damaged = await failure(planner.use("damaged"));
    const progress = [];
    await planner.use("tiny", { onProgress: (it) => progress.push(it) });
    await planner.use("tiny/manifest.json");
    const controller = new AbortController();
    const endless = { ...draft, pins: ["░".repeat(20)], sampling: { sampler: "first-hitting" } };
    const stopped = await failure(
      planner.plan(endless, { signal: controller.signal, onStep: () => controller.abort() }),
    );
    const bad = await failure(planner.plan({ goal: { type: "keywords", keywords: [] } }));
    return { device: planner.device, damaged, progress, stopped, bad, next: await planner.plan(draft) };
  }, draft);
  assert.ok(found.device.drafts === "gpu" || /software|no WebGPU/.test(found.device.reason));
  assert.match(found.damaged.message, /^config\.json does not match its checksum/);
  assert.ok(found.progress.at(-1).loaded > 0 && found.progress.at(-1).index === 2);
  assert.equal(fetched.filter((url) => url.endsWith(".safetensors")).length, 1);
  assert.deepEqual(
    [found.stopped.name, found.bad.field, found.next.passes],
    ["AbortError", "goal.keywords", 3],
  );
});

test("it starts its worker and loads a bundle when it is imported from another origin", async (context) => {
  const cdn = await serveDirectories({ "": "dist/forespeak" }, { "access-control-allow-origin": "*" });
  const page = await browser.newPage();
  context.after(() => page.close().finally(cdn.close));
  await page.goto(server.url);
  const [move, task] = await page.evaluate(
    async ([moduleUrl, request]) => {
      const planner = await (await import(moduleUrl)).load({ device: "cpu" });
      return [(await planner.plan(request)).move, (await planner.use("tiny")).task];
    },
    [`${cdn.url}/browser.js`, bike],
  );
  assert.deepEqual([move, task], [native(bike).move, "draft"]);
});

test("parsePrice gives each candidate, rejects other text, and does not wait for a draft", async (context) => {
  const page = await open(context, "cpu");
  const results = await page.evaluate(async (draft) => {
    const { planner } = window;
    const parse = (text) => planner.parsePrice(text).catch(({ name, field }) => ({ name, field }));
    await planner.use("tiny");
    const results = await Promise.all(["1.299,50", "1.200", "abc", 12].map(parse));
    const { promise, resolve } = Promise.withResolvers();
    const longDraft = { ...draft, pins: ["░".repeat(20)], sampling: { sampler: "first-hitting" } };
    const drafting = planner.plan(longDraft, { onStep: resolve }).then(() => "the draft finished first");
    await promise;
    return [...results, await Promise.race([drafting, parse("$1.5k")])];
  }, draft);
  const rejection = { name: "PlanError", field: "text" };
  assert.deepEqual(results, [
    { candidates: [1299.5] },
    { candidates: [1200, 1.2] },
    rejection,
    rejection,
    { candidates: [1500] },
  ]);
});

test("after its GPU is lost in the middle of a draft, it starts afresh and answers", async (context) => {
  const page = await open(context, "gpu");
  await page.evaluate(() => window.planner.use("tiny"));
  await page.workers()[0].evaluate(() => {
    const { createCommandEncoder } = globalThis.GPUDevice.prototype;
    globalThis.GPUDevice.prototype.createCommandEncoder = function (descriptor) {
      this.destroy();
      return createCommandEncoder.call(this, descriptor);
    };
  });
  const [answer, recoveries] = await page.evaluate(
    async (it) => [await window.planner.plan(it), window.recoveries],
    draft,
  );
  assert.deepEqual([answer.plan, recoveries], [native(draft, "--drafter", join(scratch, "tiny")).plan, 1]);
});

test("the real drafter writes a plan in the browser", async (context) => {
  try {
    native(draft);
  } catch (error) {
    if (process.env.CI) throw error;
    return context.skip(`SKIPPED: its backbone, ${backbone} at ${revision}, cannot be downloaded`);
  }
  const page = await open(context, "cpu");
  const greedy = { ...json("benches/headline.json"), sampling: { steps: 1, temperature: 0.01 } };
  const [{ plan }, found] = await page.evaluate(
    async ([draft, greedy]) => {
      await window.planner.useDrafter({ hub: "/hub" });
      return [
        await window.planner.plan({ ...draft, sampling: { steps: 8 } }),
        await window.planner.plan(greedy),
      ];
    },
    [draft, greedy],
  );
  assert.ok(plan[0].text.includes(" cat") && plan[1].text.includes(" rain") && !plan[0].text.includes("░"));

  // Its int8 kernel is its own, and rounding may tip a close call.
  const [ours, theirs] = [found, native(greedy, "--exact")].map((it) =>
    it.plan.flatMap((turn) => turn.text.match(/\w+|\S/g)),
  );
  const same = ours.filter((word, at) => theirs.slice(Math.max(at - 2, 0), at + 3).includes(word));
  assert.ok(same.length > 0.85 * ours.length, `${ours}\n${theirs}`);
});

test("its tarball installs, and runs the example and a bundle in Node", () => {
  const run = (program, ...words) => execFileSync(program, words, { cwd: scratch, encoding: "utf8" }).trim();
  writeFileSync(join(scratch, "package.json"), '{"type": "module"}');
  run("npm", "install", "--offline", "--no-audit", run("npm", "pack", "--silent", resolve("dist/forespeak")));
  cpSync("examples/bargain.js", join(scratch, "bargain.js"));
  assert.match(run("node", "bargain.js"), /> Deal!\n.*\$2\d\d/);
  const script = `const planner = await (await import("forespeak")).load();
    await planner.use("tiny");
    console.log(JSON.stringify((await planner.plan(JSON.parse(process.argv[1]))).plan));`;
  const plan = JSON.parse(run("node", "--input-type=module", "--eval", script, JSON.stringify(draft)));
  assert.deepEqual(plan, native(draft, "--drafter", join(scratch, "tiny")).plan);
});
