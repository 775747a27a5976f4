/** Preferences as shares that add up to 1. */

/** @import { Values } from "../types.js" */

/** @param {number[]} numbers */
const sum = (numbers) => numbers.reduce((total, it) => total + it, 0);

/** @param {number} share */
const rounded = (share) => Math.round(share * 1000) / 1000;

/**
 * A task's objectives, with the weightiest first.
 * @param {Values} defaults
 */
const ranked = (defaults) => Object.keys(defaults).sort((a, b) => defaults[b] - defaults[a]);

/**
 * A share for each objective of `defaults`, which stand in where no weight is given.
 * @param {Values} weights
 * @param {Values} defaults
 * @returns {Values}
 */
export function shares(weights, defaults) {
  const given = sum(Object.values(weights)) > 0 ? weights : defaults;
  const total = sum(Object.values(given));
  // Shares that are only rounded are left alone, or they would drift from turn to turn.
  const scale = Math.abs(total - 1) < 0.005 ? 1 : total;
  return Object.fromEntries(ranked(defaults).map((name) => [name, rounded((given[name] ?? 0) / scale)]));
}

/**
 * Gives one objective `share`. The others divide the rest in the proportions that they had.
 * @param {Values} preferences
 * @param {string} moved
 * @param {number} share
 * @returns {Values}
 */
export function rebalanced(preferences, moved, share) {
  const others = Object.keys(preferences).filter((name) => name !== moved);
  const total = sum(others.map((name) => preferences[name]));
  const part = (/** @type {string} */ name) => (total > 0 ? preferences[name] / total : 1 / others.length);
  return Object.fromEntries(
    Object.keys(preferences).map((name) => [
      name,
      name === moved ? share : rounded((1 - share) * part(name)),
    ]),
  );
}

/**
 * Every way to deal `units` out to `hands`.
 * @param {number} units
 * @param {number} hands
 * @returns {number[][]}
 */
function deals(units, hands) {
  if (hands <= 1) return [[units]];
  return Array.from({ length: units + 1 }, (_, first) =>
    deals(units - first, hands - 1).map((rest) => [first, ...rest]),
  ).flat();
}

/**
 * An even grid over all mixes of these objectives. More objectives get a coarser one, of at most 66.
 * @param {string[]} objectives
 * @returns {Values[]}
 */
export function mixes(objectives) {
  const units = [1, 20, 10, 5, 3, 3][objectives.length - 1] ?? 2;
  return deals(units, objectives.length).map((deal) =>
    Object.fromEntries(objectives.map((name, index) => [name, rounded(deal[index] / units)])),
  );
}
