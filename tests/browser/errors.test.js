// Errors are sentences beside their field, and controls do what a user meant.

import assert from "node:assert/strict";

import {
  PHONE,
  createFile,
  fillGoal,
  findButton,
  findField,
  getRequest,
  getTranscript,
  isInViewport,
  pickFiles,
  selectRadio,
  selectTab,
  setUpBuilds,
  submitGoal,
  waitForAlert,
  waitUntilIdle,
} from "./page-support.js";

const testBothBuilds = setUpBuilds();

testBothBuilds("a goal's error is a sentence beside its field, in view on a phone", async ({ openPage }) => {
  const page = await openPage(PHONE);
  await page.getByText("Use your own goal").click();
  for (const [goalType, label, text, expectedError] of [
    ["Bargain", "Item", "", /^“Item” is required\.$/],
    ["Bargain", "Limit", "", /^“Limit” is required\.$/],
    ["Bargain", "Limit", "999", /^A seller's limit cannot be above the target.*\.$/],
    ["Bargain", "Turns to plan for", "999", /^“Turns to plan for” must be from 1 to .*\.$/],
    ["Recommend", "Facts", "a | b", /^“Facts” needs three parts .* “a \| b”\.$/],
    ["Keywords", "Keywords", "tea, ?", /^“Keywords” needs a letter or a digit\.$/],
  ]) {
    await selectRadio(page, goalType);
    const input = findField(page, label);
    const originalText = await input.inputValue();
    await submitGoal(page, { [label]: text });
    const alert = page.locator(`#${await input.getAttribute("aria-errormessage")}`);
    assert.match(await alert.textContent(), expectedError);
    assert.deepEqual([await isInViewport(input), await isInViewport(alert)], [true, true], label);
    const [inputBox, alertBox] = [await input.boundingBox(), await alert.boundingBox()];
    assert.ok(alertBox.y - (inputBox.y + inputBox.height) < 80, label);
    await fillGoal(page, { [label]: originalText });
    assert.equal(await alert.textContent(), "");
  }
});

testBothBuilds("a bad file's error has no parser text", async ({ openPage }) => {
  const page = await openPage();
  const { goal } = await getRequest(page);
  for (const [request, expectedError] of [
    [{ goal: { ...goal, limit: undefined } }, "goal.limit is required."],
    [{ goal: { ...goal, item: 5 } }, "goal.item must be text, not 5."],
    [{ goal: { ...goal, role: "broker" } }, "goal.role must be “buyer” or “seller”."],
    [{ goal, messages: "hi" }, 'the conversation must be a list, not "hi".'],
    [{ goal, planner: 3 }, "planner has the wrong type or too many items."],
    [{ goal, colour: "red" }, "colour is not a known field."],
  ]) {
    await pickFiles(page, "Open", createFile("bad.json", JSON.stringify(request)));
    assert.equal(await waitForAlert(page, "error"), `Cannot open bad.json: ${expectedError}`);
    await findButton(page, "Dismiss").click();
  }
});

testBothBuilds("a refused wording says why", async ({ openPage }) => {
  const page = await openPage();
  await selectTab(page, "Wording");
  await page.fill("#wording", "Take it for $5.");
  await findButton(page, "Check").click();
  assert.match(await page.innerText(".candidate"), /fails the check.*\n[A-Z][a-z]* [^\n]+\.\n/s);
});

testBothBuilds(
  "a double click sends one message, although the first click has been answered",
  async ({ openPage }) => {
    const page = await openPage();
    await selectRadio(page, "Keywords");
    const messageCount = (await getTranscript(page)).length;
    await findButton(page, "Sure, go on.").hover();
    for (const clickCount of [1, 2]) {
      await page.mouse.down({ clickCount });
      await page.mouse.up({ clickCount });
      await waitUntilIdle(page);
    }
    assert.equal((await getTranscript(page)).length, messageCount + 2);
  },
);

testBothBuilds(
  "the skip link focuses the message box and keeps the messages in view",
  async ({ openPage }) => {
    for (const options of [PHONE, {}]) {
      const page = await openPage(options);
      await page.keyboard.press("Tab");
      await page.keyboard.press("Enter");
      assert.equal(await page.getAttribute(":focus", "id"), "message");
      for (const selector of ["#message", "#messages"]) {
        assert.ok(await isInViewport(page.locator(selector)), selector);
      }
    }
  },
);
