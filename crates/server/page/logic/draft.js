/** Carries a draft's pins over to the next draft, whose plan may differ. */

import { describe, price } from "./format.js";
import { hasPins, pattern, redrawn, wordsOf } from "./pins.js";

/** @import { Word } from "./pins.js" */
/** @import { Answer, Draft, DraftTurn, Goal, PlannedTurn, Turn } from "../types.js" */

/**
 * @typedef {object} PinnedTurn
 * @property {DraftTurn} source
 * @property {Word[]} words The words of `source`, with the price of the current plan.
 * @property {string | null} pin Its entry in a request's `pins`.
 */

/** @param {Turn} turn */
export const getPlanKey = ({ request, answer }) =>
  JSON.stringify(answer.plan.map((move) => [move.role, describe(move, request.goal)]));

/** @param {Draft | undefined} draft */
export const listPinnedTurns = (draft) =>
  [...(draft?.turns ?? []), ...(draft?.unusedTurns ?? [])].filter(({ words }) => hasPins(words));

/**
 * @param {DraftTurn} source
 * @param {PlannedTurn} move
 * @param {Goal} goal
 */
function replacePrice({ move: oldMove, words }, move, goal) {
  if (oldMove.price === undefined || move.price === undefined) return words;
  const [oldWords, newWords] = [oldMove.price, move.price].map((amount) => wordsOf(price(amount, goal)));
  const replacements = new Map(oldWords.map(({ text }, index) => [text, newWords[index]?.text]));
  return words.map((word) => ({ ...word, text: replacements.get(word.text) ?? word.text }));
}

/**
 * For each turn of the current plan, the pinned turn of the draft that has its index and speaker.
 * @param {Turn} turn
 * @returns {(PinnedTurn | undefined)[]}
 */
export function matchPinnedTurns({ request: { goal }, answer, draft }) {
  const sources = listPinnedTurns(draft);
  return answer.plan.map((move, index) => {
    const source = sources.find((it) => it.index === index && it.move.role === move.role);
    if (!source) return undefined;
    const words = replacePrice(source, move, goal);
    const requiredTexts = move.price === undefined ? (move.keywords ?? []) : [price(move.price, goal)];
    return { source, words, pin: pattern(words, requiredTexts) };
  });
}

/**
 * @param {Turn} turn
 * @param {(PinnedTurn | undefined)[]} pinnedTurns The pins that `answer` was drafted around.
 * @param {Answer} answer
 * @returns {Draft}
 */
export function createDraft(turn, pinnedTurns, answer) {
  return {
    planKey: getPlanKey(turn),
    turns: answer.plan.map((move, index) => ({
      index,
      move,
      words: redrawn(pinnedTurns[index]?.words ?? [], move.text ?? ""),
    })),
    unusedTurns: listPinnedTurns(turn.draft).filter((it) => pinnedTurns[it.index]?.source !== it),
    passCount: answer.passes ?? 0,
    durationMs: answer.timing_ms.total,
  };
}
