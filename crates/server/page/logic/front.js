/** What the planner would do at other preferences. */

import { describe } from "./format.js";
import { MOVE_ONLY } from "./models.js";
import { mixes } from "./preferences.js";

/** @import { Session } from "../session.js" */
/** @import { Asked, Strategy, Values } from "../types.js" */

/** @typedef {{ preferences: Values, move: string, values: Values }} Point */

/**
 * The planner whose moves the chart shows. A text search takes seconds for each mix, so the policy replaces it.
 * @param {Asked} request
 * @returns {Strategy}
 */
export const getSweepPlanner = ({ planner = "policy" }) => (planner === "text" ? "policy" : planner);

/**
 * The move at each mix. One is asked at a time, so that other work need not wait for them all.
 * @param {Session} session
 * @param {Asked} request
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<Point>}
 */
export async function* sweepPreferences(session, request, signal) {
  for (const preferences of mixes(Object.keys(request.preferences))) {
    const mixRequest = { ...request, ...MOVE_ONLY, preferences, planner: getSweepPlanner(request) };
    const { move, options } = await session
      .plan(mixRequest, { signal })
      .finally(() => signal.throwIfAborted());
    if (options[0]) yield { preferences, move: describe(move, request.goal), values: options[0].values };
  }
}

/**
 * The points that no other beats on both axes, from left to right.
 * @param {Point[]} points
 * @param {string[]} axes
 */
export function undominated(points, [x, y]) {
  const fromRight = [...points].sort((a, b) => b.values[x] - a.values[x] || b.values[y] - a.values[y]);
  /** @type {Point[]} */
  const front = [];
  for (const point of fromRight) {
    if (front.length === 0 || point.values[y] > front[0].values[y]) front.unshift(point);
  }
  return front;
}

/**
 * For each move, the point in the middle of the mixes that choose it, and how many do.
 * @param {Point[]} points
 */
export function byMove(points) {
  return [...new Set(points.map(({ move }) => move))].map((move) => {
    const own = points.filter((point) => point.move === move);
    /** @type {(a: Point, b: Point) => number} */
    const distance = (a, b) =>
      Math.hypot(...Object.keys(a.preferences).map((name) => a.preferences[name] - b.preferences[name]));
    const spread = own.map((point) => own.reduce((total, other) => total + distance(point, other), 0));
    return { ...own[spread.indexOf(Math.min(...spread))], count: own.length };
  });
}
