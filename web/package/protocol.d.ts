/** What passes between a planner and its worker, and what each needs of the platform. */

export type Call =
  | { method: "load"; choice: "auto" | "gpu" | "cpu"; losses: number }
  | { method: "plan"; request: string; isWatched: boolean }
  | { method: "use"; source: string | Map<string, Blob>; manifest?: string }
  | { method: "useDrafter"; hub: string }
  | { method: "parsePrice"; text: string }
  | { method: "tasks" }
  | { method: "diagnose" };

/** With no `call`, it cancels the one of that `id`. */
export interface Order {
  id: number;
  call?: Call;
}

export type Report =
  | { id: number; result: unknown }
  | { id: number; news: unknown }
  | { id: number; error: { message: string; field?: string | null } }
  | { lost: string };

export interface Line {
  send(order: Order): void;
  /** Whether the worker should keep the process alive. */
  hold?(isBusy: boolean): void;
  close(): void;
}

export interface Host {
  spawn(hear: (report: Report) => void, fail: (cause: string) => void): Line;
  resolve(place: string | URL): URL;
}

/** Downloads, by checksum. */
export interface Store {
  get(checksum: string): Promise<Blob | undefined>;
  put(checksum: string, file: Blob): Promise<void>;
}

export interface Platform {
  report(report: Report): void;
  fetch(url: URL, options: { signal?: AbortSignal; cache?: RequestCache }): Promise<Response>;
  store: Store;
  /** Resolves once the messages that are waiting have been heard. */
  breathe(): Promise<unknown>;
  adapter(): Promise<"hardware" | "software" | "none">;
}
