import { bytes } from "../memory/heap.ts";
import { compareBytes } from "../values/compare.ts";
import type { Text } from "./values.ts";

/** Negative, zero or positive. For UTF-8 this is code point order. */
export function compareTexts(a: Text, b: Text): number {
  return compareBytes(bytes, a.start, a.end, bytes, b.start, b.end);
}

export function equalTexts(a: Text, b: Text): boolean {
  return a.end - a.start === b.end - b.start && compareTexts(a, b) === 0;
}
