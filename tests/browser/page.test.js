// Uses the built page in headless Chromium, as a person would. `cargo xtask browser` builds it and runs this.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, readdirSync } from "node:fs";
import { after, before, test } from "node:test";

import {
  MARKUP,
  TINY_DRAFTER,
  createFile,
  findButton,
  getTranscript,
  loadBundle,
  parseAmount,
  pickFiles,
  selectRadio,
  selectTab,
  sendMessage,
  setPreference,
  submitGoal,
  visitPage,
  waitForAlert,
  waitUntilIdle,
  writeDraft,
} from "./page-support.js";
import { binary, launchChromium, serveDirectories } from "./support.js";

let site, browser;

before(async () => {
  site = await serveDirectories({ "/models": "models", "": "dist" });
  browser = await launchChromium();
});

after(async () => {
  await browser?.close();
  site?.close();
});

const openPage = (context, address = "?device=cpu", options = {}) =>
  visitPage(context, browser, new URL(address, site.url).href, options);

const readFiles = (directory) =>
  readdirSync(directory).map((name) => createFile(name, readFileSync(`${directory}/${name}`)));

for (const [device, place] of [
  ["gpu", "WebGPU"],
  ["cpu", "the CPU"],
]) {
  test(`one bargains to a deal on ${place}`, async (context) => {
    const page = await openPage(context, `?device=${device}`);
    assert.equal(await page.textContent("#device"), `Running on ${place}`);
    assert.match((await getTranscript(page)).at(-1), /56 cm aluminium frame.*\$\d+/);
    assert.ok((await page.locator("#plan li").count()) > 1);
    const asked = parseAmount(await page.textContent("#move"));
    await sendMessage(page, "Deal!");
    assert.equal(await page.textContent("#outcome"), `Deal at $${asked}.`);
  });
}

test("each type of goal is led to its end, with one's own fields", async (context) => {
  const page = await openPage(context);
  const isReached = async () => /reached its goal/.test(await page.textContent("#outcome"));
  async function playAlong(answer) {
    for (let turn = 0; turn < 12 && !(await isReached()); turn++) await sendMessage(page, await answer());
    assert.ok(await isReached());
    return (await getTranscript(page)).join("\n");
  }

  await page.getByLabel("It is the").selectOption("buyer");
  await submitGoal(page, { Item: "lamp", Currency: "€", "List price": "90", Target: "50", Limit: "70" });
  assert.match(await sendMessage(page, "It is yours for €85."), /€[1-6]\d\b/);

  await selectRadio(page, "Keywords");
  await submitGoal(page, { Keywords: "tea, harbour, violin" });
  assert.match(await playAlong(() => "Go on."), /tea.*harbour.*violin/s);

  await selectRadio(page, "Reach");
  await submitGoal(page, { "The sentence": "Our library opens on Sundays." });
  assert.match(await playAlong(() => "Go on."), /Our library opens on Sundays\./);

  await selectRadio(page, "Recommend");
  await submitGoal(page, { Item: "Paddington", Facts: "" });
  const answer = async () =>
    /Paddington/.test(await page.textContent("#move")) ? "Yes, please." : "I love that!";
  assert.match(await playAlong(answer), /Paddington/);

  await selectRadio(page, "Bargain");
  assert.ok((await getTranscript(page)).includes("It is yours for €85."));
});

test("preferences change the latest move and its values, and the front sets them", async (context) => {
  const page = await openPage(context);
  const length = (await getTranscript(page)).length;
  const expectedGain = async () => Number(/[\d.]+/.exec(await page.textContent("#preferences .expected")));
  const [greedy, greedyGain] = [await setPreference(page, "Gain", 100), await expectedGain()];
  const eager = await setPreference(page, "Deal", 100);
  assert.ok(parseAmount(eager) < parseAmount(greedy), `${eager} against ${greedy}`);
  assert.ok((await expectedGain()) < greedyGain);
  assert.equal((await getTranscript(page)).length, length);
  assert.equal(parseAmount((await getTranscript(page)).at(-1)), parseAmount(eager));

  await selectTab(page, "Trade-offs");
  await page.waitForSelector("#front-chart[aria-busy=false]");
  assert.equal(await page.locator("#front-chart .dot").count(), 66);
  assert.equal(await page.textContent("#front-moves [aria-pressed=true]"), eager);
  const other = page.locator("#front-moves [aria-pressed=false]").last();
  const move = await other.textContent();
  await other.click();
  await waitUntilIdle(page);
  assert.equal(await page.textContent("#move"), move);
  assert.notEqual(await page.getByRole("slider", { name: "Deal" }).inputValue(), "100");
});

