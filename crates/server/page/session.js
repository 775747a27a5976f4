/** The conversation, and the planner's latest move in it. */

import { ConnectionError } from "./logic/errors.js";
import { labelled } from "./logic/messages.js";
import { MOVE_ONLY, describeMissingModel } from "./logic/models.js";
import { shares } from "./logic/preferences.js";

/** @import { Answer, Asked, Backend, Draft, Outcome, PlanOptions, Request, Turn } from "./types.js" */

/** A plan younger than this may finish although a newer one waits, so that a dragged slider shows results. */
const ABORT_GRACE_MS = 250;

/**
 * The fields that `turn` inherits from `previous`, which answered the same messages.
 * @param {Turn} previous
 * @param {Turn} turn
 * @returns {Pick<Turn, "draft" | "withdrawnTurn">}
 */
function getInheritedFields({ request, answer, outcome, draft, withdrawnTurn }, turn) {
  if (turn.outcome.status === "reached") return { draft };
  return {
    draft,
    withdrawnTurn: outcome.status === "reached" ? { request, answer, outcome } : withdrawnTurn,
  };
}

/**
 * It fires `turn` for each new move, `draft` when the turn's draft changes, and `busy` when planning starts or
 * ends. A rejected request changes nothing.
 */
export class Session extends EventTarget {
  /** @type {Turn | undefined} */
  turn;
  /** The newest request, until it is answered. @type {Request | undefined} */
  #pendingRequest;
  /** @type {Turn[]} */
  #undoStack = [];
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();
  #activePlan = { controller: new AbortController(), startTime: 0 };
  #queryController = new AbortController();

  /** @param {Backend} backend */
  constructor(backend) {
    super();
    this.backend = backend;
  }

  get isBusy() {
    return this.#pendingRequest !== undefined;
  }

  get canUndo() {
    return this.#undoStack.length > 0;
  }

  /** @param {(turn: Turn) => void} listener */
  onTurn(listener) {
    this.addEventListener("turn", () => this.turn && listener(this.turn));
  }

  /**
   * Replaces the conversation.
   * @param {Request} request
   * @returns {Promise<boolean>} false if it was stopped or superseded
   */
  start(request) {
    return this.#enqueue({ ...request, messages: request.messages ?? [] });
  }

  /**
   * Shows an earlier turn as it was, without planning it again.
   * @param {Turn} turn
   */
  restore(turn) {
    this.stop();
    this.#pushTurn(turn);
  }

  /** @param {string} content */
  async say(content) {
    if (!this.turn) return false;
    const { request, answer } = this.turn;
    const messages = [
      ...request.messages,
      labelled(answer),
      { role: /** @type {const} */ ("user"), content },
    ];
    return this.#enqueue({ ...request, messages });
  }

  /**
   * Plans the latest move again.
   * @param {Partial<Request>} changes
   */
  async revise(changes) {
    const request = this.#pendingRequest ?? this.turn?.request;
    return request ? this.#enqueue({ ...request, ...changes }) : false;
  }

  /** @param {Draft} draft */
  setDraft(draft) {
    if (this.turn) this.turn.draft = draft;
    this.dispatchEvent(new Event("draft"));
  }

  undo() {
    this.stop();
    this.#setTurn(this.#undoStack.pop() ?? this.turn);
  }

  stop() {
    this.#abortQueries();
    this.#activePlan.controller.abort();
    this.#setPendingRequest(undefined);
  }

  /**
   * Asks more about the latest move, leaving the conversation as it is. A new move cancels it.
   * @param {Partial<Request>} extras
   * @param {PlanOptions} options
   */
  async queryTurn(extras, { signal, onStep } = {}) {
    while (this.isBusy) await this.#queue;
    if (!this.turn) throw new Error("there is no move yet");
    const anySignal = AbortSignal.any([this.#queryController.signal, ...(signal ? [signal] : [])]);
    return this.plan({ ...this.turn.request, ...extras }, { signal: anySignal, onStep });
  }

  /**
   * Plans any request, leaving the conversation as it is.
   * @param {Request} request
   * @param {PlanOptions} options
   */
  async plan(request, options) {
    const missingModel = describeMissingModel(request, this.backend);
    if (missingModel) throw new Error(`this conversation ${missingModel}`);
    return this.backend.plan(request, options);
  }

  /** @param {Request} request */
  async #enqueue(request) {
    this.#abortQueries();
    if (performance.now() - this.#activePlan.startTime > ABORT_GRACE_MS) this.#activePlan.controller.abort();
    this.#setPendingRequest(request);
    const completion = this.#queue.then(() => this.#planTurn(request));
    this.#queue = completion.catch(() => {});
    await completion;
    while (this.isBusy) await this.#queue;
    return this.turn?.request.messages === request.messages;
  }

  /** @param {Request} request */
  async #planTurn(request) {
    if (request !== this.#pendingRequest) return;
    this.#activePlan = { controller: new AbortController(), startTime: performance.now() };
    const { signal } = this.#activePlan.controller;
    try {
      const answer = await this.plan({ ...request, explain: true }, { signal });
      const outcome = await this.#fetchOutcome(request, answer, signal);
      signal.throwIfAborted();
      const defaults = this.backend.tasks.find(({ name }) => name === request.goal.type)?.preferences ?? {};
      const preferences = shares(request.preferences ?? {}, defaults);
      const turn = { request: /** @type {Asked} */ ({ ...request, preferences }), answer, outcome };
      const previous = this.turn;
      const isRevision = previous && previous.request.messages === request.messages;
      this.#pushTurn(isRevision ? { ...turn, ...getInheritedFields(previous, turn) } : turn);
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      if (request === this.#pendingRequest) this.#setPendingRequest(undefined);
    }
  }

  /**
   * An answer's `status` is the one before its move, so the planner is asked again with the reply appended.
   * @param {Request} request
   * @param {Answer} answer
   * @param {AbortSignal} signal
   * @returns {Promise<Outcome>}
   */
  async #fetchOutcome({ goal, messages = [] }, answer, signal) {
    const nextRequest = { goal, messages: [...messages, labelled(answer)], ...MOVE_ONLY };
    /** @param {unknown} error */
    const fallBack = (error) => {
      // The reply may exceed a limit on the request. The move is still valid then.
      if (error instanceof ConnectionError) throw error;
      return answer;
    };
    const { status, deal, reason } =
      answer.status === "open" ? await this.plan(nextRequest, { signal }).catch(fallBack) : answer;
    return { status, deal, reason };
  }

  #abortQueries() {
    this.#queryController.abort();
    this.#queryController = new AbortController();
  }

  /** @param {Request | undefined} request */
  #setPendingRequest(request) {
    this.#pendingRequest = request;
    this.dispatchEvent(new Event("busy"));
  }

  /**
   * Shows `turn`. The current one becomes an undo step, unless it answered the same messages.
   * @param {Turn} turn
   */
  #pushTurn(turn) {
    if (this.turn && this.turn.request.messages !== turn.request.messages) this.#undoStack.push(this.turn);
    this.#setTurn(turn);
  }

  /** @param {Turn | undefined} turn */
  #setTurn(turn) {
    this.turn = turn;
    this.dispatchEvent(new Event("turn"));
  }
}
