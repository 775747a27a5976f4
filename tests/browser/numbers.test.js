// The goal form's prices and other numbers.

import assert from "node:assert/strict";

import {
  RETENTION_MODEL,
  fillGoal,
  findButton,
  findField,
  getRequest,
  getTranscript,
  selectRadio,
  setUpBuilds,
  submitGoal,
  waitForAlert,
} from "./page-support.js";

const testBothBuilds = setUpBuilds();

testBothBuilds("a price is parsed as in a message, and shown as it was understood", async ({ openPage }) => {
  const page = await openPage();
  await submitGoal(page, { "List price": "2000", Target: "2000" });
  for (const [text, expectedAmount, expectedText] of [
    ["149,50", 149.5, "$149.50"],
    ["1.299,50", 1299.5, "$1,299.50"],
    ["1,200", 1200, "$1,200"],
    ["$1.5k", 1500, "$1,500"],
    ["two hundred", 200, "$200"],
  ]) {
    await findField(page, "Limit").clear();
    await findField(page, "Limit").pressSequentially(text);
    await page.getByText(`“Limit” is read as ${expectedText}.`).waitFor();
    await submitGoal(page);
    assert.equal((await getRequest(page)).goal.limit, expectedAmount, text);
  }
});

testBothBuilds("an ambiguous price is not used until one amount is chosen", async ({ openPage }) => {
  const page = await openPage();
  const transcript = await getTranscript(page);
  await submitGoal(page, { Currency: "€", "List price": "2000", Target: "2000", Limit: "1.200" });
  assert.deepEqual(await getTranscript(page), transcript);
  assert.deepEqual(await page.locator("#goal-limit-interpretation button").allTextContents(), [
    "€1,200",
    "€1.20",
  ]);
  await findButton(page, "€1,200").click();
  await submitGoal(page);
  assert.equal((await getRequest(page)).goal.limit, 1200);

  await fillGoal(page, { Limit: "1.200" });
  await findButton(page, "€1.20").click();
  await submitGoal(page);
  assert.equal((await getRequest(page)).goal.limit, 1.2);
});

testBothBuilds(
  "text that is not one price or one turn count is rejected at its field",
  async ({ openPage }) => {
    const page = await openPage();
    const request = await getRequest(page);
    for (const [label, name, texts, expectedError] of [
      [
        "Turns to plan for",
        "max_turns",
        ["1,5", "1.000", "1e2"],
        /^“Turns to plan for” must be a whole number/,
      ],
      ["Target", "target", ["abc", "-5", "100-120"], /^“Target” must be /],
    ]) {
      for (const text of texts) {
        await findField(page, label).clear();
        await findField(page, label).pressSequentially(text);
        await submitGoal(page);
        assert.deepEqual(await getRequest(page), request, text);
        assert.match(await waitForAlert(page, `goal-${name}-error`), expectedError);
      }
      await findField(page, label).clear();
    }
  },
);

testBothBuilds("a task's number field does not drop or guess a separator", async ({ openPage }) => {
  const page = await openPage({ bundles: [RETENTION_MODEL] });
  await selectRadio(page, "Retention");
  await submitGoal(page, { "Max discount": "30" });
  await findField(page, "Max discount").clear();
  await findField(page, "Max discount").pressSequentially("1,5");
  await submitGoal(page);
  assert.equal((await getRequest(page)).goal.max_discount, 30);
  assert.match(await waitForAlert(page, "goal-max_discount-error"), /^“Max discount” must be a number/);

  await submitGoal(page, { "Max discount": "10.000" });
  assert.equal((await getRequest(page)).goal.max_discount, 30);
  await findButton(page, "10").click();
  await submitGoal(page);
  assert.equal((await getRequest(page)).goal.max_discount, 10);
});
