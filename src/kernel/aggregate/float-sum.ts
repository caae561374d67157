// An exact sum of floats, rounded once at the end. Two doubles hold it while its bits span about 106 places, as they do
// for most data. Whatever they cannot hold goes to the rest: a whole number of 2^-1074, kept as a note.
import { type Arena, NOTE_BYTES } from "./arena.ts";
import { Writer } from "./bytes.ts";
import { type Measure, OVERFLOW } from "./measure.ts";
import { FINEST_BIT, nearestFloat } from "./nearest-float.ts";
import { readFloat } from "./read-float.ts";

const [COUNT, HIGH, LOW, NOT_FINITE, REST] = [0, 8, 16, 24, 32];
/** No number of smaller values can make the two doubles overflow. */
const LARGE = 1e280;

const scratch = new Writer();

function exactly(value: number): bigint {
  scratch.view.setFloat64(0, Math.abs(value));
  const bits = scratch.view.getBigUint64(0);
  const exponent = bits >> 52n;
  const size = exponent === 0n ? bits : (BigInt.asUintN(52, bits) | (1n << 52n)) << (exponent - 1n);
  return value < 0 ? -size : size;
}

/** The rest is written in hexadecimal, in two's complement of this many bits. */
const REST_BITS = 2176;

function parseRest(bytes: Buffer, start: number, end: number): bigint {
  return BigInt.asIntN(REST_BITS, BigInt(`0x0${bytes.toString("latin1", start, end)}`));
}

function restOf(arena: Arena, at: number): bigint {
  return parseRest(arena.bytes, arena.noteStart(at + REST), arena.noteEnd(at + REST));
}

function addToRest(arena: Arena, at: number, amount: bigint): void {
  scratch.length = 0;
  scratch.text(BigInt.asUintN(REST_BITS, restOf(arena, at) + amount).toString(16));
  arena.setNote(at + REST, scratch, 0, scratch.length);
}

/** What rounding took from `sum`, which is `a + b` (Knuth's TwoSum). */
function roundingError(a: number, b: number, sum: number): number {
  const part = sum - a;
  return a - (sum - part) + (b - part);
}

function addFloat(arena: Arena, at: number, value: number): void {
  if (!Number.isFinite(value)) return arena.increase(at + NOT_FINITE, value);
  if (Math.abs(value) > LARGE) return addToRest(arena, at, exactly(value));
  const oldHigh = arena.numberAt(at + HIGH);
  const oldLow = arena.numberAt(at + LOW);
  const high = oldHigh + value;
  const carried = roundingError(oldHigh, value, high);
  const low = oldLow + carried;
  const lost = roundingError(oldLow, carried, low);
  arena.setNumber(at + HIGH, high + low);
  arena.setNumber(at + LOW, roundingError(high, low, high + low));
  if (lost !== 0) addToRest(arena, at, exactly(lost));
}

export function floatSum(mean: boolean): Measure {
  return {
    width: REST + NOTE_BYTES,
    add(arena, at, cells, start, end) {
      arena.increase(at + COUNT, 1);
      addFloat(arena, at, readFloat(cells, start, end));
    },
    write(arena, at, out) {
      out.count(arena.numberAt(at + COUNT));
      for (let part = HIGH; part < REST; part += 8) out.float(arena.numberAt(at + part));
      arena.writeNote(at + REST, out);
    },
    merge(arena, at, partial) {
      arena.increase(at + COUNT, partial.count());
      for (let part = HIGH; part < REST; part += 8) addFloat(arena, at, partial.float());
      const size = partial.count();
      if (size > 0) addToRest(arena, at, parseRest(partial.source.bytes, partial.at, (partial.at += size)));
    },
    finish(arena, at) {
      const [count, high, low, notFinite] = [COUNT, HIGH, LOW, NOT_FINITE].map((part) => arena.numberAt(at + part));
      if (count === 0) return null;
      if (notFinite !== 0) return String(notFinite);
      const divisor = mean ? count : 1;
      if (arena.noteStart(at + REST) === 0) return String((high + low) / divisor);
      const exact = exactly(high) + exactly(low) + restOf(arena, at);
      const sum = nearestFloat(exact, 1n << BigInt(FINEST_BIT));
      if (Number.isFinite(sum)) return String(sum / divisor);
      return mean ? String(nearestFloat(exact, BigInt(count) << BigInt(FINEST_BIT))) : OVERFLOW;
    },
  };
}
