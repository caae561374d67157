import { Arena } from "./arena.ts";
import { BATCH_KEYS, KEY_BLOCK, KeyBatch } from "./keys.ts";
import { SORT_BYTES, sortKeys } from "./sort.ts";
import type { Bytes } from "./splitter.ts";

const FIRST_SLOTS = 4 * BATCH_KEYS;
/** The most that an entry's share of the slots comes to: they take 8 bytes, and at least a quarter are in use. */
const SLOT_BYTES = 32;
/** Differs between runs, so that no input is slow every time. Results never depend on it. */
const SEED = (Math.random() * 2 ** 32) | 0;

function mix(hash: number, word: number): number {
  return Math.imul(((hash << 15) | (hash >>> 17)) ^ word, 0x9e3779b1);
}

function hashOf(keys: DataView, start: number, end: number): number {
  let even = SEED;
  let odd = SEED;
  for (let at = start; at < end; at += KEY_BLOCK) {
    even = mix(mix(mix(even, keys.getInt32(at, true)), keys.getInt32(at + 8, true)), keys.getInt32(at + 16, true));
    odd = mix(mix(mix(odd, keys.getInt32(at + 4, true)), keys.getInt32(at + 12, true)), keys.getInt32(at + 20, true));
  }
  const hash = mix(even, odd ^ (odd >>> 16));
  return hash ^ (hash >>> 16);
}

/** The lengths come first, so it never reads past the shorter key. */
function sameKey(keys: DataView, start: number, end: number, arena: DataView, address: number): boolean {
  for (let at = start; at < end; at += KEY_BLOCK, address += KEY_BLOCK) {
    const difference =
      (keys.getInt32(at, true) ^ arena.getInt32(address, true)) |
      (keys.getInt32(at + 4, true) ^ arena.getInt32(address + 4, true)) |
      (keys.getInt32(at + 8, true) ^ arena.getInt32(address + 8, true)) |
      (keys.getInt32(at + 12, true) ^ arena.getInt32(address + 12, true)) |
      (keys.getInt32(at + 16, true) ^ arena.getInt32(address + 16, true)) |
      (keys.getInt32(at + 20, true) ^ arena.getInt32(address + 20, true));
    if (difference !== 0) return false;
  }
  return true;
}

/** A hash table from keys to partials. An entry's address is that of its key; its partial is the `width` bytes before. */
export class Table {
  readonly arena: Arena;
  readonly width: number;
  size = 0;
  /** Keeps the reads that only warm the cache from being optimised away. */
  touched = 0;
  /** Open addressing, over pairs of hash and address. */
  private slots = new Int32Array(2 * FIRST_SLOTS);
  private readonly hashes = new Int32Array(BATCH_KEYS);
  private readonly single = new KeyBatch();

  constructor(width: number, likelyBytes?: number) {
    this.width = width;
    this.arena = new Arena(likelyBytes);
  }

  /** With what sorting it will take. */
  get usedBytes(): number {
    return this.arena.length + this.size * (SLOT_BYTES + SORT_BYTES);
  }

  /** Fills `batch.found`, making entries for new keys. */
  findAll(batch: KeyBatch): void {
    const { bounds, found, count } = batch;
    if (4 * (this.size + count) > this.slots.length) this.grow();
    const { slots, hashes, arena } = this;
    const keys = batch.out.view;
    const mask = slots.length - 2;
    for (let index = 0; index < count; index++) hashes[index] = hashOf(keys, bounds[index], bounds[index + 1]);

    // No branch here waits for memory, so the processor fetches many slots, and then many entries, at once.
    for (let index = 0; index < count; index++) found[index] = slots[(hashes[index] & mask) + 1];
    this.touch(found, 0, count);

    let entries = arena.view;
    for (let index = 0; index < count; index++) {
      const hash = hashes[index];
      const start = bounds[index];
      const end = bounds[index + 1];
      for (let slot = hash & mask; ; slot = (slot + 2) & mask) {
        let address = slots[slot + 1];
        if (address === 0) {
          slots[slot] = hash;
          slots[slot + 1] = address = this.insert(batch.out, start, end);
          entries = arena.view;
        } else if (slots[slot] !== hash || !sameKey(keys, start, end, entries, address)) continue;
        found[index] = address;
        break;
      }
    }
  }

  /** The address of one key's entry. */
  find(key: Bytes, start: number, end: number): number {
    const { single } = this;
    single.clear();
    single.begin().append(key, start, end);
    single.end();
    this.findAll(single);
    return single.found[0];
  }

  /** Gives every entry's address in the order of their keys, and then 0. */
  inOrder(): () => number {
    const { slots } = this;
    const addresses = new Int32Array(this.size);
    for (let slot = 1, count = 0; slot < slots.length; slot += 2)
      if (slots[slot] !== 0) addresses[count++] = slots[slot];
    sortKeys(this.arena.view, addresses);
    let next = 0;
    return () => {
      if (next % BATCH_KEYS === 0) this.touch(addresses, next, Math.min(next + BATCH_KEYS, addresses.length));
      return next < addresses.length ? addresses[next++] : 0;
    };
  }

  clear(): void {
    if (this.size > 0) this.slots.fill(0);
    this.size = 0;
    this.arena.clear();
  }

  private touch(addresses: Int32Array, start: number, end: number): void {
    const { view } = this.arena;
    let touched = 0;
    for (let index = start; index < end; index++) touched ^= view.getUint8(addresses[index]);
    this.touched = touched;
  }

  private insert(keys: Bytes, start: number, end: number): number {
    const address = this.arena.allocate(this.width) + this.width;
    this.arena.append(keys, start, end);
    this.size++;
    return address;
  }

  private grow(): void {
    const old = this.slots;
    const slots = new Int32Array(2 * old.length);
    const mask = slots.length - 2;
    for (let from = 0; from < old.length; from += 2) {
      if (old[from + 1] === 0) continue;
      let slot = old[from] & mask;
      while (slots[slot + 1] !== 0) slot = (slot + 2) & mask;
      slots[slot] = old[from];
      slots[slot + 1] = old[from + 1];
    }
    this.slots = slots;
  }
}
