import type { Bytes } from "./splitter.ts";

/** So many digits, and the power of ten that scales them, are exact in a double. */
const EXACT_DIGITS = 15;

/** The value of a float's canonical text. */
export function readFloat({ bytes }: Bytes, start: number, end: number): number {
  const negative = bytes[start] === 0x2d;
  let at = negative ? start + 1 : start;
  let digits = 0;
  let scale = 0;
  if (end - at <= EXACT_DIGITS) {
    for (; at < end; at++) {
      const digit = bytes[at] - 0x30;
      if (bytes[at] === 0x2e) scale = 1;
      else if (digit >>> 0 > 9) break;
      else {
        digits = digits * 10 + digit;
        scale *= 10;
      }
    }
  }
  if (at < end) return Number(bytes.toString("latin1", start, end));
  return (negative ? -digits : digits) / (scale || 1);
}
