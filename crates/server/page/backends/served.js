/** Plans natively, through the `forespeak serve` that the page came from, and tracks that server's status. */

import { ConnectionError } from "../logic/errors.js";

/** @import { Backend, Model, Planner, ServerStatus, Task } from "../types.js" */

/** @typedef {{ device: string, drafter?: string | null, models?: Model[] }} Health */

const HEALTH_TIMEOUT_MS = 5000;
const POLL_INTERVAL_MS = 5000;
const RECONNECT_INTERVAL_MS = 1000;
/** What a reverse proxy answers when the server behind it is down. */
const GATEWAY_STATUSES = [502, 503, 504];

export const STATUS_MESSAGES = {
  unreachable: "The server does not answer",
  timeout: "The server has stopped responding",
  unauthorized: "The server needs its key",
};

/**
 * An error of the same shape as the package's `PlanError`.
 * @param {{ message: string, field?: string | null }} body
 */
function createPlanError({ message, field = null }) {
  return Object.assign(new Error(field ? `${field}: ${message}` : message), { field });
}

/**
 * The server-sent events of a response, with their JSON parsed.
 * @param {Response} response
 */
async function* readEvents({ body }) {
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let buffer = "";
  for (let chunk; (chunk = (await reader?.read())?.value) !== undefined;) {
    const blocks = (buffer + chunk).split(/\r?\n\r?\n/);
    buffer = blocks.pop() ?? "";
    for (const block of blocks) {
      const [name, data] = [/^event: ?([^\r\n]*)/m, /^data: ?([^\r\n]*)/m].map((it) => it.exec(block)?.[1]);
      if (data) yield { name, data: JSON.parse(data) };
    }
  }
}

/**
 * It fires `status` when `status` changes, and `change` when it has connected or the server's models have changed.
 * @implements {Backend}
 */
export class ServedBackend extends EventTarget {
  /** @type {ServerStatus} */
  status = "connecting";
  /** @type {Task[]} */
  tasks = [];
  /** @type {Health | undefined} */
  #health;
  #key = "";
  #promptForKey;
  /** @type {Promise<boolean> | undefined} */
  #keyEntry;
  /** @type {Promise<void> | undefined} */
  #taskLoading;
  /** Aborts all requests when a health check times out. */
  #timeoutController = new AbortController();
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #pollTimer;

  /** @param {(wasRejected: boolean) => Promise<string | undefined>} promptForKey */
  constructor(promptForKey) {
    super();
    this.#promptForKey = promptForKey;
  }

