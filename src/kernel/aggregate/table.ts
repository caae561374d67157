import { Arena } from "./arena.ts";
import { BATCH_KEYS, hashKey, KEY_BLOCK, KeyBatch } from "./keys.ts";
import { SORT_BYTES, sortKeys } from "./sort.ts";
import type { Bytes } from "./splitter.ts";
import { touch, walk } from "./touch.ts";

const FIRST_SLOTS = 4 * BATCH_KEYS;
/** The most that an entry's share of the slots comes to: they take 4 bytes, and at least a quarter are in use. */
const SLOT_BYTES = 16;
const CACHE_LINE = 64;

/** A slot is 0, or else an address, whose lowest bits are always free, with the highest bits of its key's hash. */
const TAG_BITS = 4;
const TAG_MASK = (1 << TAG_BITS) - 1;
const tagOf = (hash: number): number => hash >>> (32 - TAG_BITS);
const slotFor = (address: number, hash: number): number => ((address >> 3) << TAG_BITS) | tagOf(hash);
const addressIn = (slot: number): number => (slot >>> TAG_BITS) << 3;

/** Finds for each hash the first entry that has its tag, or 0. */
function guessAll(slots: Int32Array, { hashes, found, count }: KeyBatch): void {
  const mask = slots.length - 1;
  // No branch here waits for memory, so the processor fetches many slots at once.
  for (let index = 0; index < count; index++) found[index] = slots[hashes[index] & mask];
  for (let index = 0; index < count; index++) {
    let place = hashes[index];
    let slot = found[index];
    for (const tag = tagOf(place); (slot & TAG_MASK) !== tag && slot !== 0;) slot = slots[(place = (place + 1) & mask)];
    found[index] = addressIn(slot);
  }
}

/** Counts in longs, which the engine compares without making BigInts. It never reads past the shorter key. */
function sameKey(keys: BigInt64Array, at: number, end: number, arena: BigInt64Array, other: number): boolean {
  do {
    if (keys[at] !== arena[other] || keys[(at + 1) | 0] !== arena[(other + 1) | 0]) return false;
    if (keys[(at + 2) | 0] !== arena[(other + 2) | 0]) return false;
    other = (other + KEY_BLOCK / 8) | 0;
  } while ((at = (at + KEY_BLOCK / 8) | 0) < end);
  return true;
}

/** The first key from `index` on whose guess is wrong, or else `count`. */
function nextWrong({ out, bounds, found, count }: KeyBatch, arena: BigInt64Array, index: number): number {
  const keys = out.longs;
  for (; index < count; index++) {
    const address = found[index];
    if (address === 0 || !sameKey(keys, bounds[index] >> 3, bounds[index + 1] >> 3, arena, address >> 3)) break;
  }
  return index;
}

/** A hash table from keys to partials. An entry's address is that of its key; its partial is the `width` bytes before. */
export class Table {
  readonly arena: Arena;
  readonly width: number;
  size = 0;
  /** Open addressing. Every thread's slots should fit in the cache together, so each is one word. */
  private slots = new Int32Array(FIRST_SLOTS);
  /** Keeps a long key from pushing the short ones after it across lines of the cache. */
  private readonly alignment: number;
  /** In the order of the arena, so that sorting begins by reading that from end to end. */
  private addresses = new Int32Array(FIRST_SLOTS / 2);
  private readonly single = new KeyBatch();

  constructor(width: number, likelyBytes?: number) {
    this.width = width;
    this.alignment = Math.min(CACHE_LINE, (width + KEY_BLOCK) & -(width + KEY_BLOCK));
    this.arena = new Arena(likelyBytes);
  }

  /** With what sorting it will take. */
  get usedBytes(): number {
    return this.arena.length + this.size * (SLOT_BYTES + SORT_BYTES);
  }

  /** Fills `batch.found`, making entries for new keys. */
  findAll(batch: KeyBatch): void {
    const { found, count } = batch;
    const { arena } = this;
    if (2 * (this.size + count) > this.slots.length) this.grow();
    batch.hash();
    guessAll(this.slots, batch);
    touch(arena.words, found, 0, count);
    for (let index = 0; (index = nextWrong(batch, arena.longs, index)) < count; index++) {
      found[index] = this.findOrInsert(batch, index);
    }
  }

  /** The address of one key's entry. */
  find(key: Bytes, start: number, end: number): number {
    const { single } = this;
    single.clear();
    single.begin().append(key, start, end);
    single.end();
    if (2 * this.size >= this.slots.length) this.grow();
    single.hash();
    return this.findOrInsert(single, 0);
  }

  /** Gives every entry's address in the order of their keys, and then -1. */
  inOrder(): () => number {
    const { arena, size } = this;
    const addresses = this.addresses.subarray(0, size);
    sortKeys(arena.view, addresses);
    return walk(arena.words, addresses, KEY_BLOCK - 4);
  }

  clear(): void {
    if (this.size > 0) this.slots.fill(0);
    this.size = 0;
    this.arena.clear();
  }

  private findOrInsert({ out, bounds, hashes }: KeyBatch, index: number): number {
    const { slots, arena } = this;
    const mask = slots.length - 1;
    const hash = hashes[index];
    const start = bounds[index];
    const end = bounds[index + 1];
    let place = hash & mask;
    for (let slot; (slot = slots[place]) !== 0; place = (place + 1) & mask) {
      if ((slot & TAG_MASK) !== tagOf(hash)) continue;
      if (sameKey(out.longs, start >> 3, end >> 3, arena.longs, addressIn(slot) >> 3)) return addressIn(slot);
    }
    arena.align(this.alignment);
    const address = arena.allocate(this.width) + this.width;
    arena.append(out, start, end);
    this.addresses[this.size++] = address;
    slots[place] = slotFor(address, hash);
    return address;
  }

  /** Entries go back in the order in which they came, so the frequent keys, which came early, are found at once. */
  private grow(): void {
    const slots = new Int32Array(2 * this.slots.length);
    const addresses = new Int32Array(slots.length / 2);
    const mask = slots.length - 1;
    addresses.set(this.addresses);
    [this.slots, this.addresses] = [slots, addresses];
    for (let index = 0; index < this.size; index++) {
      const hash = hashKey(this.arena.words, addresses[index]);
      let place = hash & mask;
      while (slots[place] !== 0) place = (place + 1) & mask;
      slots[place] = slotFor(addresses[index], hash);
    }
  }
}
