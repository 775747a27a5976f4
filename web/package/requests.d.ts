/** The JSON that every interface of Forespeak takes and gives. */

export interface Request {
  goal: Goal;
  /** Weights of zero or more, by objective. They are normalised, and missing ones are 0. */
  preferences?: Values;
  /** The conversation, in the OpenAI chat form. We are `assistant`. */
  messages?: readonly Message[];
  planner?: "policy" | "search" | "hybrid" | "text";
  /** Write the plan out in words. It takes a drafter. */
  draft?: boolean;
  /** For each turn of a drafted plan, its text with `░` for each token to draw; null leaves it open. */
  pins?: (string | null)[];
  sampling?: {
    sampler?: "parallel" | "first-hitting" | "analytic";
    steps?: number;
    temperature?: number;
    top_p?: number;
  };
  seed?: number;
  /** Turns of the plan to return. 0 gives the move alone. */
  lookahead?: number;
  /** How many wordings to ask a reply model for. */
  candidates?: number;
  /** Your own wordings of the move, up to 16. They are checked and ranked, and the best faithful one is the reply. */
  wordings?: string[];
  /** Add the reply's `consistency`, and a bargaining search's `tree`. */
  explain?: boolean;
}

export type Values = Record<string, number>;

export type Goal = (NegotiateGoal | RecommendGoal | KeywordsGoal | ReachGoal | TaskGoal) & {
  max_turns?: number;
};

export interface NegotiateGoal {
  type: "negotiate";
  role: "buyer" | "seller";
  item: string;
  description?: string;
  list_price: number;
  target?: number;
  /** Our walk-away price. Whoever uses a page can read a limit that the page was given. */
  limit: number;
  currency?: string;
}

export interface RecommendGoal {
  type: "recommend";
  item: string;
  domain: string;
  profile?: { name?: string; likes?: string[]; rejects?: string[]; [key: string]: unknown };
  knowledge?: [subject: string, relation: string, object: string][];
  topics?: string[];
}

export interface KeywordsGoal {
  type: "keywords";
  keywords: string[];
}

export interface ReachGoal {
  type: "reach";
  utterances: string[];
}

/** The goal of a task file, with the fields that it declares. */
export interface TaskGoal {
  type: string;
  [field: string]: unknown;
}

export interface Message {
  role: "assistant" | "user" | "system" | "developer" | "tool" | "function";
  content?: string | readonly { type: string; text?: string }[] | null;
  /** These stand in place of what the reader would infer. */
  act?: string;
  price?: number;
}

export interface Move {
  act: string;
  price?: number;
  topic?: string;
  keywords?: string[];
  /** The parameters of a task file's act. */
  [parameter: string]: unknown;
}

export interface PlannedTurn extends Move {
  role: "assistant" | "user";
  /** If drafted. It is raw model output, and not fit to send. */
  text?: string;
  /** Its text is the goal's own, and takes no pins. */
  fixed?: boolean;
}

export interface Option extends Move {
  score: number;
  values: Values;
}

/** One of our moves in a search tree. */
export interface Branch extends Option {
  /** The descents through it. */
  visits: number;
  /** Their imagined replies, commonest first, each with our moves after it. */
  replies: (Move & { count: number; moves: Branch[] })[];
}

export interface Dimensions {
  profile: number;
  history: number;
  knowledge: number;
  subgoal: number;
}

export interface Consistency {
  total: number;
  scores: Dimensions;
  weights: Dimensions;
}

export interface Candidate extends Consistency {
  text: string;
  /** Whether it may be sent. */
  faithful: boolean;
  /** Why it is not `faithful`, as a lower-case sentence fragment. */
  reason?: string;
}

/** Send the other side `reply` and nothing else: the rest shows your hand. */
export interface Answer {
  heard: {
    act: string;
    price: number | null;
    confidence: number;
    currency?: string;
    condition?: string;
  } | null;
  status: "open" | "reached" | "failed";
  deal?: { price: number };
  reason?: string;
  needs_human: boolean;
  standing: { ours: number | null; theirs: number | null };
  move: Move;
  reply: string;
  worded_by?: "caller" | "llm" | "replier" | "phrase book";
  consistency?: Consistency;
  candidates?: Candidate[];
  /** The move, for your own LLM to word. It holds nothing private. */
  instruction: string;
  plan: PlannedTurn[];
  options: Option[];
  tree?: Branch[];
  passes?: number;
  device: string;
  timing_ms: { read: number; decide: number; total: number };
}

export interface ParsedPrice {
  /** One amount, or two if the text is ambiguous. The first is the amount that it would mean in a message. */
  candidates: number[];
}

export interface Task {
  /** The `type` of its goals. */
  name: string;
  /** Its objectives, with their default weights. */
  preferences: Values;
  /** For a task file, a goal made up from its fields. */
  example?: Goal;
}
