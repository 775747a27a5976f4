// A draft's pins and edits.

import assert from "node:assert/strict";

import {
  TINY_DRAFTER,
  findButton,
  parseAmount,
  reloadPage,
  selectRadio,
  setPreference,
  setUpBuilds,
  submitGoal,
  writeDraft,
} from "./page-support.js";

const testBothBuilds = setUpBuilds();

const findTurn = (page, number) =>
  page.getByRole("toolbar", { name: `Words to pin in turn ${number}`, exact: true });
const getPins = (page, number) => findTurn(page, number).locator("[aria-pressed=true]").allTextContents();
const getWords = (page, number) => findTurn(page, number).getByRole("button").allTextContents();

/** Opens the turn's editor, presses `key`, types `text` and closes the editor. */
async function editTurn(page, number, key, text) {
  await findButton(page, `Edit turn ${number}`).click();
  await page.keyboard.press(key);
  await page.keyboard.type(text);
  await page.keyboard.press("Enter");
}

testBothBuilds(
  "a slider step and a reload keep the draft, and its pins follow the new move",
  async ({ openPage }) => {
    const page = await openPage({ bundles: [TINY_DRAFTER] });
    const oldPrice = parseAmount(await setPreference(page, "Gain", 100));
    await writeDraft(page, "Write it out in words");
    await editTurn(page, 1, "ControlOrMeta+A", `Lake Como $${oldPrice}`);
    await findTurn(page, 2).getByRole("button").first().click();
    const getDraft = async () => [
      await page.textContent("#plan"),
      await getPins(page, 1),
      await getPins(page, 2),
    ];
    const expected = await getDraft();

    const newPrice = parseAmount(await setPreference(page, "Deal", 100));
    assert.notEqual(newPrice, oldPrice);
    assert.deepEqual(await getDraft(), expected);
    assert.match(await page.textContent("#plan-about"), /^The plan has changed/);
    assert.equal(parseAmount(await page.textContent("#current-plan li")), newPrice);

    await writeDraft(page, "Re-plan around pins");
    assert.deepEqual(await getWords(page, 1), ["Lake", "Como", `$${newPrice}`]);
    assert.ok(await page.isHidden("#current-plan"));
    const replanned = await getDraft();
    await reloadPage(page);
    assert.deepEqual(await getDraft(), replanned);
  },
);

testBothBuilds("pins that the new plan has no turn for are kept for a later plan", async ({ openPage }) => {
  const page = await openPage({ bundles: [TINY_DRAFTER] });
  await selectRadio(page, "Reach");
  await setPreference(page, "Brevity", 0);
  await writeDraft(page, "Write it out in words");
  await editTurn(page, 1, "ControlOrMeta+A", "Lake Como");
  await editTurn(page, 2, "ControlOrMeta+A", "Lake Garda");

  // At full brevity the plan is the goal's own sentence alone.
  await setPreference(page, "Brevity", 100);
  await findButton(page, "Re-plan around pins").click();
  const unusedPins = page.locator("#unused-turns [aria-pressed=true]");
  await unusedPins.first().waitFor();
  assert.deepEqual(await unusedPins.allTextContents(), ["Lake", "Como", "Lake", "Garda"]);

  await setPreference(page, "Brevity", 0);
  await writeDraft(page, "Re-plan around pins");
  assert.equal(await unusedPins.count(), 0);
  assert.deepEqual(
    [await getPins(page, 1), await getPins(page, 2)],
    [
      ["Lake", "Como"],
      ["Lake", "Garda"],
    ],
  );
});

testBothBuilds("every word typed in Edit is pinned, even one that the draft had", async ({ openPage }) => {
  const page = await openPage({ bundles: [TINY_DRAFTER] });
  await selectRadio(page, "Keywords");
  await submitGoal(page, { Keywords: "cat, rain", "Turns to plan for": "2" });
  await writeDraft(page, "Write it out in words");

  await editTurn(page, 1, "ControlOrMeta+A", "my cat sleeps");
  assert.deepEqual(await getPins(page, 1), ["my", "cat", "sleeps"]);

  const draftedWords = await getWords(page, 2);
  await editTurn(page, 2, "Home", `${draftedWords[0]} `);
  const pinStates = await findTurn(page, 2)
    .getByRole("button")
    .evaluateAll((words) => words.map((it) => it.ariaPressed));
  assert.deepEqual(pinStates, ["true", ...draftedWords.map(() => "false")]);

  await writeDraft(page, "Re-plan around pins");
  assert.deepEqual(await getPins(page, 1), ["my", "cat", "sleeps"]);
});
