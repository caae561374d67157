import { Writer } from "./bytes.ts";
import type { Splitter } from "./splitter.ts";

/** So many bits are left of a word that starts at any bit. */
const STRIDE = 24;

/** How many bytes the White_Space character at `at` has, or 0 if there is none. */
function spaceAt(bytes: Uint8Array, at: number): number {
  const lead = bytes[at];
  if (lead < 0x80) return lead === 0x20 || (lead >= 0x09 && lead <= 0x0d) ? 1 : 0;
  if (lead === 0xc2) return bytes[at + 1] === 0x85 || bytes[at + 1] === 0xa0 ? 2 : 0;
  if (lead >> 4 !== 0xe) return 0;
  const code = ((lead & 0x0f) << 12) | ((bytes[at + 1] & 0x3f) << 6) | (bytes[at + 2] & 0x3f);
  if (code === 0x3000 || code === 0x1680 || (code >= 0x2000 && code <= 0x200a)) return 3;
  return code === 0x2028 || code === 0x2029 || code === 0x202f || code === 0x205f ? 3 : 0;
}

/**
 * Sets a bit for each byte that hints at white space, and perhaps for others. Every such character has a byte below
 * 0x21, a lead of 0xC2 or 0xE2, or else 0x80 as its last byte; kana and kanji seldom have any of those.
 */
function markHints(text: BigInt64Array, count: number, hints: Uint8Array): void {
  // V8 makes no BigInts as long as they go from one local array to another. With the module's own it may.
  const product = new BigUint64Array(1);
  const productBytes = new Uint8Array(product.buffer);
  for (let index = 0; index < count; index++) {
    const long = text[index];
    const low = long & 0x7f7f7f7f7f7f7f7fn;
    const asciiPasses = (low + 0x5f5f5f5f5f5f5f5fn) | long;
    const otherPasses =
      (low + 0x7f7f7f7f7f7f7f7fn) & (((low | 0x2020202020202020n) ^ 0x6262626262626262n) + 0x7f7f7f7f7f7f7f7fn);
    // The multiplication gathers the top bits of the eight bytes, in order, into the last.
    product[0] =
      (asciiPasses & (otherPasses | (long ^ 0x8080808080808080n)) & 0x8080808080808080n) * 0x0002040810204081n;
    hints[index] = ~productBytes[7];
  }
}

export function splitAtWhitespace(): Splitter {
  const hints = new Writer();
  const survey = (text: BigInt64Array, length: number): void => {
    hints.reserve(length >> 3);
    markHints(text, (length + 7) >> 3, hints.bytes);
  };
  const split: Splitter = (text, start, end, emit) => {
    const { bytes } = text;
    for (let from = start; from < end; from = (from + STRIDE) | 0) {
      const left = (end - from) | 0;
      const wanted = ~(-1 << (left < STRIDE ? left : STRIDE));
      for (let bits = (hints.view.getInt32(from >> 3, true) >> (from & 7)) & wanted; bits !== 0; bits &= bits - 1) {
        let lead = (from + 31 - Math.clz32(bits & (0 - bits))) | 0;
        let size = 1;
        if (bytes[lead] !== 0x20) {
          while ((bytes[lead] & 0xc0) === 0x80) lead--;
          size = spaceAt(bytes, lead);
          if (size === 0) continue;
        }
        if (lead > start) emit(text, start, lead);
        start = (lead + size) | 0;
      }
    }
    if (start < end) emit(text, start, end);
  };
  return Object.assign(split, { survey });
}
