// In memory a key is its int32 length and its bytes, padded with zeros to whole blocks. Most keys fit one block, so
// hashing, comparing and copying them takes no branch that depends on their length.
import { Writer } from "./bytes.ts";

export const KEY_BLOCK = 24;
/** How many keys are looked up together, so that their cache misses overlap. */
export const BATCH_KEYS = 256;
const BATCH_BYTES = 1 << 16;

/** Starts a key, whose bytes the caller then writes to `out`. Returns its address. */
export function beginKey(out: Writer): number {
  out.reserve(4);
  out.length += 4;
  return out.length - 4;
}

export function endKey(out: Writer, address: number): void {
  const end = out.length;
  out.reserve(KEY_BLOCK);
  const { view } = out;
  view.setInt32(address, end - address - 4, true);
  view.setFloat64(end, 0, true);
  view.setFloat64(end + 8, 0, true);
  view.setFloat64(end + 16, 0, true);
  out.length = address + paddedSize(end - address - 4);
}

export function paddedSize(keyLength: number): number {
  return (((keyLength + 3 + KEY_BLOCK) / KEY_BLOCK) | 0) * KEY_BLOCK;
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

  /** Returns whether the batch is full. */
  end(): boolean {
    endKey(this.out, this.bounds[this.count]);
    this.bounds[++this.count] = this.out.length;
    return this.count === BATCH_KEYS || this.out.length > BATCH_BYTES;
  }

  clear(): void {
    this.count = this.out.length = 0;
  }
}
