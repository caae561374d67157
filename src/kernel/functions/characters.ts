/** Code points in the heap's UTF-8. On other bytes these give some answer, and stay in their range. */
import { bytes, view } from "../memory/heap.ts";
import { isDigit } from "../memory/scan.ts";

const TOP_BITS = 0x80808080 | 0;

/** As C's `isspace`, which takes a vertical tab and a form feed where JSON does not. */
export function isAsciiSpace(byte: number): boolean {
  return byte === 32 || (byte >= 9 && byte <= 13);
}

/** -1 for a byte that is no hexadecimal digit. */
export function hexValue(byte: number): number {
  if (isDigit(byte)) return byte - 48;
  return ((byte | 32) - 97) >>> 0 < 6 ? (byte | 32) - 87 : -1;
}

export function isContinuation(byte: number): boolean {
  return (byte & 0xc0) === 0x80;
}

/** The first byte that is not ASCII, or `end`. */
export function skipAscii(at: number, end: number): number {
  while (at + 4 <= end && (view.getInt32(at, true) & TOP_BITS) === 0) at = (at + 4) | 0;
  while (at < end && bytes[at] < 0x80) at++;
  return at;
}

export function countCharacters(start: number, end: number): number {
  let count = end - start;
  for (let at = skipAscii(start, end); at < end; at++) if (isContinuation(bytes[at])) count--;
  return count;
}

/** Stops at `end`. */
export function skipCharacters(start: number, end: number, count: number): number {
  if (count >= end - start) return end;
  let at = skipAscii(start, start + count);
  for (let left = start + count - at; left > 0 && at < end; left--) at = nextCharacter(at, end);
  return at;
}

/** Stops at `start`. */
export function skipCharactersBack(start: number, end: number, count: number): number {
  let at = end;
  for (let left = count; left > 0 && at > start; left--) at = previousCharacter(start, at);
  return at;
}

export function nextCharacter(at: number, end: number): number {
  do at++;
  while (at < end && isContinuation(bytes[at]));
  return at;
}

export function previousCharacter(start: number, at: number): number {
  do at--;
  while (at > start && isContinuation(bytes[at]));
  return at;
}

/** The code point that a range spells. */
export function codePointIn(start: number, end: number): number {
  if (end - start === 1) return bytes[start];
  let point = bytes[start] & (0x7f >> (end - start));
  for (let at = start + 1; at < end; at++) point = (point << 6) | (bytes[at] & 63);
  return point;
}
