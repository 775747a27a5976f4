// Runs the page's snippets, which must give the page's reply. The server has a key and a random port.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cpSync, mkdirSync, mkdtempDisposableSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";

import {
  MARKUP,
  RETENTION_MODEL,
  getTranscript,
  selectRadio,
  selectTab,
  sendMessage,
  setPreference,
  setUpBuilds,
  submitGoal,
} from "./page-support.js";
import { python, startServer } from "./support.js";

const KEY = "key-for-the-snippet-tests";
const DEFAULT_URL = "http://127.0.0.1:8470";
/** Text that would break a shell command or a literal if it were not escaped. */
const SPECIAL_TEXT = `${MARKUP} 'a' "b" \`c\` $(echo d) $HOME \\ 🚲`;

const testBothBuilds = setUpBuilds({ key: KEY });

const getSteps = (page, name) => page.locator(`#${name}-panel pre`).allTextContents();
const resolveBundlePaths = (code) =>
  code.replaceAll(/path\/to\/(models\/)?retention/g, resolve(RETENTION_MODEL));

/** Follows each tab's steps as a user would, and returns the reply that each program prints. */
async function runSnippets(page, context) {
  using project = mkdtempDisposableSync(join(tmpdir(), "forespeak-"));
  mkdirSync(join(project.path, "node_modules"));
  symlinkSync(resolve("node_modules/openai"), join(project.path, "node_modules/openai"));
  cpSync("dist/forespeak", join(project.path, "node_modules/forespeak"), { recursive: true });

  // The static page's steps start a server. It gets a free port here, as the default may be taken.
  const serveCommand = /^forespeak serve(.*)$/m.exec((await getSteps(page, "http"))[0]);
  const server =
    serveCommand && (await startServer({ flags: resolveBundlePaths(serveCommand[1]).split(" ").slice(1) }));
  context.after(() => server?.close());

  async function runProgram(name, interpreter, fileName) {
    const serverUrl = server?.url ?? new URL(page.url()).origin;
    const snippet = resolveBundlePaths((await getSteps(page, name)).at(-1));
    const code = server ? snippet.replaceAll(DEFAULT_URL, serverUrl) : snippet;
    assert.ok(!code.includes(KEY), `the ${name} snippet contains the key`);
    assert.ok(
      name === "package" || code.includes(serverUrl),
      `the ${name} snippet does not call ${serverUrl}`,
    );
    writeFileSync(join(project.path, fileName), code);
    const env = { ...process.env, FORESPEAK_API_KEY: KEY, PYTHONUTF8: "1" };
    return (await promisify(execFile)(interpreter, [join(project.path, fileName)], { env })).stdout.trim();
  }
  return {
    http: JSON.parse(await runProgram("http", "sh", "bot.sh")).reply,
    proxy: await runProgram("proxy", process.execPath, "proxy.mjs"),
    python: await runProgram("python", python, "bot.py"),
    package: await runProgram("package", process.execPath, "package.mjs"),
  };
}

async function assertSnippetsGiveReply(page, context) {
  const reply = (await getTranscript(page)).at(-1);
  assert.deepEqual(await runSnippets(page, context), {
    http: reply,
    proxy: reply,
    python: reply,
    package: reply,
  });
}

testBothBuilds(
  "each snippet gives the page's move, with its conversation and planner",
  async ({ openPage, context }) => {
    const page = await openPage();
    await submitGoal(page, { Item: SPECIAL_TEXT });
    await sendMessage(page, `${SPECIAL_TEXT} I could pay $180.`);
    const policyMove = await setPreference(page, "Deal", 100);
    await selectTab(page, "Search");
    await selectRadio(page, "Search");
    assert.notEqual(await page.textContent("#move"), policyMove);
    await assertSnippetsGiveReply(page, context);
  },
);

testBothBuilds("each snippet gives the page's move for a task's bundle", async ({ openPage, context }) => {
  const page = await openPage({ bundles: [RETENTION_MODEL] });
  await selectRadio(page, "Retention");
  await sendMessage(page, "I'd like to cancel, it's got too expensive.");
  await assertSnippetsGiveReply(page, context);
});
