/**
 * The values that expressions compute with. Null is `null`, and the others are:
 *
 * | Type | Value |
 * |---|---|
 * | string, bytes, geography | `Text` |
 * | json, record | `Text` of compact JSON. A record has all its fields, in order, as a row in JSON lines has them |
 * | integer | `Integer` |
 * | float, boolean | `number`, `boolean` |
 * | numeric, bignumeric | `bigint`, which counts units of the last decimal place |
 * | date | `number` of days since 1970 |
 * | timestamp, datetime, time | `Integer` of microseconds since 1970, or since midnight |
 * | an array | An array of values, which no function changes |
 */
import { UserError } from "../errors.ts";
import {
  asBuffer,
  bytes,
  CONSTANTS_END,
  CONSTANTS_START,
  heap,
  room,
  scratch,
  textAt,
  transfer,
} from "../memory/heap.ts";

export type Value = Text | Integer | boolean | readonly Value[] | null;

/** A range of the heap, which lasts as long as its record does. */
export interface Text {
  readonly start: number;
  readonly end: number;
  /** Known to hold no quote, backslash or control byte, so that JSON can take it as it is. */
  readonly isPlain: boolean;
}

/** A `number` wherever that is exact, and never -0. Each value so has one form, and `===` and `<` work on all. */
export type Integer = number | bigint;

/**
 * The error that an expression has met. Throwing would cost more than all else that a row needs, so a function raises
 * it and gives null, and the column looks here once it has its value.
 */
export const raised = { reason: null as string | null, value: null as Text | null };

/** `reason` never quotes data, which may be a secret. With a `value`, it reads on from that: `"12x" is not an integer`. */
export function raise(reason: string, value: Text | null = null): null {
  if (raised.reason === null) {
    raised.reason = reason;
    raised.value = value;
  }
  return null;
}

/** The one way to make a `Text`, so that all have one shape. */
export function textIn(start: number, end: number, isPlain: boolean): Text {
  return { start, end, isPlain };
}

/** What was written from `room(…)` up to `end`. */
export function writtenText(end: number, isPlain: boolean): Text {
  const start = scratch.top;
  scratch.top = end;
  room(0);
  return textIn(start, end, isPlain);
}

/** Up to this length, a loop is quicker than a call into Node. */
const SHORT_TEXT = 64;

export function textOf(string: string, isPlain = false): Text {
  const { length } = string;
  const at = room(length * 3);
  let seen = length > SHORT_TEXT ? 128 : 0;
  for (let index = 0; index < length && seen < 128; index++) seen |= bytes[at + index] = string.charCodeAt(index);
  return writtenText(at + (seen < 128 ? length : heap.write(string, at)), isPlain);
}

/** This takes about 80 ns, which is more than most functions need on bytes. */
export function stringOf({ start, end }: Text): string {
  return textAt(start, end);
}

export function bytesOf({ start, end }: Text): Buffer {
  return heap.subarray(start, end);
}

export function textOfBytes(source: Uint8Array, isPlain = false): Text {
  const at = room(source.length);
  if (source.length > SHORT_TEXT) return writtenText(transfer(source, heap, at), isPlain);
  for (let index = 0; index < source.length; index++) bytes[at + index] = source[index];
  return writtenText(at + source.length, isPlain);
}

const constants = new Map<string, Text>();
let constantsTop = CONSTANTS_START;

/** Text that lasts as long as the thread. Its room is never freed, so it is only for what a spec or the kernel holds. */
export function constantText(value: string | Uint8Array): Text {
  const source = typeof value === "string" ? Buffer.from(value) : asBuffer(value);
  const key = source.toString("latin1");
  let text = constants.get(key);
  if (text) return text;
  if (constantsTop + source.length > CONSTANTS_END)
    throw new UserError("the expressions hold more than 16 MiB of text");
  const isPlain = source.every((byte) => byte >= 32 && byte !== 34 && byte !== 92);
  constants.set(key, (text = textIn(constantsTop, (constantsTop = transfer(source, heap, constantsTop)), isPlain)));
  return text;
}

export const OVERFLOW = "the result is out of range for a 64-bit integer";
const MOST_EXACT = BigInt(Number.MAX_SAFE_INTEGER);

/** Raises an error past 64 bits. */
export function integerOf(value: bigint): Integer | null {
  if (value <= MOST_EXACT && value >= -MOST_EXACT) return Number(value);
  return BigInt.asIntN(64, value) === value ? value : raise(OVERFLOW);
}

/** The microseconds of a time, from whole seconds and the 0 to 999,999 microseconds that follow them. */
export function timeOf(seconds: number, micros: number): Integer {
  const time = seconds * 1e6 + micros;
  return Math.abs(time) < 9e15 ? time : (integerOf(BigInt(seconds) * 1_000_000n + BigInt(micros)) as Integer);
}

export function microsOf(time: Integer): number {
  if (typeof time !== "number") return Number(((time % 1_000_000n) + 1_000_000n) % 1_000_000n);
  return time - secondsOf(time) * 1e6;
}

/** Rounded down. */
export function secondsOf(time: Integer): number {
  if (typeof time !== "number") return Number((time - BigInt(microsOf(time))) / 1_000_000n);
  const seconds = Math.floor(time / 1e6);
  // Far from 1970, the quotient may be rounded up to the next second.
  return seconds * 1e6 > time ? seconds - 1 : seconds;
}
