/** The built-in drafter: an adapter that comes with the package, and its backbone from the hub. */

import { contents, download, get } from "./bundles.js";

const BACKBONE = "distilbert/distilroberta-base/resolve/fb53ab8802853c8e4fbdbcd0529f21fc6f459b2b/";
const CHECKSUMS = {
  "config.json": "c89c71e1352d0d95f0cc3da0b4d1d22b64c2be0bbdaa36cd9be451d6c781b4fa",
  "tokenizer.json": "847bbeab6174d66a88898f729d52fa8d355fafe1bea101cf960dd404581df70e",
  "model.safetensors": "2b11ca9cf3d2cbb44cc1a93ad96aedc2894231ae6e33e2d2268c3d7b1ff97663",
};
// Each is spelt out, so that a bundler takes it along.
const ADAPTER = {
  "manifest.json": new URL("./drafter/manifest.json", import.meta.url),
  "adapter_config.json": new URL("./drafter/adapter_config.json", import.meta.url),
  "adapter_model.safetensors": new URL("./drafter/adapter_model.safetensors", import.meta.url),
  "vocabulary.json": new URL("./drafter/vocabulary.json", import.meta.url),
  "README.md": new URL("./drafter/README.md", import.meta.url),
};

/**
 * @param {string} hub
 * @param {import("./bundles.js").Job} job
 */
export async function gatherDrafter(hub, job) {
  /** @type {Map<string, Blob>} */
  const adapter = new Map();
  for (const [name, url] of Object.entries(ADAPTER)) adapter.set(name, await (await get(url, job)).blob());
  const backbone = await download(new URL(BACKBONE, hub).href, CHECKSUMS, job);
  const card = await adapter.get("README.md")?.text();
  return { adapter: await contents(adapter), backbone: await contents(backbone), card };
}
