import type { Answer, ParsedPrice, PlannedTurn, Request, Task } from "./requests.js";

export type * from "./requests.js";

/** Starts a planner with the built-in models, in a worker of its own. */
export function load(options?: LoadOptions): Promise<Planner>;

export interface LoadOptions {
  /** `auto` plans moves on the CPU, which is fastest for them, and drafts on a hardware GPU if there is one. */
  device?: "auto" | "gpu" | "cpu";
  /** Called when the planner has started afresh, with its bundles, after losing its device. */
  onRecovered?: (device: Device) => void;
}

export interface Device {
  /** Where moves are chosen. */
  moves: "gpu" | "cpu";
  /** Where a drafter or a reply model runs. */
  drafts: "gpu" | "cpu";
  /** Why, for a person. */
  reason: string;
}

export interface Planner {
  readonly device: Device;
  /** Answers a request. A bad one rejects with a `PlanError`. */
  plan(request: Request, options?: PlanOptions): Promise<Answer>;
  /** Parses a price as a message's prices are parsed. Text that is not exactly one price rejects with a `PlanError`. */
  parsePrice(text: string): Promise<ParsedPrice>;
  /** The goal types that it answers. */
  tasks(): Promise<Task[]>;
  /** Adds a bundle made by `forespeak train` or `export`: a task's model, a drafter or a reply model. */
  use(source: Source, options?: UseOptions): Promise<Used>;
  /** Adds the built-in drafter. The first use downloads 331 MB. */
  useDrafter(options?: UseOptions & { /** In place of the Hugging Face Hub. */ hub?: string }): Promise<Used>;
  /** The checks of `forespeak doctor`, on this device. */
  diagnose(): Promise<{ name: string; passed: boolean; detail: string }[]>;
  /** Ends the worker, and rejects the calls that are under way. */
  close(): void;
}

/** The URL of a bundle's folder, its files, or in Node its path. */
export type Source = string | URL | Iterable<File>;

export interface PlanOptions {
  signal?: AbortSignal;
  /** Called after each denoising pass of a draft. Each `text` has `░` for a token that is still masked. */
  onStep?: (plan: PlannedTurn[]) => void;
}

export interface UseOptions {
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

/** Of one file, the `index`th of `files`, counting from 0. `total` is null if its server does not say. */
export interface Progress {
  file: string;
  index: number;
  files: number;
  loaded: number;
  total: number | null;
}

export interface Used {
  /** The goal type that it serves, or `draft` or `reply`. */
  task: string;
  /** Its README.md, unchecked; empty if it has none. Show it as text. */
  card: string;
}

/** `field` names the part of a bad request that is at fault. */
export class PlanError extends Error {
  constructor(message: string, field?: string | null);
  field: string | null;
}
