/** Between values and their canonical text, which is what a row in JSON lines has. */
import { bytes, room, view } from "../memory/heap.ts";
import { DAY } from "../time/calendar.ts";
import { spellTime, type TimeType } from "../time/canonical.ts";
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

export function spellInteger(value: Integer): Text {
  if (typeof value !== "number" || (value | 0) !== value) return textOf(String(value), true);
  let start = room(12);
  if (value < 0) bytes[start++] = 45;
  let end = start + 1;
  let left = Math.abs(value) >>> 0;
  for (let rest = left; rest >= 10; rest = (rest / 10) >>> 0) end++;
  for (let at = end - 1; at >= start; at--, left = (left / 10) >>> 0) bytes[at] = 48 + (left % 10);
  return writtenText(end, true);
}

export function spellFloat(value: number): Text {
  return (value | 0) === value ? spellInteger(value | 0) : textOf(String(value), true);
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
