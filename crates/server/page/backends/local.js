/** Plans in this browser, with the npm package that the static build puts beside the page. */

import { BUILT_IN_NAME } from "../logic/models.js";

/** @import { Backend, DeviceChoice, Model, Planner, Source, Task, Used, UseOptions } from "../types.js" */

/** @typedef {(planner: Planner, options: UseOptions) => Promise<Used>} Loader */

/** The kind of model of each bundle task that is not a task file's. @type {Map<string, Model["kind"]>} */
const MODEL_KINDS = new Map([
  ["negotiate", "planner"],
  ["draft", "drafter"],
  ["reply", "replier"],
]);

/**
 * The name of a bundle's directory, and its URL if it has one. Files that were picked singly have neither.
 * @param {Source} source
 * @returns {Partial<Model>}
 */
function identifySource(source) {
  if (typeof source !== "string" && !(source instanceof URL)) {
    return { name: [...source][0]?.webkitRelativePath.split("/")[0] };
  }
  const url = URL.parse(source, document.baseURI);
  if (!url) throw new Error("that is not a valid address");
  return {
    name: url.pathname
      .replace(/(\/manifest\.json|\/)$/, "")
      .split("/")
      .at(-1),
    url: url.href,
  };
}

/**
 * Besides `change`, it fires `recovered` after a lost device.
 * @implements {Backend}
 */
export class LocalBackend extends EventTarget {
  /** @type {Task[]} */
  tasks = [];
  /** @type {DeviceChoice} */
  choice = "auto";
  /** By task, each with the way to load it again on another device. @type {Map<string, Used & { load: Loader, model: Model }>} */
  bundles = new Map();
  /** @type {Planner | undefined} */
  #planner;

  get #started() {
    if (!this.#planner) throw new Error("the planner has not started");
    return this.#planner;
  }

  get hasDrafter() {
    return this.bundles.has("draft");
  }

  /** @returns {Model[]} */
  get models() {
    const models = Array.from(this.bundles.values(), ({ model }) => model);
    return this.bundles.has("negotiate") ? models : [{ kind: "planner", name: BUILT_IN_NAME }, ...models];
  }

  get deviceName() {
    const { moves, drafts } = this.#started.device;
    if (moves === "gpu") return "WebGPU";
    return drafts === "gpu" ? "the CPU and WebGPU" : "the CPU";
  }

  get reason() {
    return this.#started.device.reason;
  }

  /** @type {Planner["plan"]} */
  plan = (request, options) => this.#started.plan(request, options);

  /** @type {Planner["parsePrice"]} */
  parsePrice = (text) => this.#started.parsePrice(text);

  /**
   * Starts on a device, with the bundles loaded so far. After a failure the old planner goes on.
   * @param {DeviceChoice} choice
   * @param {UseOptions} options
   */
  async runOn(choice, options = {}) {
    /** @type {typeof import("../../../../web/package/index.js")} */
    const { load } = await import(new URL("forespeak/browser.js", document.baseURI).href);
    const onRecovered = () => this.#tell("change", "recovered");
    const planner = await load({ device: choice, onRecovered });
    try {
      for (const bundle of this.bundles.values()) await bundle.load(planner, options);
      this.tasks = await planner.tasks();
      options.signal?.throwIfAborted();
    } catch (error) {
      planner.close();
      throw error;
    }
    this.#planner?.close();
    [this.#planner, this.choice] = [planner, choice];
    this.#tell("change");
  }

  /**
   * @param {Source} source
   * @param {UseOptions} options
   */
  use(source, options) {
    return this.#add((planner, options) => planner.use(source, options), identifySource(source), options);
  }

  /** @param {UseOptions} options */
  useDrafter(options) {
    return this.#add((planner, options) => planner.useDrafter(options), { name: BUILT_IN_NAME }, options);
  }

  /**
   * @param {Loader} load
   * @param {Partial<Model>} identity
   * @param {UseOptions} options
   * @returns {Promise<Used>}
   */
  async #add(load, identity, options) {
    const planner = this.#started;
    const used = await load(planner, options).catch((error) => {
      if (planner === this.#planner) throw error;
    });
    // The device was switched meanwhile.
    if (!used || planner !== this.#planner) return this.#add(load, identity, options);
    const kind = MODEL_KINDS.get(used.task) ?? "task";
    const model = { kind, name: identity.name || used.task, goal_type: used.task, url: identity.url };
    this.bundles.set(used.task, { ...used, load, model });
    this.tasks = await this.#started.tasks();
    this.#tell("change");
    return used;
  }

  /** @param {string[]} events */
  #tell(...events) {
    events.forEach((name) => this.dispatchEvent(new Event(name)));
  }
}
