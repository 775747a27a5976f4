/** Gets a bundle's files: downloaded with progress, checked, and kept by their checksums. */

/** @import { Progress } from "./index.js" */
/** @import { Platform } from "./protocol.js" */

/** @typedef {{ platform: Platform, signal: AbortSignal, onProgress: (progress: Progress) => void }} Job */

const MANIFEST = "manifest.json";
const CARD = "README.md";
/** Progress is reported at most this often, in milliseconds. */
const PACE = 50;

/**
 * The files that a bundle's manifest lists, with the manifest, and its card. The module checks them all again.
 * A fresh worker is given the `manifest` that the first one found, and so gets the very same files.
 * @param {{ source: string | Map<string, Blob>, manifest?: string }} call
 * @param {Job} job
 */
export async function gather({ source, manifest }, job) {
  /** @param {string} name */
  const read = async (name) => {
    const file =
      typeof source === "string" ? await (await get(new URL(name, source), job)).blob() : source.get(name);
    if (!file) throw new Error(`the bundle has no ${name}`);
    return file;
  };
  manifest ??= await (await read(MANIFEST)).text();
  const listed = listing(manifest);
  const files =
    typeof source === "string"
      ? await download(source, listed, job)
      : new Map([...source].filter(([name]) => Object.hasOwn(listed, name)));
  const card = await read(CARD).then(
    (file) => file.text(),
    () => "",
  );
  return { files: await contents(files.set(MANIFEST, new Blob([manifest]))), card, manifest };
}

/**
 * @param {string} manifest
 * @returns {Record<string, string>}
 */
function listing(manifest) {
  let files;
  try {
    files = JSON.parse(manifest).files;
  } catch (cause) {
    throw new Error(`${MANIFEST} is not JSON, so this is no bundle`, { cause });
  }
  // A checksum names a file of the store, and a name is added to a URL.
  const isSound = (/** @type {[string, unknown]} */ [name, checksum]) =>
    !/[/\\]|^\.*$/.test(name) && /^[0-9a-f]{64}$/.test(String(checksum));
  if (!files || !Object.entries(files).every(isSound)) {
    throw new Error(`${MANIFEST} does not list the bundle's own files with their SHA-256`);
  }
  return files;
}

/** @param {Map<string, Blob>} files */
export async function contents(files) {
  /** @type {Map<string, Uint8Array>} */
  const read = new Map();
  for (const [name, file] of files) read.set(name, new Uint8Array(await file.arrayBuffer()));
  return read;
}

/**
 * @param {URL} url
 * @param {Job} job
 */
export async function get(url, { platform, signal }) {
  const response = await platform.fetch(url, { signal, cache: "no-store" }).catch((cause) => {
    throw new Error(`cannot fetch ${url}: ${cause.message}`, { cause });
  });
  if (!response.ok) throw new Error(`cannot fetch ${url}: HTTP ${response.status}`);
  return response;
}

/**
 * @param {Blob} file
 * @param {string} checksum
 */
async function matches(file, checksum) {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", await file.arrayBuffer()));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("") === checksum;
}

/**
 * @param {string} folder
 * @param {Record<string, string>} listed
 * @param {Job} job
 */
export async function download(folder, listed, job) {
  if (!crypto.subtle) throw new Error("downloads can be checked only on a page from HTTPS or localhost");
  /** @type {Map<string, Blob>} */
  const files = new Map();
  const { store } = job.platform;
  for (const [index, [name, checksum]] of Object.entries(listed).entries()) {
    const url = new URL(encodeURIComponent(name), folder);
    /** @type {(loaded: number, total: number | null) => void} */
    const show = (loaded, total) =>
      job.onProgress({ file: name, index, files: Object.keys(listed).length, loaded, total });
    // A store that is full or forbidden costs only a later download.
    let file = await store.get(checksum).catch(() => undefined);
    if (!file || !(await matches(file, checksum))) {
      file = await receive(await get(url, job), show);
      if (!(await matches(file, checksum))) throw new Error(`${name} does not match its checksum`);
      if (url.protocol !== "file:") await store.put(checksum, file).catch(() => {});
    }
    show(file.size, file.size);
    files.set(name, file);
  }
  return files;
}

/**
 * @param {Response} response
 * @param {(loaded: number, total: number | null) => void} show
 */
function receive({ headers, body }, show) {
  const total = headers.has("content-encoding") ? null : Number(headers.get("content-length")) || null;
  let [loaded, shown] = [0, -Infinity];
  const counter = new TransformStream({
    transform(chunk, controller) {
      loaded += chunk.length;
      if (performance.now() - shown > PACE) {
        shown = performance.now();
        show(loaded, total);
      }
      controller.enqueue(chunk);
    },
  });
  return new Response(body?.pipeThrough(counter)).blob();
}
