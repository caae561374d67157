/** Comparing values of one type, and finding them in arrays and sets. */
import { ByteMap } from "../memory/byte-map.ts";
import { bytes } from "../memory/heap.ts";
import { search } from "../patterns.ts";
import { compareBytes } from "../values/compare.ts";
import { find, holdsAt } from "./search.ts";
import { type Integer, raise, stringOf, type Text, textIn, type Value } from "./values.ts";

type Scalar = Text | Integer | boolean;

/** Negative, zero or positive. For UTF-8 this is code point order. */
export function compareTexts(a: Text, b: Text): number {
  return compareBytes(bytes, a.start, a.end, bytes, b.start, b.end);
}

export function equalTexts(a: Text, b: Text): boolean {
  return a.end - a.start === b.end - b.start && holdsAt(a.start, b);
}

/** False for null. */
export function isEqual(a: Scalar | null, b: Scalar | null): boolean {
  return a !== null && b !== null && (typeof a === "object" ? equalTexts(a, b as Text) : a === b);
}

function isAtMost(a: Scalar, b: Scalar): boolean {
  return typeof a === "object" ? compareTexts(a, b as Text) <= 0 : a <= (b as typeof a);
}

export function isNotDistinct(a: Scalar | null, b: Scalar | null): boolean {
  return Object.is(a, b) || isEqual(a, b);
}

export function unlessEqual(a: Scalar | null, b: Scalar | null): Scalar | null {
  return isEqual(a, b) ? null : a;
}

export function isBetween(value: Scalar | null, low: Scalar | null, high: Scalar | null): boolean | null {
  if (value === null) return null;
  if ((low !== null && !isAtMost(low, value)) || (high !== null && !isAtMost(value, high))) return false;
  return low === null || high === null ? null : true;
}

/** NaN wins over all others. */
export function greatest(values: readonly Scalar[]): Scalar {
  return values.reduce((best, value) => (Number.isNaN(best) || isAtMost(value, best) ? best : value));
}

export function least(values: readonly Scalar[]): Scalar {
  return values.reduce((best, value) => (Number.isNaN(best) || isAtMost(best, value) ? best : value));
}

export function isAmong(value: Scalar | null, others: readonly (Scalar | null)[] | null): boolean | null {
  if (others === null || others.length === 0) return false;
  if (value === null) return null;
  for (let index = 0; index < others.length; index++) if (isEqual(value, others[index])) return true;
  return others.includes(null) ? null : false;
}

export function hasElement(elements: readonly Scalar[], value: Scalar): boolean {
  return elements.some((element) => isNotDistinct(element, value));
}

export const setOf = (values: readonly Scalar[]): Set<Scalar> => new Set(values);

export function isInSet(value: Scalar | null, set: Set<Scalar>): boolean | null {
  return value === null ? null : set.has(value);
}

export function setOfTexts(texts: readonly Text[]): ByteMap {
  const set = new ByteMap();
  for (const text of texts) if (!isInTexts(text, set)) set.add(0, text.start, text.end, 0);
  return set;
}

export function isInTexts(text: Text | null, set: ByteMap): boolean | null {
  return text === null ? null : set.get(0, text.start, text.end) >= 0;
}

export function matches(text: Text, pattern: RegExp): boolean {
  return search(pattern, stringOf(text)) !== null;
}

/** `how` is `OFFSET` or `ORDINAL`, with or without `SAFE_`. */
function indexOf(position: Integer, how: string): number {
  return Number(position) - (how === "ORDINAL" || how === "SAFE_ORDINAL" ? 1 : 0);
}

function noElement(how: string): null {
  if (how === "SAFE_OFFSET" || how === "SAFE_ORDINAL") return null;
  return raise(`the array has no element at that position; SAFE_${how} gives null there`);
}

export function elementAt(array: readonly Value[], position: Integer, how: string): Value {
  const index = indexOf(position, how);
  return index >= 0 && index < array.length ? array[index] : noElement(how);
}

/** An element of the text's pieces, for a delimiter that is not empty. */
export function pieceAt({ start, end, isPlain }: Text, delimiter: Text, position: Integer, how: string): Text | null {
  for (let left = indexOf(position, how); left >= 0; left--) {
    const stop = find(start, end, delimiter);
    if (left === 0) return textIn(start, stop < 0 ? end : stop, isPlain);
    if (stop < 0) break;
    start = stop + delimiter.end - delimiter.start;
  }
  return noElement(how);
}
