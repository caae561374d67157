import * as format from "./dictionary-format.ts";
import { createMatches, LENGTH_BITS } from "./matches.ts";
import { MAX_WORD_LENGTH } from "./parts-of-speech.ts";
import type { UserNode, UserWords } from "./user-words.ts";

// Local copies, which V8 folds into the loops.
const { ALWAYS_GUESSED, CLASS_BITS, CODE_MASK, CONTEXT_MASK, CONTEXTS } = format;
const { GROUPS, LAST_ENTRY, MAIN_CLASS_SHIFT, MAX_PREFIXES } = format;

/** How many characters one search takes. */
export const WINDOW = 2048;
/** The most characters in an unknown word, as in MeCab. */
const LONGEST_RUN = 25;
/** A path is dropped where it costs this much more than the best one to the same position. */
const BEAM = 6000;
/** What each character takes off the cost of a user's word, so that it beats the shorter words inside it. */
const USER_DISCOUNT = 1500;
const LENGTH_MASK = (1 << LENGTH_BITS) - 1;
const UNREACHED = 0x3fffffff;
const MAX_STARTS = format.MAX_MATCHES + MAX_WORD_LENGTH;

// A node is one word at one place, on the cheapest path that leads to it.
const COST = 0;
const CONTEXT = 1;
const SIBLING = 2;
const PREVIOUS = 3;
const SPAN = 4;
const ENTRY = 5;
const NODE = 6;

/** A word of the best path is four numbers in `path`. */
export const WORD = { start: 0, end: 1, context: 2, entry: 3, size: 4 } as const;

export interface Lattice {
  /** The text, which the caller fills: its code points, and what `Dictionary.characters` says of each. */
  readonly points: Int32Array;
  readonly traits: Int32Array;
  /** The best path, last word first. */
  readonly path: Int32Array;
  /** Finds the cheapest reading of `length` characters that follow `context`, and returns its count of words. */
  search(length: number, context: number): number;
}

