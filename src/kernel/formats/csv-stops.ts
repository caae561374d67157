import { bytes } from "../heap.ts";

export const STOP_BLOCK = 32;
const WINDOW_BYTES = 4096;

/**
 * A bit for each byte at which a cell may end or need a closer look: the delimiter, quotes, backslashes and control
 * bytes. They are found for many rows at a time, with no branch to mispredict.
 */
export class Stops {
  private readonly words = new Int32Array(WINDOW_BYTES / 32 + 2);
  private readonly marks = new Uint8Array(this.words.buffer);
  private readonly pattern = new BigUint64Array(1);
  private readonly patternBytes = new Uint8Array(this.pattern.buffer);
  private readonly longs = new BigUint64Array(bytes.buffer);
  private readonly product = new BigUint64Array(1);
  private readonly productBytes = new Uint8Array(this.product.buffer);
  /** The positions that `from` can answer for. */
  private start = 0;
  private end = 0;

  /** Call when the heap has new input, before `from`. The delimiter is ASCII. */
  reset(delimiter: number): void {
    if (this.patternBytes[0] !== delimiter) this.patternBytes.fill(delimiter);
    this.end = 0;
  }

  /** The bits of the `STOP_BLOCK` bytes from `at` on. */
  from(at: number, limit: number): number {
    if (at >= this.end || at < this.start) this.mark(at, limit);
    const offset = (at - this.start) | 0;
    const word = offset >> 5;
    return (this.words[word] >>> offset) | ((this.words[(word + 1) | 0] << 1) << ~offset);
  }

  private mark(at: number, limit: number): void {
    this.start = at & ~7;
    this.end = Math.min(this.start + WINDOW_BYTES, Math.max(at, limit) + 1);
    // V8 makes no BigInts as long as they go from one local array to another. With the module's own it may.
    const { longs, product, productBytes, marks } = this;
    const pattern = this.pattern[0];
    const first = at >> 3;
    const count = (this.end - this.start + STOP_BLOCK + 7) >> 3;
    for (let index = 0; index < count; index++) {
      const long = longs[(first + index) | 0];
      const low = long & 0x7f7f7f7f7f7f7f7fn;
      // XOR with 2 puts the quote right after the control bytes.
      const passes =
        ((low ^ pattern) + 0x7f7f7f7f7f7f7f7fn) &
        ((low ^ 0x5c5c5c5c5c5c5c5cn) + 0x7f7f7f7f7f7f7f7fn) &
        ((low ^ 0x0202020202020202n) + 0x5f5f5f5f5f5f5f5fn);
      // The multiplication gathers the top bits of the eight bytes, in order, into the last.
      product[0] = ((passes | long) & 0x8080808080808080n) * 0x0002040810204081n;
      marks[index] = ~productBytes[7];
    }
  }
}
