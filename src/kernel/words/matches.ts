import * as format from "./dictionary-format.ts";

// Local copies, which V8 folds into the loops.
const { CODE_BITS, CODE_MASK, MAX_PREFIXES } = format;

export const LENGTH_BITS = 5;

export interface Matches {
  /** For each position, how many of the dictionary's words start there. */
  readonly counts: Uint8Array;
  /** From `position * MAX_PREFIXES` on, shortest first: `first entry << LENGTH_BITS | length`. */
  readonly words: Int32Array;
  /** Looks up every position of a text that ends with a character which has no code. */
  find(length: number): void;
}

/**
 * Most steps in the trie miss the processor's cache. So all positions go down one level at a time, with no branch on
 * what they find, and their misses overlap.
 */
export function createMatches({ trie, entries }: format.Dictionary, traits: Int32Array): Matches {
  const counts = new Uint8Array(traits.length);
  const words = new Int32Array(traits.length * MAX_PREFIXES + 1);
  // The walks that are still going.
  const starts = new Int32Array(traits.length);
  const bases = new Int32Array(traits.length);

  function find(length: number): void {
    for (let at = 0; at < length; at++) {
      counts[at] = 0;
      starts[at] = at;
      bases[at] = 1;
    }
    let touched = 0;
    for (let depth = 0, walks = length; walks > 0; depth++) {
      let going = 0;
      for (let walk = 0; walk < walks; walk++) {
        const start = starts[walk];
        const code = traits[start + depth] & CODE_MASK;
        const slot = (bases[walk] + code) << 1;
        const check = trie[slot];
        const hit = (((check & CODE_MASK) ^ code) - 1) >> 31;
        const entry = (check >> CODE_BITS) & hit;
        const base = trie[slot + 1] & hit;
        words[start * MAX_PREFIXES + counts[start]] = (entry << LENGTH_BITS) | (depth + 1);
        counts[start] -= (0 - entry) >> 31;
        touched ^= entries[entry];
        starts[going] = start;
        bases[going] = base;
        going -= (0 - base) >> 31;
      }
      walks = going;
    }
    // The entries were read to bring them into the cache, and V8 drops a read whose value goes nowhere.
    words[words.length - 1] = touched;
  }

  return { counts, words, find };
}
