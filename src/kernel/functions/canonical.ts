/** Between values and their canonical text, which is what a row in JSON lines has. */
import { bytes, room, view } from "../memory/heap.ts";
import { DAY } from "../time/calendar.ts";
import { spellTime, type TimeType } from "../time/canonical.ts";
import { EXACT_DIGITS, POWERS_OF_TEN } from "../values/number.ts";
import {
  bytesOf,
  type Integer,
  microsOf,
  secondsOf,
  stringOf,
  type Text,
  textOf,
  textOfBytes,
  writtenText,
} from "./values.ts";

/** Writes the last `count` digits of a whole number below 2^31. */
function writeDigits(value: number, count: number, out: number): number {
  for (let at = (out + count - 1) | 0, left = value >>> 0; at >= out; at = (at - 1) | 0) {
    const rest = (left / 10) >>> 0;
    bytes[at] = 48 + left - rest * 10;
    left = rest;
  }
  return (out + count) | 0;
}

function countDigits(value: number): number {
  let count = 1;
  while (value >= POWERS_OF_TEN[count]) count++;
  return count;
}

function writeSign(value: number): number {
  const out = room(32);
  bytes[out] = 45;
  return value < 0 ? out + 1 : out;
}

const BILLION = 1e9;

export function spellInteger(value: Integer): Text {
  if (typeof value !== "number" || Math.abs(value) >= BILLION) return textOf(String(value), true);
  const size = Math.abs(value);
  return writtenText(writeDigits(size, countDigits(size), writeSign(value)), true);
}

/** As JavaScript does, which takes several times as long. */
export function spellFloat(value: number): Text {
  const size = Math.abs(value);
  if (!(size >= 1e-6 && size < BILLION)) return textOf(String(value), true);
  const whole = Math.floor(size);
  const wholeDigits = countDigits(whole);
  const places = EXACT_DIGITS - wholeDigits;
  const unit = POWERS_OF_TEN[places];
  const units = Math.round(size * unit);
  // No two decimals of so few digits give one double, so if these give it back, they are its shortest spelling.
  if (units / unit !== size) return textOf(String(value), true);
  const fraction = units - whole * unit;
  const high = Math.floor(fraction / 1e6);
  let out = writeDigits(whole, wholeDigits, writeSign(value));
  if (fraction === 0) return writtenText(out, true);
  bytes[out] = 46;
  out = writeDigits(high, places - 6, out + 1);
  if (fraction !== high * 1e6) out = writeDigits(fraction - high * 1e6, 6, out);
  while (bytes[out - 1] === 48) out--;
  return writtenText(out, true);
}

/** `scale` is the number of decimal places that the value counts. */
export function spellDecimal(value: bigint, scale: number): Text {
  const digits = String(value < 0n ? -value : value);
  const whole = digits.length - scale;
  let out = room(scale + digits.length + 3);
  if (value < 0n) bytes[out++] = 45;
  if (whole <= 0) bytes[out++] = 48;
  for (let index = 0; index < whole; index++) bytes[out++] = digits.charCodeAt(index);
  let last = digits.length;
  while (last > whole && last > 0 && digits.charCodeAt(last - 1) === 48) last--;
  if (last > whole && last > 0) bytes[out++] = 46;
  for (let index = whole; index < last && last > 0; index++) bytes[out++] = index < 0 ? 48 : digits.charCodeAt(index);
  return writtenText(out, true);
}

const powers: bigint[] = [];

export function powerOfTen(exponent: number): bigint {
  return (powers[exponent] ??= 10n ** BigInt(exponent));
}

/** Takes canonical text only. */
export function readDecimal(text: Text, scale: number): bigint {
  const { start, end } = text;
  let [digits, places] = [0, 0];
  for (let at = start; at < end; at++) {
    if (bytes[at] === 46) places = end - at - 1;
    else if (bytes[at] !== 45) digits = digits * 10 + bytes[at] - 48;
  }
  const isExact = digits <= Number.MAX_SAFE_INTEGER;
  const whole = isExact ? BigInt(bytes[start] === 45 ? -digits : digits) : BigInt(stringOf(text).replace(".", ""));
  return whole * powerOfTen(scale - places);
}

export function spellMoment(value: Integer, type: TimeType): Text {
  const seconds = type === "date" ? (value as number) * DAY : secondsOf(value);
  const days = Math.floor(seconds / DAY);
  return writtenText(
    spellTime(view, room(32), type, days, seconds - days * DAY, type === "date" ? 0 : microsOf(value)),
    true,
  );
}

export function spellBytes(value: Text): Text {
  return textOf(bytesOf(value).toString("base64"), true);
}

/** Takes canonical text only. */
export function readBytes(text: Text): Text {
  return textOfBytes(Buffer.from(stringOf(text), "base64"));
}
