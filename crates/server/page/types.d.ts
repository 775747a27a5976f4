import type {
  Answer,
  Message,
  PlannedTurn,
  Planner,
  Request,
  Task,
  Values,
} from "../../../web/package/index.js";
import type { Word } from "./logic/pins.js";

export type * from "../../../web/package/index.js";

/** What plans for the page: a worker, or the server that the page came from. It fires `change`. */
export interface Backend extends EventTarget {
  plan: Planner["plan"];
  parsePrice: Planner["parsePrice"];
  readonly tasks: Task[];
  readonly models: Model[];
  readonly hasDrafter: boolean;
  /** Where it runs, for display. */
  readonly deviceName: string;
  /** Absent if it plans in the browser. `url` ends with a slash. */
  readonly server?: { url: string; hasKey: boolean };
}

export type ServerStatus = "connecting" | "connected" | "unreachable" | "timeout" | "unauthorized";

/** A loaded model, as `GET /health` lists it. */
export interface Model {
  kind: "planner" | "drafter" | "replier" | "task";
  name: string;
  /** The goal type of a task's model. It defaults to `name`. */
  goal_type?: string;
  /** Where the page downloaded the bundle from. */
  url?: string;
}

/** A request that the planner has taken, with its preferences as shares. */
export interface Asked extends Request {
  preferences: Values;
  messages: readonly Message[];
}

/** The state of the conversation after the planner's move. */
export type Outcome = Pick<Answer, "status" | "deal" | "reason">;

/** The conversation up to the planner's latest move, and that move. It is stored as JSON. */
export interface Turn {
  request: Asked;
  answer: Answer;
  outcome: Outcome;
  draft?: Draft;
  /** An earlier answer to the same messages that reached the goal, if this one does not. */
  withdrawnTurn?: Turn;
}

/** A plan in words. It outlives a change of preferences, so it may be of an earlier plan. */
export interface Draft {
  /** Identifies the plan that was drafted. */
  planKey: string;
  turns: DraftTurn[];
  /** Pinned turns of earlier drafts that have no counterpart in this plan. */
  unusedTurns: DraftTurn[];
  passCount: number;
  durationMs: number;
}

export interface DraftTurn {
  /** Its index in the plan. */
  index: number;
  move: PlannedTurn;
  words: Word[];
}

export type Strategy = NonNullable<Request["planner"]>;

export type DeviceChoice = "auto" | "gpu" | "cpu";