test("a search shows its tree, and wordings are scored and checked", async (context) => {
  const page = await openPage(context);
  await selectTab(page, "Search");
  assert.equal(await page.locator("#tree ul").count(), 0);
  await selectRadio(page, "Hybrid");
  const move = await page.textContent("#move");
  assert.equal(await page.textContent("#tree .planned:has(.tag)"), `${move} chosen`);
  await page.locator("#tree [open] .user summary").first().click();
  assert.match(await page.textContent("#tree .user .assistant .hint"), /gain.*\d+ visit/);

  await selectTab(page, "Wording");
  const rows = await page.locator("#consistency tbody tr").allTextContents();
  assert.deepEqual(
    rows.map((row) => /^(\w+) .*\d\.\d\d$/.exec(row)?.[1]),
    ["Profile", "History", "Knowledge", "Subgoal"],
  );
  for (const [wording, verdict] of [
    [`I could do $${parseAmount(move)}.`, "fit to send"],
    ["Take it for $5.", "fails the check"],
  ]) {
    await page.fill("#wording", wording);
    await findButton(page, "Check").click();
    assert.equal(
      await page.locator(".candidate", { hasText: wording }).locator(".tag").textContent(),
      verdict,
    );
  }
  assert.equal(await page.textContent("#move"), move);
});

test("a plan unmasks, and is drawn again around pinned and edited words", async (context) => {
  const page = await openPage(context);
  const elsewhere = [];
  page.context().on("request", (it) => it.url().startsWith(site.url) || elsewhere.push(it.url()));
  await selectRadio(page, "Keywords");
  await submitGoal(page, { Keywords: "cat, rain", "Turns to plan for": "2" });
  await findButton(page, "Write it out in words").click();
  assert.ok(await findButton(page, "Download the drafter, 331 MB").isVisible());
  await loadBundle(page, TINY_DRAFTER);

  await page.evaluate(() => {
    const plan = document.querySelector("#plan");
    window.masks = [];
    const count = () => window.masks.push(plan.querySelectorAll(".mask").length);
    new MutationObserver(count).observe(plan, { childList: true });
  });
  await writeDraft(page, "Write it out in words");
  const masks = await page.evaluate(() => window.masks);
  assert.ok(new Set(masks).size > 3 && masks.at(-1) === 0, String(masks));
  assert.deepEqual(
    masks,
    masks.toSorted((a, b) => b - a),
  );
  assert.match(await page.textContent("#plan"), /cat.*rain/);

  const turns = page.locator("#plan [role=toolbar]");
  const pinned = (turn) => turns.nth(turn).locator("[aria-pressed=true]").allTextContents();
  const word = turns
    .first()
    .getByRole("button", { name: /^[a-z]{2,}$/ })
    .first();
  const [kept, before] = [await word.textContent(), await turns.first().textContent()];
  await word.click();
  await findButton(page, "Edit turn 2").click();
  await page.keyboard.press("End");
  await page.keyboard.type(" Lake Como");
  await page.keyboard.press("Enter");
  await writeDraft(page, "Re-plan around pins");
  assert.deepEqual([await pinned(0), await pinned(1)], [[kept], ["Lake", "Como"]]);
  assert.notEqual(await turns.first().textContent(), before);
  assert.match(await page.textContent("#plan"), /cat.*rain/);
  assert.deepEqual(elsewhere, []);
});

