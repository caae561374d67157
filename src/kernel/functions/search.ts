/** Finds text in text. One character's UTF-8 never lies inside another's, so strings and bytes are searched alike. */
import { bytes, view } from "../memory/heap.ts";
import { firstMarked, marks } from "../memory/scan.ts";
import { countCharacters } from "./characters.ts";
import type { Text } from "./values.ts";

/** Up to this length, a needle is compared afresh at each place where it may start. */
const SHORT_NEEDLE = 64;

/** Whether the bytes from `at` on are those of `part`. */
export function holdsAt(at: number, { start, end }: Text): boolean {
  for (; start + 4 <= end; start = (start + 4) | 0, at = (at + 4) | 0) {
    if (view.getInt32(at, true) !== view.getInt32(start, true)) return false;
  }
  for (; start < end; start++, at++) if (bytes[at] !== bytes[start]) return false;
  return true;
}

/** Where `needle` first starts in a range of the heap, or -1. */
export function find(start: number, end: number, needle: Text): number {
  const length = needle.end - needle.start;
  if (length === 0) return start;
  if (length > SHORT_NEEDLE) return length > end - start ? -1 : findLong(start, end, needle.start, length);
  const firsts = Math.imul(bytes[needle.start], 0x01010101);
  const last = end - length;
  for (let at = start; at <= last;) {
    const mask = marks(view.getInt32(at, true), firsts);
    if (mask === 0) at = (at + 4) | 0;
    else if ((at = (at + firstMarked(mask)) | 0) <= last && holdsAt(at, needle)) return at;
    else at++;
  }
  return -1;
}

/** Knuth, Morris and Pratt's search, which takes linear time however much the needle repeats itself. */
function findLong(start: number, end: number, needle: number, length: number): number {
  const borders = new Int32Array(length);
  const extend = (matched: number, byte: number): number => {
    while (matched > 0 && bytes[needle + matched] !== byte) matched = borders[matched - 1];
    return bytes[needle + matched] === byte ? matched + 1 : 0;
  };
  for (let index = 1; index < length; index++) borders[index] = extend(borders[index - 1], bytes[needle + index]);
  for (let at = start, matched = 0; at < end; at++) {
    if ((matched = extend(matched, bytes[at])) === length) return at + 1 - length;
  }
  return -1;
}

export function hasPrefix(text: Text, prefix: Text): boolean {
  return prefix.end - prefix.start <= text.end - text.start && holdsAt(text.start, prefix);
}

export function hasSuffix(text: Text, suffix: Text): boolean {
  const at = text.end - (suffix.end - suffix.start);
  return at >= text.start && holdsAt(at, suffix);
}

export function bytePosition({ start, end }: Text, needle: Text): number {
  const at = find(start, end, needle);
  return at < 0 ? 0 : at - start + 1;
}

export function characterPosition({ start, end }: Text, needle: Text): number {
  const at = find(start, end, needle);
  return at < 0 ? 0 : countCharacters(start, at) + 1;
}
