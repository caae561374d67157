/** Orders two ranges: negative, zero or positive. For UTF-8 this is code point order. */
export function compareBytes(
  a: Uint8Array,
  aStart: number,
  aEnd: number,
  b: Uint8Array,
  bStart: number,
  bEnd: number,
): number {
  const shared = Math.min(aEnd - aStart, bEnd - bStart);
  for (let index = 0; index < shared; index++) {
    if (a[aStart + index] !== b[bStart + index]) return a[aStart + index] - b[bStart + index];
  }
  return aEnd - aStart - (bEnd - bStart);
}
