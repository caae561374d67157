import assert from "node:assert";
import { CODE_BITS, CODE_MASK } from "../../../src/kernel/words/dictionary-format.ts";

/** Numbers the characters from 1, commonest first, which packs the trie tightly. */
export function assignCodes(words: readonly string[]): Map<number, number> {
  const counts = new Map<number, number>();
  for (const word of words) {
    for (let index = 0; index < word.length; index++) {
      counts.set(word.charCodeAt(index), (counts.get(word.charCodeAt(index)) ?? 0) + 1);
    }
  }
  assert(counts.size < CODE_MASK, "too many characters for the trie's codes");
  return new Map([...counts].sort((a, b) => b[1] - a[1]).map(([point], index) => [point, index + 1]));
}

/**
 * Builds `Dictionary.trie` from sorted words, none of which has a character past U+FFFF. The root's base is 1.
 * No two nodes share a base, so a slot's code is enough to prove whose child it is.
 */
export function buildTrie(
  words: readonly string[],
  codes: ReadonlyMap<number, number>,
  firstEntryOf: (word: string) => number,
): Int32Array {
  const slots = new Int32Array(1 << 22);
  const usedBases = new Uint8Array(slots.length / 2);
  // Where the search for room starts, by the size of the family: what failed once is likely to fail again.
  const searchFrom = new Int32Array(32).fill(1);
  let lastBase = 0;

  function findBase(children: readonly number[]): number {
    const size = Math.clz32(children.length);
    let base = searchFrom[size];
    while (usedBases[base] || children.some((code) => slots[(base + code) * 2] !== 0)) base++;
    usedBases[base] = 1;
    searchFrom[size] = Math.max(searchFrom[size], base - 200);
    lastBase = Math.max(lastBase, base);
    return base;
  }

  /** Places the children of the node that `words[from, to)` share at `depth`, and returns its base. */
  function place(from: number, to: number, depth: number): number {
    if (from === to) return 0;
    const starts: number[] = [];
    for (let index = from; index < to; index++) {
      if (index === from || words[index][depth] !== words[index - 1][depth]) starts.push(index);
    }
    const children = starts.map((index) => codes.get(words[index].charCodeAt(depth)) as number);
    const base = findBase(children);
    for (const code of children) slots[(base + code) * 2] = code;
    starts.forEach((start, child) => {
      const slot = (base + children[child]) * 2;
      const ends = words[start].length === depth + 1;
      if (ends) slots[slot] |= firstEntryOf(words[start]) << CODE_BITS;
      slots[slot + 1] = place(ends ? start + 1 : start, starts[child + 1] ?? to, depth + 1);
    });
    return base;
  }

  place(0, words.length, 0);
  return slots.slice(0, (lastBase + CODE_MASK + 1) * 2);
}
