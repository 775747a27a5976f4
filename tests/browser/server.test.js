// `forespeak serve` as JavaScript meets it: its page in headless Chromium, and the official OpenAI client.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";

import OpenAI from "openai";

import { launchChromium, python, startServer } from "./support.js";

async function getServerUrl(context, ...flags) {
  const server = await startServer({ flags });
  context.after(() => server.close());
  return server.url;
}

test("the binary alone serves a page that bargains, and the examples run", async (context) => {
  const url = await getServerUrl(context);
  for (const [program, example] of [
    ["node", "examples/openai_client.js"],
    [python, "examples/openai_client.py"],
  ]) {
    assert.match(execFileSync(program, [example, `${url}/v1`], { encoding: "utf8" }), /\$1\d\d/);
  }

  const browser = await launchChromium();
  context.after(() => browser.close());
  const page = await browser.newPage();
  await page.goto(url);
  await page.waitForSelector("#send:enabled");
  assert.match(await page.textContent("#device"), /server/);
  const replies = page.locator("#messages .assistant .text");
  const earlier = await replies.count();
  await page.fill("#message", "<b>I could pay $190.</b>");
  await page.click("#send");
  assert.match(await replies.nth(earlier).textContent(), /\$\d+/);
  assert.equal(await page.locator("#messages .user .text").last().textContent(), "<b>I could pay $190.</b>");
});

test("the official client streams text and tool calls, and gets typed errors", async (context) => {
  const tool_calls = [{ id: "1", type: "function", function: { name: "stock", arguments: "{}" } }];
  const messages = [{ content: "The price is $120." }, { content: null, tool_calls }];
  const llm = createServer((_, response) =>
    response.end(JSON.stringify({ choices: [{ message: messages.shift() }], usage: { total_tokens: 9 } })),
  );
  await once(llm.listen(0, "127.0.0.1"), "listening");
  context.after(() => llm.close());
  const url = await getServerUrl(context, "--llm", `http://127.0.0.1:${llm.address().port}`);
  const { completions } = new OpenAI({ baseURL: `${url}/v1`, apiKey: "unused" }).chat;
  const body = {
    model: "bot",
    messages: [{ role: "user", content: "What is your price?" }],
    forespeak: { goal: { type: "negotiate", role: "seller", item: "desk", list_price: 120, limit: 120 } },
  };

  const worded = await completions
    .stream({ ...body, stream_options: { include_usage: true } })
    .finalChatCompletion();
  assert.deepEqual([worded.choices[0].message.content, worded.usage.total_tokens], ["The price is $120.", 9]);
  assert.deepEqual((await completions.stream(body).finalMessage()).tool_calls, tool_calls);
  await assert.rejects(completions.create({ ...body, forespeak: undefined }), {
    status: 400,
    param: "forespeak",
  });
});