test("the drafter's download can be cancelled", async (context) => {
  const page = await openPage(context);
  const isAsked = new Promise((resolve) => page.context().route("https://huggingface.co/**", resolve));
  await findButton(page, "Write it out in words").click();
  await findButton(page, "Download the drafter, 331 MB").click();
  await isAsked;
  await sendMessage(page, "How about $190?");
  assert.ok(await page.getByRole("progressbar").isVisible());
  await findButton(page, "Cancel").click();
  await findButton(page, "Download the drafter, 331 MB").waitFor();
  assert.equal(await page.textContent("#draft-error"), "");
  assert.equal(await page.textContent("#heard"), "counter $190");
});

test("one's own bundles bring their goals, their cards stay text, and a damaged one is refused", async (context) => {
  const page = await openPage(context);
  const retention = readFiles("models/retention");
  const swapped = (name, text) => retention.map((it) => (it.name === name ? createFile(name, text) : it));
  await page.click("#show-models");
  await pickFiles(page, "Choose its files", swapped("policy.json", "{}"));
  assert.match(await waitForAlert(page, "models-error"), /policy\.json/);
  await page.keyboard.press("Escape");

  await loadBundle(page, swapped("README.md", MARKUP));
  assert.equal(await page.textContent(".bundle pre"), MARKUP);
  await submitGoal(page, { "Max discount": "10" });
  assert.match(await page.textContent("#preferences"), /Retained.*Revenue.*Goodwill/);
  await sendMessage(page, "I'd like to cancel, it's got too expensive.");
  await sendMessage(page, "Please cancel my subscription.");
  assert.equal(await page.textContent("#move"), "cancel");

  await page.click("#show-models");
  await page.getByLabel("Or the address of its folder").fill("models/tutor");
  await findButton(page, "Load").click();
  await page.locator("#messages", { hasText: "Please translate" }).waitFor();
  await selectRadio(page, "Automatic");
  await page.waitForURL(`${site.url}/`);
  await page.keyboard.press("Escape");
  await selectRadio(page, "Retention");
  assert.equal(await page.textContent("#move"), "cancel");
});

test("markup stays text, and a bad goal is named without losing the conversation", async (context) => {
  const page = await openPage(context);
  await submitGoal(page, { Item: MARKUP });
  await sendMessage(page, MARKUP);
  const said = await getTranscript(page);
  assert.equal(said.at(-2), MARKUP);
  assert.ok((await page.textContent("#scene")).includes(MARKUP));
  assert.equal(await page.locator("img, b").count(), 0);

  await submitGoal(page, { Limit: "999" });
  assert.match(await waitForAlert(page, "goal-limit-error"), /^A seller's limit/);
  assert.equal(await page.getAttribute(":focus[aria-invalid=true]", "name"), "limit");
  assert.deepEqual(await getTranscript(page), said);
  await findButton(page, "Undo").click();
  assert.deepEqual(await getTranscript(page), said.slice(0, 1));
});

test("a saved conversation plans natively and opens again, a link shares it, and bad ones lose nothing", async (context) => {
  const page = await openPage(context);
  await sendMessage(page, "Très bien 🚲, how about $195?");
  const move = await setPreference(page, "Fairness", 60);
  const said = await getTranscript(page);
  await findButton(page, "Save or share").click();
  assert.match(await page.textContent("#sharing"), /your limit included/);
  const link = await page.inputValue("#link");
  const [download] = await Promise.all([page.waitForEvent("download"), page.click("#save")]);
  const saved = await download.path();
  await page.keyboard.press("Escape");
  assert.equal(JSON.parse(execFileSync(binary, ["plan", saved, "--json"])).reply, said.at(-1));

  const unknown = { ...JSON.parse(readFileSync(saved)), messages: [{ role: "ghost" }] };
  for (const [text, fault] of [
    ["not JSON", "it is not JSON"],
    ["[]", "it has no goal"],
    [JSON.stringify(unknown), "messages[0].role"],
    [readFileSync("examples/retention.json"), "it needs the model of the task “retention”"],
  ]) {
    await pickFiles(page, "Open", createFile("bad.json", text));
    await page.getByText(`Cannot open bad.json: ${fault}`).waitFor();
    assert.deepEqual(await getTranscript(page), said);
  }
  await pickFiles(page, "Open", "examples/sofa.json");
  await page.locator("#scene", { hasText: "sofa, listed at €450" }).waitFor();
  await pickFiles(page, "Open", saved);
  await page.locator("#scene", { hasText: "road bike" }).waitFor();
  assert.deepEqual(await getTranscript(page), said);

  const shared = await openPage(context, link);
  assert.deepEqual([await getTranscript(shared), await shared.textContent("#move")], [said, move]);
  assert.equal(await shared.getByRole("slider", { name: "Fairness" }).inputValue(), "60");
  await shared.goto(link.slice(0, -40));
  assert.match(await waitForAlert(shared, "error"), /^Cannot open the link: it is damaged/);
  assert.deepEqual(await getTranscript(shared), said);
});

test("the keyboard alone sends a message, sets a preference and goes through the tabs", async (context) => {
  const page = await openPage(context);
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
    await waitUntilIdle(page);
  };
  await press("Tab", "Enter");
  await page.keyboard.type("How about $190?");
  await press("Enter");
  assert.equal(await page.textContent("#heard"), "counter $190");
  await press("Tab", "Tab", "End");
  assert.deepEqual(await page.locator("#preferences .share").allTextContents(), ["100%", "0%", "0%"]);
  await press("PageDown", "PageDown", "PageDown");
  assert.deepEqual(await page.locator("#preferences .share").allTextContents(), ["70%", "20%", "10%"]);
  await press("Tab", "Tab", "Tab", "ArrowLeft");
  assert.equal(await page.textContent(":focus[aria-selected=true]"), "Wording");
  assert.ok(await page.isVisible("#consistency table"));
});