/** The Viterbi search, with MeCab's rules for unknown words and for ties. */
export function createLattice(dictionary: format.Dictionary, { root, mayStart }: UserWords): Lattice {
  const { connections, classes, entries } = dictionary;
  const space = dictionary.characters[0x20] & CLASS_BITS;
  const latin = (dictionary.characters[0x41] | dictionary.characters[0x30]) & CLASS_BITS;
  const points = new Int32Array(WINDOW + 1);
  const traits = new Int32Array(WINDOW + 1);
  const { counts, words, find } = createMatches(dictionary, traits);
  const path = new Int32Array(WINDOW * WORD.size);
  // Room for the worst case. Pages that are never touched take no memory.
  const nodes = new Int32Array((WINDOW * MAX_STARTS + 2) * NODE);
  // For each position: the latest node that ends there, and the least cost of any.
  const latest = new Int32Array(WINDOW + 1);
  const least = new Int32Array(WINDOW + 1);
  // The nodes that the words at the current position may follow: cost, context and node.
  const rivals = new Int32Array(WINDOW * 3);

  function gatherRivals(at: number): number {
    const limit = least[at] + BEAM;
    let size = 0;
    for (let node = latest[at]; node !== 0; node = nodes[node + SIBLING]) {
      if (nodes[node + COST] > limit) continue;
      rivals[size] = nodes[node + COST];
      rivals[size + 1] = nodes[node + CONTEXT];
      rivals[size + 2] = node;
      size += 3;
    }
    return size;
  }

  /** Adds a node for each entry of a list, from `free` on, and returns the next free node. */
  function addWords(free: number, size: number, entry: number, start: number, end: number, discount: number): number {
    let head = latest[end];
    let best = least[end];
    for (; ; entry++) {
      const word = entries[entry];
      const context = word & CONTEXT_MASK;
      const row = context * CONTEXTS;
      let cost = (rivals[0] + connections[row + rivals[1]]) | 0;
      let winner = 0;
      for (let rival = 3; rival < size; rival += 3) {
        // Which rival wins cannot be predicted, so this takes the least with no branch.
        const gain = (rivals[rival] + connections[row + rivals[rival + 1]] - cost) | 0;
        const wins = gain >> 31;
        cost = (cost + (gain & wins)) | 0;
        winner ^= (winner ^ rival) & wins;
      }
      cost = (cost + (word >> 16) - discount) | 0;
      if (cost - BEAM <= best) {
        if (cost < best) best = cost;
        nodes[free + COST] = cost;
        nodes[free + CONTEXT] = context;
        nodes[free + SIBLING] = head;
        nodes[free + PREVIOUS] = rivals[winner + 2];
        nodes[free + SPAN] = (start << 16) | end;
        nodes[free + ENTRY] = entry;
        head = free;
        free += NODE;
      }
      if (word & LAST_ENTRY) break;
    }
    latest[end] = head;
    least[end] = best;
    return free;
  }

  /** A run of Latin letters, or of digits, is never parted by a user's word: `AI` is not found in `AIR`. */
  const isLatinRun = (at: number): boolean => at > 0 && (traits[at - 1] & traits[at] & latin) !== 0;

  function addUserWords(free: number, size: number, start: number, length: number): number {
    let node: UserNode | undefined = root;
    for (let end = start + 1; end <= length && (node = node.children.get(points[end - 1])); end++) {
      if (node.entry !== 0 && !isLatinRun(start) && !isLatinRun(end)) {
        free = addWords(free, size, node.entry, start, end, USER_DISCOUNT * (end - start));
      }
    }
    return free;
  }

  function search(length: number, context: number): number {
    latest.fill(0, 1, length + 1);
    least.fill(UNREACHED, 1, length + 1);
    // No class and no code: every scan stops here.
    traits[length] = CODE_MASK;
    find(length);
    latest[0] = NODE;
    nodes[NODE + CONTEXT] = context;
    let free = 2 * NODE;
    let runEnd = 0;

    for (let at = 0; at < length; at++) {
      if (latest[at] === 0) continue;
      const trait = traits[at];
      if (trait & space) {
        carryOver(at);
        continue;
      }
      const size = gatherRivals(at);

      let known = counts[at] > 0;
      for (let match = at * MAX_PREFIXES, last = match + counts[at]; match < last; match++) {
        free = addWords(free, size, words[match] >> LENGTH_BITS, at, at + (words[match] & LENGTH_MASK), 0);
      }
      if (mayStart[points[at] & 0xffff]) free = addUserWords(free, size, at, length);

      const rule = classes[(trait >> MAIN_CLASS_SHIFT) & 15];
      if (known && !(rule & ALWAYS_GUESSED)) continue;
      const guess = rule >> 8;
      let groupEnd = 0;
      if (rule & GROUPS) {
        if (runEnd <= at) for (runEnd = at + 1; traits[runEnd - 1] & traits[runEnd] & CLASS_BITS;) runEnd++;
        groupEnd = runEnd;
        if (groupEnd - at <= LONGEST_RUN) {
          free = addWords(free, size, guess, at, groupEnd, 0);
          known = true;
        }
      }
      const longest = at + ((rule >> 2) & 3);
      for (let end = at + 1; end <= longest && end !== groupEnd; end++) {
        free = addWords(free, size, guess, at, end, 0);
        known = true;
        if (!(trait & traits[end] & CLASS_BITS)) break;
      }
      if (!known) free = addWords(free, size, guess, at, at + 1, 0);
    }
    return traceBack(length);
  }

  /** No word ends in a space, so the paths that reach one go on from the next character. */
  function carryOver(at: number): void {
    latest[at + 1] = latest[at];
    least[at + 1] = least[at];
  }

  function traceBack(length: number): number {
    let last = 0;
    let best = UNREACHED;
    for (let node = latest[length]; node !== 0; node = nodes[node + SIBLING]) {
      const cost = nodes[node + COST] + connections[nodes[node + CONTEXT]];
      if (cost < best) {
        best = cost;
        last = node;
      }
    }
    let size = 0;
    for (let node = last; node !== NODE; node = nodes[node + PREVIOUS], size += WORD.size) {
      path[size + WORD.start] = nodes[node + SPAN] >> 16;
      path[size + WORD.end] = nodes[node + SPAN] & 0xffff;
      path[size + WORD.context] = nodes[node + CONTEXT];
      path[size + WORD.entry] = nodes[node + ENTRY];
    }
    return size / WORD.size;
  }

  return { points, traits, path, search };
}
