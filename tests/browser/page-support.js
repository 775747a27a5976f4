// Drives the page as a user does, on the served build and on the static build.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { collectErrors, launchChromium, serveDirectories, startServer } from "./support.js";

export const MARKUP = '<img src=x onerror="alert(1)"><b>hi</b>';
export const TINY_DRAFTER = "tests/stored/drafter-1/int8";
export const RETENTION_MODEL = "models/retention";
export const PHONE = { viewport: { width: 375, height: 667 } };

const TIMEOUT_MS = Number(process.env.PAGE_TIMEOUT_MS ?? 120_000);

/** A blank page that is closed after the test. The test fails if the page has an uncaught error. */
export async function createPage(context, browser, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...options });
  const errors = collectErrors(page);
  context.after(async () => {
    await page.close();
    assert.deepEqual(errors, []);
  });
  page.setDefaultTimeout(TIMEOUT_MS);
  return page;
}

/** Opens the page at `url`, and waits for its first move. */
export async function visitPage(context, browser, url, options) {
  const page = await createPage(context, browser, options);
  await page.goto(url);
  await waitUntilIdle(page);
  return page;
}

/**
 * Starts both builds for a test file, and returns a function that registers one test on each.
 * The server has the tiny drafter and the retention model. The static page loads the `bundles` that a test lists.
 */
export function setUpBuilds({ key } = {}) {
  const sites = {};
  let browser;
  before(async () => {
    const flags = ["--device", "cpu", "--draft", "--drafter", TINY_DRAFTER, "--model", RETENTION_MODEL];
    sites.served = await startServer({ flags, key });
    sites.static = await serveDirectories({ "/models": "models", "": "dist" });
    browser = await launchChromium({ hasWebGpu: false });
  });
  after(async () => {
    await browser?.close();
    await Promise.all(Object.values(sites).map((site) => site.close()));
  });

  return function testBothBuilds(name, body) {
    for (const build of ["served", "static"]) {
      test(`${name} (${build})`, (context) => {
        async function openPage({ url = sites[build].url, bundles = [], ...options } = {}) {
          const page = await createPage(context, browser, options);
          await page.goto(url);
          if (key && build === "served") await enterKey(page, key);
          await waitUntilIdle(page);
          for (const bundle of build === "static" ? bundles : []) await loadBundle(page, bundle);
          return page;
        }
        return body({ openPage, build, context });
      });
    }
  };
}

export const waitUntilIdle = (page) => page.waitForSelector("body:has(#send:enabled):has(#stop[hidden])");
export const waitForAlert = (page, id) => page.textContent(`#${id}:not(:empty)`);
export const getTranscript = (page) => page.locator("#messages .text").allTextContents();
export const findButton = (page, name) => page.getByRole("button", { name, exact: true });
export const findField = (page, label) => page.locator("#goal").getByLabel(label, { exact: true });
export const selectTab = (page, name) => page.getByRole("tab", { name }).click();
export const parseAmount = (text) => Number(/\$(\d+)/.exec(text)[1]);

export function createFile(name, contents) {
  return { name, mimeType: "application/octet-stream", buffer: Buffer.from(contents) };
}

/** The fragment of a link that shares `request`. */
export function createFragment(request) {
  return `#conversation=${Buffer.from(JSON.stringify(request)).toString("base64url")}`;
}

/** Whether all of the element is inside the viewport, once any scrolling has ended. */
export function isInViewport(locator) {
  return locator.evaluate(async (element) => {
    for (let previousY; previousY !== scrollY;) {
      previousY = scrollY;
      for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
    }
    const { top, bottom, height } = element.getBoundingClientRect();
    return height > 0 && top > -1 && bottom < innerHeight + 1;
  });
}

export async function enterKey(page, key) {
  await page.getByLabel("Key", { exact: true }).fill(key);
  await findButton(page, "Connect").click();
}

export async function reloadPage(page) {
  await page.reload();
  await waitUntilIdle(page);
}

/** Returns the last message on the page, which is the reply. */
export async function sendMessage(page, text) {
  await page.fill("#message", text);
  await page.click("#send");
  await waitUntilIdle(page);
  return (await getTranscript(page)).at(-1);
}

export async function selectRadio(page, name) {
  await page.getByRole("radio", { name, exact: true }).click();
  await waitUntilIdle(page);
}

/** Returns the new move. */
export async function setPreference(page, objective, percent) {
  await page.getByRole("slider", { name: objective }).fill(String(percent));
  await waitUntilIdle(page);
  return page.textContent("#move");
}

/** Fills fields of the goal form, by label. */
export async function fillGoal(page, texts) {
  for (const [label, text] of Object.entries(texts)) await findField(page, label).fill(text);
}

export async function submitGoal(page, texts = {}) {
  await fillGoal(page, texts);
  await findButton(page, "Start with this goal").click();
  await page.waitForSelector("#goal:not([aria-busy=true])", { state: "attached" });
  await waitUntilIdle(page);
}

export async function pickFiles(page, label, files) {
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), findButton(page, label).click()]);
  await chooser.setFiles(files);
}

/** Loads a directory, or a list of files, in the static build. */
export async function loadBundle(page, files) {
  await page.click("#show-models");
  const bundleCount = await page.locator(".bundle").count();
  await pickFiles(page, typeof files === "string" ? "Choose a folder" : "Choose its files", files);
  await page.locator(".bundle").nth(bundleCount).waitFor();
  await page.waitForSelector("#models:not(:has(.progress))");
  await page.keyboard.press("Escape");
}

export async function writeDraft(page, label) {
  await findButton(page, label).click();
  await page.waitForSelector("#plan[aria-busy=false] [role=toolbar], #draft-error:not(:empty)");
  assert.equal(await page.textContent("#draft-error"), "");
}

/** The request that the page would save or share. */
export async function getRequest(page) {
  await findButton(page, "Save or share").click();
  const link = await page.inputValue("#link");
  await page.keyboard.press("Escape");
  return JSON.parse(Buffer.from(link.split("=")[1], "base64url"));
}
