/** Keeps what was typed in the tab's `sessionStorage`, with one record for each history entry. */

/** @import { Turn } from "./types.js" */

/**
 * @typedef {object} PageState
 * @property {string} goalType The type of the conversation on screen.
 * @property {Map<string, Turn>} turns The latest turn of each goal type.
 * @property {Map<string, [path: string, text: string][]>} formEdits Unsubmitted edits, by the JSON of their goal.
 * @property {string} message Text that has not been sent, or has not been answered yet.
 * @property {string} wording The text of the wording box.
 */

/** Change the version when `PageState` or `Turn` changes incompatibly. */
const KEY_PREFIX = "forespeak-page-1:";
const LATEST_ENTRY_KEY = `${KEY_PREFIX}latest`;
const WRITE_DELAY_MS = 300;

const createEntryId = () => Math.random().toString(36).slice(2);

/** @returns {PageState} */
const createEmptyState = () => ({
  goalType: "",
  turns: new Map(),
  formEdits: new Map(),
  message: "",
  wording: "",
});

/**
 * The state of `entryId`, or else the tab's latest. It is empty if storage is forbidden or the record is damaged.
 * @param {string} entryId
 * @returns {PageState}
 */
function readState(entryId) {
  try {
    const json =
      sessionStorage.getItem(KEY_PREFIX + entryId) ??
      sessionStorage.getItem(KEY_PREFIX + sessionStorage.getItem(LATEST_ENTRY_KEY));
    const record = JSON.parse(json ?? "{}");
    return {
      ...createEmptyState(),
      ...record,
      turns: new Map(record.turns),
      formEdits: new Map(record.formEdits),
    };
  } catch {
    return createEmptyState();
  }
}

/**
 * Deletes the records of other history entries, one at a time, while the quota is exceeded.
 * @param {string} entryId
 * @param {PageState} state
 */
function writeState(entryId, state) {
  const key = KEY_PREFIX + entryId;
  const json = JSON.stringify({ ...state, turns: [...state.turns], formEdits: [...state.formEdits] });
  const evictableKeys = Object.keys(sessionStorage).filter((it) => it.startsWith(KEY_PREFIX) && it !== key);
  for (;;) {
    try {
      sessionStorage.setItem(key, json);
      return sessionStorage.setItem(LATEST_ENTRY_KEY, entryId);
    } catch (error) {
      const evictedKey = evictableKeys.pop();
      if (!evictedKey) throw error;
      sessionStorage.removeItem(evictedKey);
    }
  }
}

/** It fires `load` when `state` is replaced by another entry's, and `error` when writes start to fail. */
export class PageStore extends EventTarget {
  /** @type {string} */
  #entryId = history.state?.entryId ?? createEntryId();
  state = readState(this.#entryId);
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #writeTimer;
  #hasWriteFailed = false;

  constructor() {
    super();
    this.#markEntry();
    addEventListener("pagehide", () => this.#write());
    // A phone may discard a hidden tab without `pagehide`.
    document.addEventListener("visibilitychange", () => document.hidden && this.#write());
  }

  /**
   * Applies `changes`, and schedules a write. Call it with none after mutating a part of `state`.
   * @param {Partial<PageState>} changes
   */
  update(changes = {}) {
    Object.assign(this.state, changes);
    this.#writeTimer ??= setTimeout(() => this.#write(), WRITE_DELAY_MS);
  }

  /** Gives the current history entry its own copy of the state, so that Back returns to the original. */
  forkEntry() {
    this.#write();
    this.#entryId = createEntryId();
    this.#markEntry();
  }

  /** Loads the state of the current history entry. A new entry, as an anchor makes, shares the present state. */
  loadEntry() {
    const entryId = history.state?.entryId;
    if (!entryId || entryId === this.#entryId) return this.#markEntry();
    this.#write();
    this.#entryId = entryId;
    this.state = readState(entryId);
    this.dispatchEvent(new Event("load"));
  }

  #markEntry() {
    history.replaceState({ entryId: this.#entryId }, "");
  }

  #write() {
    clearTimeout(this.#writeTimer);
    this.#writeTimer = undefined;
    try {
      writeState(this.#entryId, this.state);
      this.#hasWriteFailed = false;
    } catch {
      if (!this.#hasWriteFailed) this.dispatchEvent(new Event("error"));
      this.#hasWriteFailed = true;
    }
  }
}
