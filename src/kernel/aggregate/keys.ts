// In memory a key is its int32 length and its bytes, padded with zeros to whole blocks. Most keys fit one block, so
// hashing, comparing and copying them takes no branch that depends on their length.
import type { Column } from "./batch.ts";
import { Writer } from "./bytes.ts";
import { hashBlock, SEED } from "./hash.ts";
import { END, NULL, SHIFT, sortableOf } from "./sortable.ts";
import type { Bytes } from "./splitter.ts";

export const KEY_BLOCK = 24;
/** How many keys are looked up together, so that their cache misses overlap. */
export const BATCH_KEYS = 512;

/** Starts a key, whose bytes the caller then writes to `out`. Returns its address. */
export function beginKey(out: Writer): number {
  out.reserve(4);
  out.length += 4;
  return out.length - 4;
}

export function endKey(out: Writer, address: number): void {
  out.reserve(KEY_BLOCK);
  const { view, length: end } = out;
  view.setInt32(address, end - address - 4, true);
  view.setFloat64(end, 0, true);
  view.setFloat64(end + 8, 0, true);
  view.setFloat64(end + 16, 0, true);
  out.length = address + paddedSize(end - address - 4);
}

export function paddedSize(keyLength: number): number {
  return Math.imul(((keyLength + 3 + KEY_BLOCK) >>> 0) / KEY_BLOCK, KEY_BLOCK);
}

/** Where the bytes of the key at `address` end. They start at `address + 4`. */
export function keyEnd(view: DataView, address: number): number {
  return address + 4 + view.getInt32(address, true);
}

export function hashKey(keys: Int32Array, address: number): number {
  let hash = SEED;
  let at = address >> 2;
  for (let left = keys[at] + 4; left > 0; left -= KEY_BLOCK, at += KEY_BLOCK / 4) {
    hash = hashBlock(hash, keys[at], keys[at + 1], keys[at + 2], keys[at + 3], keys[at + 4], keys[at + 5]);
  }
  return hash;
}

/** The longest string whose key, with its length and its end mark, is one block. */
const SHORT_TEXT = KEY_BLOCK - 5;

/** Eight words for each length of a short string: those that mask its bytes, and those that then make them sortable. */
const MASKS = new Int32Array(8 * (SHORT_TEXT + 1));
const SHIFTS = new Int32Array(MASKS.length);
for (let length = 0; length <= SHORT_TEXT; length++) {
  new Uint8Array(MASKS.buffer, 32 * length).fill(0xff, 0, length);
  new Uint8Array(SHIFTS.buffer, 32 * length).fill(SHIFT, 0, length)[length] = END;
}

/** Keys that wait to be looked up. */
export class KeyBatch {
  readonly out = new Writer();
  /** Key `i` lies from `bounds[i]` to `bounds[i + 1]`. */
  readonly bounds = new Int32Array(BATCH_KEYS + 1);
  readonly hashes = new Int32Array(BATCH_KEYS);
  /** The address of each key's entry, once a table has looked them up. */
  readonly found = new Int32Array(BATCH_KEYS);
  count = 0;
  private hashed = 0;

  begin(): Writer {
    beginKey(this.out);
    return this.out;
  }

  end(): void {
    endKey(this.out, this.bounds[this.count]);
    this.bounds[++this.count] = this.out.length;
  }

  /** Adds a key for each string of a column. It is the most common key by far, so short ones take a shortcut. */
  addStrings(cells: Bytes, column: Column, count: number): void {
    for (;;) {
      this.out.reserve(count * KEY_BLOCK);
      this.count = this.hashed = this.addShortStrings(cells.view, column, count);
      this.out.length = this.bounds[this.count];
      if (this.count === count) return;
      const [start, end] = [column.starts[this.count], column.ends[this.count]];
      if (start === 0) this.begin().byte(NULL);
      else sortableOf("string").write(this.begin(), cells, start, end);
      this.end();
      this.hash();
    }
  }

  /** Brings `hashes` up to date. Reading a key back as soon as it is written would stall the processor. */
  hash(): void {
    const { bounds, hashes, count, hashed } = this;
    const keys = this.out.words;
    this.hashed = count;
    for (let index = hashed; index < count; index++) hashes[index] = hashKey(keys, bounds[index]);
  }

  clear(): void {
    this.count = this.hashed = this.out.length = 0;
  }

  /** Writes and hashes keys in one go, and returns the first item whose string is null or long. */
  private addShortStrings(text: DataView, { starts, ends }: Column, count: number): number {
    const { bounds, hashes } = this;
    const keys = this.out.words;
    let item = this.count;
    for (let at = bounds[item] >> 2; item < count; item++, at = (at + KEY_BLOCK / 4) | 0) {
      const start = starts[item];
      const length = (ends[item] - start) | 0;
      if (start === 0 || length > SHORT_TEXT) break;
      const mask = length << 3;
      hashes[item] = hashBlock(
        SEED,
        (keys[at] = (length + 1) | 0),
        (keys[(at + 1) | 0] = ((text.getInt32(start, true) & MASKS[mask]) + SHIFTS[mask]) | 0),
        (keys[(at + 2) | 0] = ((text.getInt32((start + 4) | 0, true) & MASKS[mask | 1]) + SHIFTS[mask | 1]) | 0),
        (keys[(at + 3) | 0] = ((text.getInt32((start + 8) | 0, true) & MASKS[mask | 2]) + SHIFTS[mask | 2]) | 0),
        (keys[(at + 4) | 0] = ((text.getInt32((start + 12) | 0, true) & MASKS[mask | 3]) + SHIFTS[mask | 3]) | 0),
        (keys[(at + 5) | 0] = ((text.getInt32((start + 16) | 0, true) & MASKS[mask | 4]) + SHIFTS[mask | 4]) | 0),
      );
      bounds[item + 1] = (at << 2) + KEY_BLOCK;
    }
    return item;
  }
}
