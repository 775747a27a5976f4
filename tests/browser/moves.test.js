// The outcome, the trade-offs and the list of models agree with what the planner does.

import assert from "node:assert/strict";

import {
  RETENTION_MODEL,
  TINY_DRAFTER,
  findButton,
  getRequest,
  getTranscript,
  selectRadio,
  selectTab,
  sendMessage,
  setPreference,
  setUpBuilds,
  submitGoal,
  waitUntilIdle,
} from "./page-support.js";

const REACHED = "The planner has reached its goal.";

const testBothBuilds = setUpBuilds();

testBothBuilds(
  "the goal is shown as reached when the planner's own move reaches it",
  async ({ openPage }) => {
    const page = await openPage();
    await selectRadio(page, "Keywords");
    await submitGoal(page, { Keywords: "tea" });
    assert.match((await getTranscript(page)).at(-1), /tea/);
    assert.equal(await page.textContent("#outcome"), REACHED);

    await selectRadio(page, "Reach");
    assert.equal(await page.textContent("#outcome"), "");
    assert.equal(await setPreference(page, "Brevity", 100), "say");
    assert.equal(await page.textContent("#outcome"), REACHED);
    assert.equal(await page.locator("#suggestions button").count(), 0);
  },
);

testBothBuilds("a slider that withdraws a deal says so, and the deal can be kept", async ({ openPage }) => {
  const page = await openPage();
  await sendMessage(page, "I can do $240.");
  await setPreference(page, "Deal", 100);
  assert.equal(await page.textContent("#outcome"), "Deal at $240.");
  const transcript = await getTranscript(page);

  for (const percent of [100, 99]) {
    assert.match(await setPreference(page, "Gain", percent), /^counter/);
    assert.equal(await page.textContent("#outcome"), "Your change has withdrawn the deal at $240.");
  }
  await findButton(page, "Keep the deal").click();
  assert.equal(await page.textContent("#outcome"), "Deal at $240.");
  assert.deepEqual(await getTranscript(page), transcript);
  assert.equal(await page.getByRole("slider", { name: "Deal" }).inputValue(), "100");
});

/** Chooses each move of the Trade-offs tab in turn, and expects the planner to make it. */
async function assertTradeOffsGiveTheirMoves(page) {
  await selectTab(page, "Trade-offs");
  await page.waitForSelector("#front-chart[aria-busy=false]");
  const labels = await page.locator("#front-moves button").allTextContents();
  assert.ok(labels.length > 1, String(labels));
  for (const label of labels) {
    await findButton(page, label).click();
    await waitUntilIdle(page);
    assert.equal(await page.textContent("#move"), label);
  }
}

for (const planner of ["Hybrid", "Search"]) {
  testBothBuilds(`a trade-off gives the move on its label under ${planner}`, async ({ openPage }) => {
    const page = await openPage();
    // A short horizon keeps the 66 searches quick.
    await submitGoal(page, { "Turns to plan for": "4" });
    await sendMessage(page, "I could pay $180.");
    await selectTab(page, "Search");
    await selectRadio(page, planner);
    await assertTradeOffsGiveTheirMoves(page);
    assert.equal((await getRequest(page)).planner, planner.toLowerCase());
  });
}

testBothBuilds(
  "a trade-off under the text search says that it switches to the policy",
  async ({ openPage }) => {
    const page = await openPage({ bundles: [TINY_DRAFTER] });
    await selectRadio(page, "Keywords");
    await selectTab(page, "Search");
    await selectRadio(page, "Text (slow)");
    await selectTab(page, "Trade-offs");
    assert.match(await page.innerText("#front-panel"), /Choosing one switches to the policy/);
    await assertTradeOffsGiveTheirMoves(page);
    assert.equal((await getRequest(page)).planner, "policy");
  },
);

testBothBuilds("Models names what is loaded", async ({ openPage }) => {
  const page = await openPage({ bundles: [TINY_DRAFTER, RETENTION_MODEL] });
  await page.click("#show-models");
  assert.match(
    await page.innerText("#models"),
    /Planner\s+built-in\s+Task models\s+\S*retention\s+Drafter\s+\S*int8\s+Reply model\s+none/,
  );
});
