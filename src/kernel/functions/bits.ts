/** The bit operators, on the 64 bits of an integer and on bytes. */
import { bytes, room } from "../memory/heap.ts";
import { type Integer, integerOf, raise, type Text, writtenText } from "./values.ts";

const WORD = 2 ** 32;
const NEGATIVE_SHIFT = "bits cannot be shifted by a negative number";

const highWord = (value: number): number => Math.floor(value / WORD);

/** The bits of two safe integers can make -2^53, which is not one. */
function fromWords(high: number, low: number): Integer {
  const value = high * WORD + (low >>> 0);
  return Number.isSafeInteger(value) ? value : BigInt(value);
}

export function andIntegers(a: Integer, b: Integer): Integer | null {
  if (typeof a === "number" && typeof b === "number") return fromWords(highWord(a) & highWord(b), a & b);
  return integerOf(BigInt(a) & BigInt(b));
}

export function orIntegers(a: Integer, b: Integer): Integer | null {
  if (typeof a === "number" && typeof b === "number") return fromWords(highWord(a) | highWord(b), a | b);
  return integerOf(BigInt(a) | BigInt(b));
}

export function xorIntegers(a: Integer, b: Integer): Integer | null {
  if (typeof a === "number" && typeof b === "number") return fromWords(highWord(a) ^ highWord(b), a ^ b);
  return integerOf(BigInt(a) ^ BigInt(b));
}

export function invertInteger(value: Integer): Integer | null {
  return xorIntegers(value, -1);
}

export function shiftIntegerLeft(value: Integer, count: Integer): Integer | null {
  if (count < 0) return raise(NEGATIVE_SHIFT);
  if (typeof count !== "number" || count >= 64) return 0;
  const product = Number(value) * powerOfTwo(count);
  return Number.isSafeInteger(product) ? product : integerOf(BigInt.asIntN(64, BigInt(value) << BigInt(count)));
}

/** Zeros come in, whatever the sign. */
export function shiftIntegerRight(value: Integer, count: Integer): Integer | null {
  if (count < 0) return raise(NEGATIVE_SHIFT);
  if (typeof count !== "number" || count >= 64) return 0;
  if (typeof value === "number" && value >= 0) return Math.floor(value / powerOfTwo(count));
  return count === 0 ? value : integerOf(BigInt.asUintN(64, BigInt(value)) >> BigInt(count));
}

/** Up to 63, and far quicker than `**`. */
function powerOfTwo(count: number): number {
  return ((1 << (count & 31)) >>> 0) * (count < 32 ? 1 : WORD);
}

function combine(a: Text, b: Text, operator: (a: number, b: number) => number): Text | null {
  const length = a.end - a.start;
  if (length !== b.end - b.start) return raise("the bytes on both sides of a bit operator must have one length");
  const out = room(length);
  for (let index = 0; index < length; index++)
    bytes[out + index] = operator(bytes[a.start + index], bytes[b.start + index]);
  return writtenText(out + length, false);
}

export function andBytes(a: Text, b: Text): Text | null {
  return combine(a, b, (x, y) => x & y);
}

export function orBytes(a: Text, b: Text): Text | null {
  return combine(a, b, (x, y) => x | y);
}

export function xorBytes(a: Text, b: Text): Text | null {
  return combine(a, b, (x, y) => x ^ y);
}

export function invertBytes(value: Text): Text | null {
  return combine(value, value, (x) => ~x);
}

/** As many bytes again, from the bit at `offset` on. Outside the value there are zeros. */
function bitsFrom({ start, end }: Text, offset: number): Text {
  const byteAt = (at: number): number => (at >= start && at < end ? bytes[at] : 0);
  const first = start + Math.floor(offset / 8);
  const out = room(end - start);
  for (let index = 0; index < end - start; index++)
    bytes[out + index] = ((byteAt(first + index) << 8) | byteAt(first + index + 1)) >> (8 - (offset & 7));
  return writtenText(out + end - start, false);
}

export function shiftBytesLeft(value: Text, count: Integer): Text | null {
  return count < 0 ? raise(NEGATIVE_SHIFT) : bitsFrom(value, Number(count));
}

export function shiftBytesRight(value: Text, count: Integer): Text | null {
  return count < 0 ? raise(NEGATIVE_SHIFT) : bitsFrom(value, -Number(count));
}
