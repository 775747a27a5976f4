/** The caller's side of the worker. */

/** @import { Device, LoadOptions, PlanOptions, Planner, Source, UseOptions } from "./index.js" */
/** @import { Call, Host, Line, Report } from "./protocol.js" */

export class PlanError extends Error {
  name = "PlanError";

  /**
   * @param {string} message
   * @param {string | null} field
   */
  constructor(message, field = null) {
    super(field ? `${field}: ${message}` : message);
    this.field = field;
  }
}

/** The worker has crashed or lost its GPU. Another might do the same work. */
class Loss extends Error {}

/** @typedef {{ signal?: AbortSignal, onNews?: (news: any) => void }} Following */

/** One worker, for as long as it lives. */
class Connection {
  /** @type {Map<number, Following & { resolve: (value: any) => void, reject: (error: unknown) => void }>} */
  #waiting = new Map();
  #calls = 0;
  /** @type {Line} */
  #line;
  /** @type {Error | undefined} */
  ending;

  /** @param {Host} host */
  constructor(host) {
    this.#line = host.spawn(
      (report) => this.#hear(report),
      (cause) => this.end(new Loss(`the planner's worker failed: ${cause}`)),
    );
  }

  /** @param {Report} report */
  #hear(report) {
    if ("lost" in report) return this.end(new Loss(report.lost));
    const caller = this.#waiting.get(report.id);
    if ("news" in report) caller?.onNews?.(report.news);
    else if ("error" in report) caller?.reject(new PlanError(report.error.message, report.error.field));
    else caller?.resolve(report.result);
  }

  /**
   * @param {Call} call
   * @param {Following} following
   */
  async ask(call, { signal, onNews } = {}) {
    signal?.throwIfAborted();
    if (this.ending) throw this.ending;
    const id = this.#calls++;
    /** @param {unknown} reason */
    const cancel = (reason) => {
      this.#line.send({ id });
      this.#waiting.get(id)?.reject(reason);
    };
    const abort = () => cancel(signal?.reason);
    /** @param {unknown} news */
    const tell = (news) => {
      try {
        onNews?.(news);
      } catch (error) {
        cancel(error);
      }
    };
    signal?.addEventListener("abort", abort);
    this.#line.hold?.(true);
    try {
      return await new Promise((resolve, reject) => {
        this.#waiting.set(id, { resolve, reject, onNews: tell });
        this.#line.send({ id, call });
      });
    } finally {
      signal?.removeEventListener("abort", abort);
      this.#waiting.delete(id);
      this.#line.hold?.(this.#waiting.size > 0);
    }
  }

  /** @param {Error} ending */
  end(ending) {
    this.ending ??= ending;
    this.#line.close();
    this.#waiting.forEach(({ reject }) => reject(this.ending));
  }
}

/**
 * @param {Host} host
 * @param {LoadOptions} options
 * @returns {Promise<Planner>}
 */
export async function connect(host, { device: choice = "auto", onRecovered } = {}) {
  if (!["auto", "gpu", "cpu"].includes(choice)) throw new PlanError("must be auto, gpu or cpu", "device");
  /** What a fresh worker has to be told again, by task. @type {Map<string, Call>} */
  const uses = new Map();
  let losses = 0;
  /** @type {Connection} */
  let connection;
  /** @type {Device} */
  let device;

  async function start() {
    connection = new Connection(host);
    try {
      device = await connection.ask({ method: "load", choice, losses });
      for (const use of uses.values()) await connection.ask(use);
    } catch (error) {
      connection.end(new Loss(`the planner did not start: ${error}`));
      throw error;
    }
    if (losses > 0) queueMicrotask(() => onRecovered?.(device));
  }
  let started = start();
  await started;

  async function live() {
    const seen = started;
    await seen.catch(() => {});
    if (connection.ending instanceof Loss && started === seen) {
      losses += 1;
      started = start();
    }
    await started;
    return connection;
  }

  /**
   * Planning keeps no state, so a call that a loss cut short can be made again.
   * @param {Call} call
   * @param {Following} [following]
   */
  async function ask(call, following) {
    try {
      return await (await live()).ask(call, following);
    } catch (error) {
      if (!(error instanceof Loss)) throw error;
      return (await live()).ask(call, following);
    }
  }

  /**
   * @param {Call} call
   * @param {UseOptions} options
   */
  async function use(call, { signal, onProgress } = {}) {
    const { manifest, ...used } = await ask(call, { signal, onNews: onProgress });
    uses.set(used.task, call.method === "use" ? { ...call, manifest } : call);
    return used;
  }

  return {
    get device() {
      return device;
    },
    plan: async (request, /** @type {PlanOptions} */ { signal, onStep } = {}) =>
      ask(
        { method: "plan", request: JSON.stringify(request, wellFormed) ?? "", isWatched: Boolean(onStep) },
        { signal, onNews: onStep },
      ),
    async parsePrice(text) {
      if (typeof text !== "string") throw new PlanError("must be a string", "text");
      return ask({ method: "parsePrice", text: text.toWellFormed() });
    },
    tasks: () => ask({ method: "tasks" }),
    diagnose: () => ask({ method: "diagnose" }),
    use: async (source, options) => use({ method: "use", source: locate(host, source) }, options),
    useDrafter: async ({ hub = "https://huggingface.co", ...options } = {}) =>
      use({ method: "useDrafter", hub: folder(host, hub) }, options),
    close() {
      connection.ending = undefined;
      connection.end(new PlanError("the planner is closed"));
    },
  };
}

/** A text that was cut in the middle of an emoji is not JSON to the module. @type {(key: string, value: unknown) => unknown} */
const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);

/**
 * @param {Host} host
 * @param {string | URL} place
 */
function folder(host, place) {
  const url = host.resolve(place);
  url.pathname = url.pathname.replace(/(\/manifest\.json|\/)?$/, "/");
  return url.href;
}

/**
 * A folder's files come with those of its subfolders, which are no part of the bundle.
 * @param {Host} host
 * @param {Source} source
 */
function locate(host, source) {
  if (typeof source === "string" || source instanceof URL) return folder(host, source);
  const own = [...source].filter((file) => (file.webkitRelativePath ?? "").split("/").length <= 2);
  return new Map(own.map((file) => [file.name, file]));
}
