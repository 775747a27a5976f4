// The page when its server is down, hung or locked. The static build needs a server only while it loads.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import {
  PHONE,
  RETENTION_MODEL,
  createPage,
  enterKey,
  findButton,
  getTranscript,
  isInViewport,
  reloadPage,
  sendMessage,
  visitPage,
  waitForAlert,
  waitUntilIdle,
} from "./page-support.js";
import { launchChromium, serveDirectories, startServer } from "./support.js";

const KEY = "key-for-the-connection-tests";

let browser;
before(async () => (browser = await launchChromium({ hasWebGpu: false })));
after(() => browser?.close());

async function startTestServer(context, options) {
  const server = await startServer(options);
  context.after(() => server.close());
  return server;
}

/** A page whose timers a test can advance. */
async function createPageWithClock(context) {
  const page = await createPage(context, browser, PHONE);
  await page.clock.install();
  return page;
}

const waitForStatus = (page, text) => page.locator("#device", { hasText: text }).waitFor();

test("the server's status and its errors clear when it is back, with its new models", async (context) => {
  const server = await startTestServer(context);
  const page = await visitPage(context, browser, server.url);
  await server.close();
  await sendMessage(page, "How about $190?");
  await page.getByRole("slider", { name: "Deal" }).fill("100");
  for (const id of ["message-error", "move-error"])
    assert.match(await waitForAlert(page, id), /server does not answer/);
  assert.equal(await page.textContent("#device"), "The server does not answer");

  await startTestServer(context, { port: server.port, flags: ["--model", RETENTION_MODEL] });
  await waitForStatus(page, "Running on the server");
  assert.deepEqual(
    await page.locator("[role=alert]:not(:empty), .status-bar p:not(:empty)").allTextContents(),
    [],
  );
  assert.ok(await page.getByRole("radio", { name: "Retention" }).isVisible());
  await page.click("#send");
  await waitUntilIdle(page);
  assert.equal(await page.textContent("#heard"), "counter $190");
});

test("a hung server gets a message, and the unsent text is returned", async (context) => {
  const server = await startTestServer(context);
  const page = await createPageWithClock(context);
  await page.goto(server.url);
  await waitUntilIdle(page);
  server.suspend();
  await page.fill("#message", "How about $190?");
  await page.click("#send");
  await page.clock.runFor(11_000);
  assert.equal(await waitForAlert(page, "message-error"), "The server has stopped responding.");
  assert.ok(await isInViewport(page.locator("#connection-status")));
  assert.equal(await page.inputValue("#message"), "How about $190?");

  server.resume();
  await waitForStatus(page, "Running on the server");
  assert.equal(await page.textContent("#message-error"), "");
});

test("a plan that hangs on a healthy server gets a message, and its text survives a stop or a reload", async (context) => {
  const server = await startTestServer(context);
  const page = await createPageWithClock(context);
  await page.goto(server.url);
  await waitUntilIdle(page);
  const transcript = await getTranscript(page);
  await page.route("**/v1/plan", () => {});
  await page.fill("#message", "How about $190?");
  await page.click("#send");
  await page.clock.fastForward(9000);
  assert.match(await waitForAlert(page, "slow-status"), /taking a long time/);
  await findButton(page, "Stop waiting").click();
  await waitUntilIdle(page);
  assert.equal(await page.textContent("#slow-status"), "");

  await page.click("#send");
  await reloadPage(page);
  assert.deepEqual(
    [await getTranscript(page), await page.inputValue("#message")],
    [transcript, "How about $190?"],
  );
});

test("the static page says when its download hangs, and starts when it resumes", async (context) => {
  const site = await serveDirectories();
  context.after(site.close);
  const page = await createPageWithClock(context);
  const { promise: stalledRoute, resolve } = Promise.withResolvers();
  await page.route("**/forespeak/browser.js", resolve);
  await page.goto(site.url, { waitUntil: "commit" });
  const route = await stalledRoute;
  await page.clock.fastForward(9000);
  assert.match(await waitForAlert(page, "slow-status"), /taking a long time to load/);
  await route.continue();
  await waitUntilIdle(page);
  assert.equal(await page.textContent("#slow-status"), "");
});

test("the key dialog can be opened again, at the start and after the key has changed", async (context) => {
  const server = await startTestServer(context, { key: KEY });
  const page = await createPage(context, browser);
  await page.goto(server.url);
  await findButton(page, "Close").click();
  await findButton(page, "Enter the key").click();
  await enterKey(page, "wrong");
  assert.equal(await waitForAlert(page, "key-error"), "The server refused that key.");
  await enterKey(page, KEY);
  await waitUntilIdle(page);
  assert.ok(await findButton(page, "Enter the key").isHidden());
  assert.ok(!(await page.evaluate(() => JSON.stringify([sessionStorage, localStorage]))).includes(KEY));

  await server.close();
  await startTestServer(context, { port: server.port, key: `new-${KEY}` });
  await page.fill("#message", "How about $190?");
  await page.click("#send");
  await findButton(page, "Close").click();
  assert.equal(await waitForAlert(page, "message-error"), "The server needs its key.");
  await findButton(page, "Enter the key").click();
  await enterKey(page, `new-${KEY}`);
  await waitForStatus(page, "Running on the server");
  assert.equal(await page.textContent("#message-error"), "");
  await page.click("#send");
  await waitUntilIdle(page);
  assert.equal(await page.textContent("#heard"), "counter $190");
});