test("no view is wider than a phone, and the theme can be switched", async (context) => {
  const page = await openPage(context, undefined, {
    viewport: { width: 375, height: 700 },
    colorScheme: "dark",
  });
  const overflow = () =>
    page.evaluate(() =>
      [...document.querySelectorAll("html, dialog[open], .card, #messages")]
        .filter((it) => it.scrollWidth > it.clientWidth)
        .map((it) => it.id || it.className || it.tagName),
    );
  await page.getByText("Use your own goal").click();
  await submitGoal(page, { Item: "x".repeat(150) });
  await sendMessage(page, `${"y".repeat(150)} I could pay $180.`);
  await selectTab(page, "Search");
  await selectRadio(page, "Hybrid");
  for (const tab of await page.getByRole("tab").all()) {
    await tab.click();
    assert.deepEqual(await overflow(), [], await tab.textContent());
  }
  for (const opener of ["#show-models", "#show-sharing"]) {
    await page.click(opener);
    assert.deepEqual(await overflow(), [], opener);
    await page.keyboard.press("Escape");
  }

  const isDark = () => page.evaluate(() => /\d+/.exec(getComputedStyle(document.body).backgroundColor) < 128);
  assert.ok(await isDark());
  await findButton(page, "Dark theme").click();
  await page.reload();
  await waitUntilIdle(page);
  assert.ok(!(await isDark()));
});

// It comes last, as it replaces the browser.
test("with no WebGPU it says why it is on the CPU, and a switch that fails loses nothing", async (context) => {
  await browser.close();
  browser = await launchChromium({ hasWebGpu: false });
  const page = await openPage(context, "?device=gpu");
  assert.match(await page.textContent("#notice"), /^WebGPU did not start, so the planner runs on the CPU/);

  await page.click("#show-models");
  await selectRadio(page, "Automatic");
  await page.getByText("Running on the CPU: there is no WebGPU here").waitFor();
  await selectRadio(page, "WebGPU");
  assert.match(await waitForAlert(page, "models-error"), /no WebGPU/);
  assert.ok(await page.getByRole("radio", { name: "Automatic" }).isChecked());
  await page.keyboard.press("Escape");
  await sendMessage(page, "How about $190?");
  assert.equal(await page.textContent("#heard"), "counter $190");
});
