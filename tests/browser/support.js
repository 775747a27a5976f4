// What the browser tests share. Paths are from the repository's root.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";

import { chromium } from "playwright-core";
import sirv from "sirv";

export const binary = process.env.FORESPEAK ?? "target/debug/forespeak";
export const python = process.env.PYTHON ?? "target/tools/python/bin/python";

/**
 * Serves directories on loopback, each under its prefix: `{ "/models": "models", "": "dist" }`. The first matching
 * prefix wins. Every response has `headers`.
 */
export async function serveDirectories(directories = { "": "dist" }, headers = {}) {
  const routes = Object.entries(directories).map(([prefix, path]) => [prefix, sirv(path, { dev: true })]);
  const server = createServer((request, response) => {
    const [prefix, serve] = routes.find(([prefix]) => request.url.startsWith(`${prefix}/`)) ?? [];
    if (!serve) return response.writeHead(404).end();
    request.url = request.url.slice(prefix.length);
    serve(request, response.setHeaders(new Headers(headers)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    close: () => server.close().closeAllConnections(),
  };
}

/** Starts `forespeak serve` on loopback. Port 0 takes a free one. */
export async function startServer({ flags = [], port = 0, key } = {}) {
  const env = { ...process.env, FORESPEAK_API_KEY: key };
  const child = spawn(binary, ["serve", "--port", String(port), ...flags], { env });
  const exit = once(child, "exit");
  const lines = [];
  for await (const line of createInterface(child.stderr)) {
    lines.push(line);
    if (line.startsWith("Serving on ")) break;
  }
  const url = /^Serving on (\S+)/.exec(lines.at(-1))?.[1];
  if (!url) throw new Error(`forespeak serve did not start: ${lines.join("\n")}`);
  child.stderr.resume();
  return {
    url,
    port: Number(new URL(url).port),
    suspend: () => child.kill("SIGSTOP"),
    resume: () => child.kill("SIGCONT"),
    async close() {
      ["SIGTERM", "SIGCONT"].forEach((signal) => child.kill(signal));
      await exit;
    },
  };
}

/** Headless Chromium. With no GPU, `hasWebGpu` gives it a software adapter. */
export function launchChromium({ hasWebGpu = true } = {}) {
  const args = hasWebGpu ? ["--enable-unsafe-webgpu"] : [];
  return chromium.launch({ executablePath: process.env.CHROMIUM, args });
}

/** Returns a list that collects the page's uncaught errors, and the console lines that report one. */
export function collectErrors(page) {
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.message));
  // A shader that does not compile is only a warning.
  page.on("console", (line) => /error|invalid|panic|violates/i.test(line.text()) && errors.push(line.text()));
  return errors;
}
