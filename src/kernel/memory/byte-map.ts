import { heap, room, view } from "./heap.ts";

/** The word at `at`, without the bytes from `end` on. */
export function wordAt(at: number, end: number): number {
  const word = view.getInt32(at, true);
  return end - at >= 4 ? word : word & ~(-1 << ((end - at) << 3));
}

function hash(group: number, start: number, end: number): number {
  let sum = Math.imul(group + 1, 0x9e3779b1) ^ (end - start);
  for (let at = start; at < end; at += 4) {
    sum = Math.imul(sum ^ wordAt(at, end), 0x85ebca6b);
    sum ^= sum >>> 15;
  }
  return sum;
}

const VALUE = 0;
const GROUP = 1;
const LENGTH = 2;
/** The entry that was found right after this one. */
const FOLLOWER = 3;
const WORDS = 4;

function holds(entries: number[], entry: number, group: number, start: number, end: number): boolean {
  if (entries[entry + LENGTH] !== end - start || entries[entry + GROUP] !== group) return false;
  for (let at = start, word = (entry + WORDS) | 0; at < end; at = (at + 4) | 0, word = (word + 1) | 0) {
    if (entries[word] !== wordAt(at, end)) return false;
  }
  return true;
}

/** Maps ranges of the heap to small integers without making strings. Equal bytes in two groups are two keys. */
export class ByteMap {
  size = 0;
  /** Pairs of a hash and where its entry starts in `entries`, which is never 0. */
  private table = new Int32Array(32);
  /** Each entry is a head and the key's words. The first stands for no key. */
  private entries: number[] = [0, 0, -1, 0];
  private lastFound = 0;

  /** The value, or -1. Keys that are asked for in the same order as before are found without hashing. */
  get(group: number, start: number, end: number): number {
    const { entries } = this;
    const guess = entries[this.lastFound + FOLLOWER];
    if (!holds(entries, guess, group, start, end)) return this.search(group, start, end);
    this.lastFound = guess;
    return entries[guess + VALUE];
  }

  private search(group: number, start: number, end: number): number {
    const { table, entries } = this;
    const sum = hash(group, start, end);
    const mask = table.length - 1;
    for (let cell = (sum << 1) & mask; table[cell + 1] !== 0; cell = (cell + 2) & mask) {
      const entry = table[cell + 1];
      if (table[cell] !== sum || !holds(entries, entry, group, start, end)) continue;
      entries[this.lastFound + FOLLOWER] = entry;
      this.lastFound = entry;
      return entries[entry + VALUE];
    }
    return -1;
  }

  /** Adds a key that is not there yet. */
  add(group: number, start: number, end: number, value: number): void {
    if (++this.size * 4 > this.table.length) {
      const old = this.table;
      this.table = new Int32Array(old.length * 2);
      for (let cell = 0; cell < old.length; cell += 2) if (old[cell + 1] !== 0) this.place(old[cell], old[cell + 1]);
    }
    this.place(hash(group, start, end), this.entries.length);
    this.entries.push(value, group, end - start, 0);
    for (let at = start; at < end; at += 4) this.entries.push(wordAt(at, end));
  }

  addText(group: number, key: string, value: number): void {
    const start = room(key.length * 3);
    const end = start + heap.write(key, start);
    if (this.get(group, start, end) < 0) this.add(group, start, end, value);
  }

  private place(sum: number, entry: number): void {
    const mask = this.table.length - 1;
    let cell = (sum << 1) & mask;
    while (this.table[cell + 1] !== 0) cell = (cell + 2) & mask;
    this.table[cell] = sum;
    this.table[cell + 1] = entry;
  }
}
