/** Puts numbers and moves in words. */

/** @import { Goal, Move, Turn } from "../types.js" */

/** What a move may carry beside its act's own parameters: its subject, or its place in a plan or tree. */
const NOT_PARAMETERS = new Set(
  "act price topic keywords role content text fixed score values visits replies count moves".split(" "),
);

/** @param {Move} move */
function parameters(move) {
  return Object.entries(move).filter(
    ([name, value]) => !NOT_PARAMETERS.has(name) && typeof value !== "object",
  );
}

/**
 * @param {number} amount
 * @param {Goal} goal
 */
export function price(amount, goal) {
  const currency = "currency" in goal && typeof goal.currency === "string" ? goal.currency : "$";
  const digits = amount.toLocaleString("en", { minimumFractionDigits: Number.isInteger(amount) ? 0 : 2 });
  return /\p{L}$/u.test(currency) ? `${digits} ${currency}` : currency + digits;
}

/**
 * Such as "counter $250", "steer: dog, park" or "discount: percent 20".
 * @param {Move} move
 * @param {Goal} goal
 */
export function describe(move, goal) {
  const act = move.price == null ? move.act : `${move.act} ${price(move.price, goal)}`;
  const topics = move.keywords ?? (move.topic ? [move.topic] : []);
  const about = [...topics, ...parameters(move).map(([name, value]) => `${name} ${value}`)];
  return about.length > 0 ? `${act}: ${about.join(", ")}` : act;
}

/** @param {Turn} withdrawnTurn A turn that reached the goal, and was then planned again with another result. */
export function describeWithdrawal({ request, outcome: { deal } }) {
  const result = deal ? `the deal at ${price(deal.price, request.goal)}` : "the move that reached the goal";
  return `Your change has withdrawn ${result}.`;
}

/** @param {number} value */
export const decimal = (value) => (Math.abs(value) < 0.005 ? 0 : value).toFixed(2).replace("-", "−");

/** @param {number} share */
export const percent = (share) => `${Math.round(share * 100)}%`;

/** @param {number} bytes */
export const megabytes = (bytes) => `${(bytes / 1e6).toFixed(bytes < 1e7 ? 1 : 0)} MB`;

/** @param {number} ms */
export const duration = (ms) =>
  ms < 1000 ? `${ms.toFixed(ms < 10 ? 1 : 0)} ms` : `${(ms / 1000).toFixed(1)} s`;

/**
 * @param {number} count
 * @param {string} one
 * @param {string} many
 */
export const counted = (count, one, many = `${one}s`) => `${count} ${count === 1 ? one : many}`;

/**
 * A field's or an objective's name as a label.
 * @param {string} name
 */
export const titled = (name) => name.replaceAll("_", " ").replace(/^./u, (first) => first.toUpperCase());
