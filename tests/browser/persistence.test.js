// What is typed survives a reload, Back, and a change of role or goal type.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import {
  RETENTION_MODEL,
  createFragment,
  fillGoal,
  findButton,
  findField,
  getRequest,
  getTranscript,
  loadBundle,
  reloadPage,
  selectRadio,
  sendMessage,
  setPreference,
  setUpBuilds,
  submitGoal,
  waitUntilIdle,
} from "./page-support.js";

const SOFA_FRAGMENT = createFragment(JSON.parse(readFileSync("examples/sofa.json", "utf8")));

const testBothBuilds = setUpBuilds();

const getFormValues = (page) =>
  page.locator("#goal [name]").evaluateAll((inputs) => inputs.map((it) => it.value));
const waitForScene = (page, text) => page.locator("#scene", { hasText: text }).waitFor();

async function getSnapshot(page) {
  return {
    transcript: await getTranscript(page),
    request: await getRequest(page),
    form: await getFormValues(page),
    message: await page.inputValue("#message"),
  };
}

testBothBuilds(
  "a reload or Back keeps each conversation, the form and the unsent message",
  async ({ openPage }) => {
    const page = await openPage();
    await selectRadio(page, "Keywords");
    await sendMessage(page, "I slept badly.");
    const keywordsTranscript = await getTranscript(page);
    await selectRadio(page, "Bargain");
    await submitGoal(page, { Item: "lamp" });
    await sendMessage(page, "How about $190?");
    await setPreference(page, "Fairness", 60);
    await fillGoal(page, { Description: "Brass, not yet submitted" });
    await page.fill("#message", "half a thought");
    const expected = await getSnapshot(page);

    await reloadPage(page);
    assert.deepEqual(await getSnapshot(page), expected);
    await page.goto("about:blank");
    await page.goBack();
    await waitUntilIdle(page);
    assert.deepEqual(await getSnapshot(page), expected);
    await selectRadio(page, "Keywords");
    assert.deepEqual(await getTranscript(page), keywordsTranscript);
  },
);

testBothBuilds("a reload keeps what was said after a shared link", async ({ openPage }) => {
  const page = await openPage();
  const link = page.url() + SOFA_FRAGMENT;
  await page.goto("about:blank");
  await page.goto(link);
  await waitForScene(page, "sofa");
  await sendMessage(page, "I could do €400.");
  const expected = await getSnapshot(page);
  await reloadPage(page);
  assert.deepEqual(await getSnapshot(page), expected);
});

testBothBuilds(
  "Back and Forward switch between one's own conversation and a link's",
  async ({ openPage }) => {
    const page = await openPage();
    const link = page.url() + SOFA_FRAGMENT;
    await page.getByRole("link", { name: "Use it in your chatbot" }).click();
    await sendMessage(page, "How about $190?");
    const ownSnapshot = await getSnapshot(page);
    await page.goto(link);
    await waitForScene(page, "sofa");
    await sendMessage(page, "I could do €400.");
    const linkSnapshot = await getSnapshot(page);

    for (const [direction, item, expected] of [
      ["goBack", "road bike", ownSnapshot],
      ["goBack", "road bike", ownSnapshot],
      ["goForward", "road bike", ownSnapshot],
      ["goForward", "sofa", linkSnapshot],
    ]) {
      await page[direction]();
      await waitForScene(page, item);
      assert.deepEqual(await getSnapshot(page), expected);
    }
  },
);

testBothBuilds(
  "a task's conversation survives a reload, and goes on with its model",
  async ({ openPage, build }) => {
    const page = await openPage({ bundles: [RETENTION_MODEL] });
    await selectRadio(page, "Retention");
    await sendMessage(page, "I'd like to cancel, it's got too expensive.");
    const transcript = await getTranscript(page);
    await reloadPage(page);
    assert.deepEqual(await getTranscript(page), transcript);
    if (build === "static") {
      assert.match(await page.textContent("#missing-model"), /needs the model of the task “retention”/);
      await loadBundle(page, RETENTION_MODEL);
    }
    assert.equal(await page.textContent("#missing-model"), "");
    await sendMessage(page, "Please cancel my subscription.");
    assert.deepEqual((await getTranscript(page)).slice(0, -2), transcript);
  },
);

testBothBuilds("changing the role keeps the prices", async ({ openPage }) => {
  const page = await openPage();
  await fillGoal(page, { Target: "123", Limit: "234" });
  await findField(page, "It is the").selectOption("buyer");
  await submitGoal(page);
  const { role, target, limit } = (await getRequest(page)).goal;
  assert.deepEqual([role, target, limit], ["buyer", 123, 234]);
});

testBothBuilds("changing the goal type keeps each type's form, and so does Undo", async ({ openPage }) => {
  const page = await openPage();
  await fillGoal(page, { Item: "lamp", Limit: "150" });
  const bargainValues = await getFormValues(page);
  await selectRadio(page, "Keywords");
  await fillGoal(page, { Keywords: "tea, harbour" });
  await selectRadio(page, "Bargain");
  assert.deepEqual(await getFormValues(page), bargainValues);
  await findButton(page, "Undo").click();
  assert.equal(await findField(page, "Keywords").inputValue(), "tea, harbour");
});

testBothBuilds("the page warns when the conversation cannot be stored", async ({ openPage }) => {
  const page = await openPage();
  await page.evaluate(() => {
    Storage.prototype.setItem = () => {
      throw new DOMException("full", "QuotaExceededError");
    };
  });
  await sendMessage(page, "How about $190?");
  assert.match(await page.textContent("#notice:not(:empty)"), /a reload would lose it/);
  assert.equal(await page.textContent("#heard"), "counter $190");
});