  get server() {
    return { url: new URL(".", document.baseURI).href, hasKey: this.#key !== "" };
  }

  get models() {
    return this.#health?.models ?? [];
  }

  get hasDrafter() {
    return Boolean(this.#health?.drafter);
  }

  get deviceName() {
    return `the server (${this.#health?.device})`;
  }

  /** Resolves once the server has answered, however many attempts that takes. */
  async connect() {
    document.addEventListener("visibilitychange", () => document.hidden || this.#checkHealth());
    const connection = new Promise((resolve) => this.addEventListener("change", resolve, { once: true }));
    await this.#checkHealth();
    if (this.status === "unauthorized") this.enterKey();
    await connection;
  }

  /**
   * Prompts until the server accepts a key. Concurrent calls share one prompt.
   * @returns {Promise<boolean>} false if the prompt was dismissed
   */
  enterKey() {
    const promptUntilAccepted = async () => {
      for (let wasRejected = false; this.status === "unauthorized"; wasRejected = true) {
        const key = await this.#promptForKey(wasRejected);
        if (key === undefined) return false;
        this.#key = key;
        await this.#checkHealth();
      }
      return true;
    };
    return (this.#keyEntry ??= promptUntilAccepted().finally(() => (this.#keyEntry = undefined)));
  }

  /** @type {Planner["plan"]} */
  plan = (request, { signal, onStep } = {}) => {
    const options = { body: request, signal, canPrompt: true };
    if (!onStep) return this.#request("v1/plan", options);
    /** @param {Response} response */
    const readStream = async (response) => {
      for await (const { name, data } of readEvents(response)) {
        signal?.throwIfAborted();
        if (name === "step") onStep(data);
        if (name === "answer") return data;
        if (name === "error") throw createPlanError(data.error);
      }
      throw this.#reportFailure("unreachable");
    };
    return this.#request("v1/plan", { ...options, readStream });
  };

  /** @type {Planner["parsePrice"]} */
  parsePrice = (text) => this.#request("v1/price", { body: { text: text.toWellFormed() } });

  /** A plan may take any time, so a hung server is detected by the timeout of this cheap request. */
  async #checkHealth() {
    const timer = setTimeout(() => {
      this.#timeoutController.abort(this.#reportFailure("timeout"));
      this.#timeoutController = new AbortController();
    }, HEALTH_TIMEOUT_MS);
    try {
      /** @type {Health} */
      const health = await this.#request("health").finally(() => {
        clearTimeout(timer);
        this.#scheduleHealthCheck();
      });
      if (this.status === "connected" && JSON.stringify(health) === JSON.stringify(this.#health)) return;
      await (this.#taskLoading ??= this.#loadTasks(health).finally(() => (this.#taskLoading = undefined)));
    } catch (error) {
      if (!(error instanceof ConnectionError)) this.#setStatus("unreachable");
    }
  }

  #scheduleHealthCheck() {
    const isDown = this.status === "unreachable" || this.status === "timeout";
    clearTimeout(this.#pollTimer);
    this.#pollTimer = setTimeout(
      () => document.hidden || this.#checkHealth(),
      isDown ? RECONNECT_INTERVAL_MS : POLL_INTERVAL_MS,
    );
  }

  /** @param {Health} health */
  async #loadTasks(health) {
    this.tasks = (await this.#request("v1/tasks")).tasks;
    this.#health = health;
    this.#setStatus("connected");
    this.dispatchEvent(new Event("change"));
  }

  /** @param {ServerStatus} status */
  #setStatus(status) {
    if (status === this.status) return;
    this.status = status;
    this.#scheduleHealthCheck();
    this.dispatchEvent(new Event("status"));
  }

  /**
   * Sets the status, and returns the error to throw.
   * @param {keyof typeof STATUS_MESSAGES} status
   */
  #reportFailure(status) {
    this.#setStatus(status);
    return new ConnectionError(STATUS_MESSAGES[status]);
  }

  /**
   * Gets `route`, or posts `body` to it, and parses the response.
   * @param {string} route
   * @param {object} options
   * @param {unknown} [options.body]
   * @param {AbortSignal} [options.signal]
   * @param {boolean} [options.canPrompt] Whether HTTP 401 opens the key dialog.
   * @param {(response: Response) => Promise<unknown>} [options.readStream] Asks for server-sent events, and reads them.
   * @returns {Promise<any>}
   */
  async #request(route, options = {}) {
    const { body, canPrompt, readStream } = options;
    const key = this.#key;
    const signal = AbortSignal.any([
      this.#timeoutController.signal,
      ...(options.signal ? [options.signal] : []),
    ]);
    const headers = {
      accept: readStream ? "text/event-stream" : "application/json",
      ...(body !== undefined && { "content-type": "application/json" }),
      ...(key && { authorization: `Bearer ${key}` }),
    };
    try {
      const method = body === undefined ? "GET" : "POST";
      const response = await fetch(route, {
        method,
        headers,
        body: JSON.stringify(body),
        signal,
        cache: "no-store",
      });
      if (response.ok) return await (readStream ? readStream(response) : response.json());
      if (response.status !== 401) {
        const { error } = await response.json().catch(() => ({}));
        if (!error && GATEWAY_STATUSES.includes(response.status)) throw this.#reportFailure("unreachable");
        throw createPlanError(error ?? { message: `the server answered with HTTP ${response.status}` });
      }
    } catch (error) {
      signal.throwIfAborted();
      // `fetch` reports a network failure as a TypeError, and a body that is not JSON gives a SyntaxError.
      throw error instanceof TypeError || error instanceof SyntaxError
        ? this.#reportFailure("unreachable")
        : error;
    }
    if (key === this.#key) {
      const error = this.#reportFailure("unauthorized");
      if (!canPrompt || !(await this.enterKey())) throw error;
    }
    return this.#request(route, options);
  }
}
