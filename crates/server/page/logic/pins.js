/** A drafted turn as words, some of them pinned, and the pattern that asks for the rest to be drawn again. */

export const MASK = "░";

/** @typedef {{ text: string, isSpaced: boolean, isPinned: boolean }} Word */

/** A word or an amount, or else one sign, such as a mask. */
const WORD = /(\s*)(\p{Sc}?[\p{L}\p{M}\p{N}]+(?:(?:['’-]|(?<=\d)[.,](?=\d))[\p{L}\p{M}\p{N}]+)*|\S)/gu;

/**
 * @param {string} text
 * @returns {Word[]}
 */
export function wordsOf(text) {
  return Array.from(text.matchAll(WORD), ([, space, text]) => ({ text, isSpaced: !!space, isPinned: false }));
}

/** @param {Word[]} words */
export const textOf = (words) => words.map(({ text, isSpaced }) => (isSpaced ? ` ${text}` : text)).join("");

/** @param {Word[]} words */
export const hasPins = (words) => words.some(({ isPinned }) => isPinned);

/**
 * The turn's entry in a request's `pins`.
 * @param {Word[]} turn
 * @param {string[]} required Its price and keywords. They stay in place, or the planner would add them at the end.
 */
export function pattern(turn, required) {
  if (!hasPins(turn)) return null;
  const held = new Set(wordsOf(required.join(" ")).map(({ text }) => text));
  const words = turn.map((word) => ({ ...word, isPinned: word.isPinned || held.has(word.text) }));
  /** @type {(word: Word, index: number) => Word} */
  const masked = (word, index) => {
    const followsPin = words[index - 1]?.isPinned ?? false;
    return word.isPinned
      ? { ...word, isSpaced: word.isSpaced || !followsPin }
      : { ...word, text: MASK, isSpaced: followsPin };
  };
  return textOf(words.map(masked)).trim();
}

/**
 * For each word of `after`, the word of `before` that it is in their longest common subsequence.
 * @param {Word[]} before
 * @param {Word[]} after
 * @param {(old: Word, word: Word) => number} worth What it is worth to pair two words; 0 forbids it.
 */
function align(before, after, worth) {
  const best = Array.from({ length: before.length + 1 }, () => new Array(after.length + 1).fill(0));
  for (let i = before.length - 1; i >= 0; i--) {
    for (let j = after.length - 1; j >= 0; j--) {
      best[i][j] = Math.max(best[i + 1][j], best[i][j + 1], best[i + 1][j + 1] + worth(before[i], after[j]));
    }
  }
  /** @type {(Word | undefined)[]} */
  const partners = after.map(() => undefined);
  for (let i = 0, j = 0; i < before.length && j < after.length;) {
    const gain = worth(before[i], after[j]);
    if (gain > 0 && best[i][j] === best[i + 1][j + 1] + gain) partners[j++] = before[i++];
    else if (best[i][j] === best[i + 1][j]) i++;
    else j++;
  }
  return partners;
}

/**
 * The words of a turn that was drawn again, with the pins that it was drawn around.
 * @param {Word[]} before
 * @param {string} text
 */
export function redrawn(before, text) {
  const words = wordsOf(text);
  // Open words pair with anything, for a little, so that a pinned "the" finds its own place among others.
  const worth = (/** @type {Word} */ old, /** @type {Word} */ word) =>
    old.isPinned ? Number(old.text === word.text) * words.length : 1;
  const partners = align(before, words, worth);
  return words.map((word, index) => ({ ...word, isPinned: partners[index]?.isPinned ?? false }));
}

/** Follows the edits of a turn character by character, since a typed word may equal one that the model wrote. */
export class TurnEdit {
  #originalWords;
  /** For each UTF-16 unit of `text`, its index in the original text, or -1 if it was typed. @type {number[]} */
  #origins;

  /** @param {Word[]} words */
  constructor(words) {
    this.text = textOf(words);
    this.#origins = Array.from({ length: this.text.length }, (_, index) => index);
    this.#originalWords = new Map(locateWords(words).map(({ word, start }) => [start, word]));
  }

  /**
   * Records an edit. A diff alone would miss selected text that was replaced by equal text.
   * @param {string} text The text after the edit.
   * @param {{ start: number, end: number }} selection The selection before the edit.
   * @param {number} caret The caret's index after the edit.
   */
  update(text, selection, caret) {
    const oldText = this.text;
    const maxPrefixLength = Math.min(selection.start, caret, oldText.length);
    let prefixLength = 0;
    while (prefixLength < maxPrefixLength && oldText[prefixLength] === text[prefixLength]) prefixLength++;
    const maxSuffixLength = Math.min(oldText.length - selection.end, text.length - caret);
    let suffixLength = 0;
    while (suffixLength < maxSuffixLength && oldText.at(-1 - suffixLength) === text.at(-1 - suffixLength))
      suffixLength++;
    const typed = new Array(text.length - prefixLength - suffixLength).fill(-1);
    this.#origins.splice(prefixLength, oldText.length - prefixLength - suffixLength, ...typed);
    this.text = text;
  }

  /**
   * The words of `text`. Those that were typed or changed are pinned, and the others keep their state.
   * @returns {Word[]}
   */
  getWords() {
    return Array.from(this.text.replaceAll(MASK, " ").matchAll(WORD), ({ 1: space, 2: text, index }) => {
      const start = index + space.length;
      const origins = this.#origins.slice(start, start + text.length);
      const original = this.#originalWords.get(origins[0]);
      const isUntouched =
        original?.text === text && origins.every((it, offset) => it === origins[0] + offset);
      return { text, isSpaced: space !== "", isPinned: isUntouched ? original.isPinned : true };
    });
  }
}

/**
 * Each word with its index in `textOf(words)`.
 * @param {Word[]} words
 */
function locateWords(words) {
  let end = 0;
  return words.map((word) => {
    const start = end + Number(word.isSpaced);
    end = start + word.text.length;
    return { word, start };
  });
}
