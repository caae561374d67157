// In memory a key is its int32 length and its bytes, padded with zeros to whole blocks. Most keys fit one block, so
// hashing, comparing and copying them takes no branch that depends on their length.
import type { Column } from "./batch.ts";
import { Writer } from "./bytes.ts";
import { NULL, putText } from "./sortable.ts";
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
  out.length = seal(out.view, address, out.length);
}

/** Returns where the padding ends. */
function seal(view: DataView, address: number, end: number): number {
  const length = (end - address - 4) | 0;
  view.setInt32(address, length, true);
  view.setFloat64(end, 0, true);
  view.setFloat64((end + 8) | 0, 0, true);
  view.setFloat64((end + 16) | 0, 0, true);
  return (address + paddedSize(length)) | 0;
}

export function paddedSize(keyLength: number): number {
  return Math.imul(((keyLength + 3 + KEY_BLOCK) >>> 0) / KEY_BLOCK, KEY_BLOCK);
}

/** Where the bytes of the key at `address` end. They start at `address + 4`. */
export function keyEnd(view: DataView, address: number): number {
  return address + 4 + view.getInt32(address, true);
}

/** Keys that wait to be looked up. */
export class KeyBatch {
  readonly out = new Writer();
  /** Key `i` lies from `bounds[i]` to `bounds[i + 1]`. */
  readonly bounds = new Int32Array(BATCH_KEYS + 1);
  /** The address of each key's entry, once a table has looked them up. */
  readonly found = new Int32Array(BATCH_KEYS);
  count = 0;

  begin(): Writer {
    beginKey(this.out);
    return this.out;
  }

  end(): void {
    endKey(this.out, this.bounds[this.count]);
    this.bounds[++this.count] = this.out.length;
  }

  /** Fills an empty batch with keys of one string each, which is the most common key by far. */
  fillWithText(cells: Bytes, { starts, ends }: Column, count: number): void {
    const { out, bounds } = this;
    let size = 0;
    for (let item = 0; item < count; item++) size = (size + ends[item] - starts[item]) | 0;
    out.reserve(size + count * (5 + KEY_BLOCK));
    const [keys, text] = [out.view, cells.view];
    let address = 0;
    for (let item = 0; item < count; item++) {
      let end = (address + 5) | 0;
      if (starts[item] === 0) keys.setUint8(end - 1, NULL);
      else end = putText(keys, (address + 4) | 0, text, starts[item], ends[item]);
      bounds[item + 1] = address = seal(keys, address, end);
    }
    this.count = count;
    out.length = address;
  }

  clear(): void {
    this.count = this.out.length = 0;
  }
}
