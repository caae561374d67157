/** `CAST` among numbers, booleans, strings and bytes. */
import { isUtf8 } from "node:buffer";
import { bytes } from "../memory/heap.ts";
import { DECIMAL, POWERS_OF_TEN } from "../values/number.ts";
import { powerOfTen, spellDecimal, spellInteger } from "./canonical.ts";
import { isAsciiSpace } from "./characters.ts";
import { BIGNUMERIC_SCALE, decimalName, decimalOf, fitsDecimal, NUMERIC_SCALE, roundedQuotient } from "./decimals.ts";
import { nearestWhole } from "./rounding.ts";
import { bytesOf, type Integer, integerOf, raise, stringOf, type Text, textIn, textOf } from "./values.ts";

export function integerToFloat(value: Integer): number {
  return Number(value);
}

export function integerToDecimal(value: Integer, scale: number): bigint {
  return BigInt(value) * powerOfTen(scale);
}

export function integerToBoolean(value: Integer): boolean {
  return value !== 0;
}

export function integerToString(value: Integer): Text {
  return spellInteger(value);
}

export function booleanToInteger(value: boolean): Integer {
  return value ? 1 : 0;
}

export function booleanToString(value: boolean): Text {
  return textOf(value ? "true" : "false", true);
}

export function floatToInteger(value: number): Integer | null {
  const whole = nearestWhole(value) + 0;
  if (Number.isSafeInteger(whole)) return whole;
  return Number.isFinite(whole) ? integerOf(BigInt(whole)) : raise("NaN and infinity cannot be cast to an integer");
}

export function floatToDecimal(value: number, scale: number): bigint | null {
  if (!Number.isFinite(value)) return raise(`NaN and infinity cannot be cast to a ${decimalName(scale)}`);
  if (Number.isInteger(value)) return decimalOf(BigInt(value) * powerOfTen(scale), scale);
  // `toFixed` rounds the float's exact value, halves away from zero.
  return BigInt(value.toFixed(scale).replace(".", ""));
}

/** As C's `%.15g`, or `%.17g` where that would read back as another float. */
export function floatToString(value: number): Text {
  if (!Number.isFinite(value)) return textOf(Number.isNaN(value) ? "nan" : value < 0 ? "-inf" : "inf", true);
  const size = Math.abs(value);
  if (size === 0 || (size >= 1e-4 && size < 1e15)) {
    const shortest = String(value);
    if (shortest.length <= 15) return textOf(shortest, true);
  }
  const fifteen = size.toExponential(14);
  const [precision, scientific] = Number(fifteen) === size ? [15, fifteen] : [17, seventeenDigits(size)];
  const exponent = Number(scientific.slice(precision + 2));
  let end = precision + 1;
  while (scientific[end - 1] === "0") end--;
  const digits = scientific[0] + scientific.slice(2, end);
  const sign = value < 0 ? "-" : "";
  if (exponent >= -4 && exponent < precision) return textOf(sign + withPoint(digits, exponent + 1), true);
  const power = String(Math.abs(exponent)).padStart(2, "0");
  return textOf(`${sign}${withPoint(digits, 1)}e${exponent < 0 ? "-" : "+"}${power}`, true);
}

/** C rounds an exact half to the even digit, and JavaScript up. Only a float with few binary places can be one. */
function seventeenDigits(size: number): string {
  const half = Number.isInteger(size * 2 ** 25) && /^(.{17}[02468])50*(e.*)/.exec(size.toExponential(60));
  return half ? half[1] + half[2] : size.toExponential(16);
}

function withPoint(digits: string, whole: number): string {
  if (whole <= 0) return `0.${"0".repeat(-whole)}${digits}`;
  return digits.length > whole ? `${digits.slice(0, whole)}.${digits.slice(whole)}` : digits.padEnd(whole, "0");
}

export function decimalToInteger(value: bigint, scale: number): Integer | null {
  return integerOf(roundedQuotient(value, powerOfTen(scale)));
}

export function decimalToFloat(value: bigint, scale: number): number {
  const units = Number(value);
  // Where both sides are exact, the one rounding is the right one.
  return scale === NUMERIC_SCALE && Number.isSafeInteger(units) ? units / 1e9 : Number(`${value}e-${scale}`);
}

export function decimalToString(value: bigint, scale: number): Text {
  return spellDecimal(value, scale);
}

export function numericToBignumeric(value: bigint): bigint {
  return value * powerOfTen(BIGNUMERIC_SCALE - NUMERIC_SCALE);
}

export function bignumericToNumeric(value: bigint): bigint | null {
  return decimalOf(roundedQuotient(value, powerOfTen(BIGNUMERIC_SCALE - NUMERIC_SCALE)), NUMERIC_SCALE);
}

/** The decimal places of the last number that `shortNumber` read, or -1 if it had no point. */
const short = { places: 0 };

/** The digits of `-?digits[.digits]` as a whole number, if a float holds them all. Otherwise NaN. */
function shortNumber({ start, end }: Text): number {
  const first = bytes[start] === 45 ? start + 1 : start;
  if (end <= first || end - first > 15) return NaN;
  let size = 0;
  short.places = -1;
  for (let at = first; at < end; at++) {
    const digit = bytes[at] ^ 0x30;
    if (digit <= 9) size = size * 10 + digit;
    else if (bytes[at] === 46 && short.places < 0 && at > first) short.places = end - at - 1;
    else return NaN;
  }
  return first > start ? -size : size;
}

/** A number may have ASCII space round it. */
function trimmed({ start, end }: Text): string {
  while (start < end && isAsciiSpace(bytes[start])) start++;
  while (start < end && isAsciiSpace(bytes[end - 1])) end--;
  return stringOf(textIn(start, end, false));
}

export function stringToInteger(text: Text): Integer | null {
  const value = shortNumber(text);
  if (!Number.isNaN(value) && short.places < 0) return value + 0;
  const match = /^([+-]?)(?:0x([\da-f]+)|(\d+))$/i.exec(trimmed(text));
  if (!match) return raise("is not an integer", text);
  // Twenty digits are out of range in either base, so the rest need not be read.
  const digits = (match[2] ?? match[3]).replace(/^0+/, "").slice(0, 20);
  const size = BigInt((match[2] ? "0x0" : "0") + digits);
  const signed = match[1] === "-" ? -size : size;
  return BigInt.asIntN(64, signed) === signed ? integerOf(signed) : raise("is out of range for a 64-bit integer", text);
}

export function stringToFloat(text: Text): number | null {
  const value = shortNumber(text);
  if (!Number.isNaN(value)) return short.places > 0 ? value / POWERS_OF_TEN[short.places] : value;
  const spelling = trimmed(text);
  if (DECIMAL.test(spelling)) return Number(spelling);
  if (/^[+-]?nan(\(\w*\))?$/i.test(spelling)) return NaN;
  const size = /^[+-]?inf(inity)?$/i.test(spelling) ? Infinity : hexadecimalFloat(spelling);
  if (size === undefined) return raise("is not a number", text);
  return spelling[0] === "-" ? -size : size;
}

/** The size of a number such as `0x1.8p3`. */
function hexadecimalFloat(spelling: string): number | undefined {
  const match = /^[+-]?0x(?=\.?[\da-f])([\da-f]*)(?:\.([\da-f]*))?(?:p([+-]?\d+))?$/i.exec(spelling);
  if (!match) return undefined;
  const [, whole, fraction = "", exponent = "0"] = match;
  const digits = (whole + fraction).replace(/^0+/, "");
  if (digits === "") return 0;
  // Past the digits that a float holds, it matters only whether any is not zero.
  const kept = digits.slice(0, 16) + (/[^0]/.test(digits.slice(16)) ? "1" : "");
  const power = Number(exponent) + 4 * (digits.length - kept.length - fraction.length);
  // In two steps, since the power alone may be out of range where the result is not.
  const step = Math.max(-1000, Math.min(power, 1000));
  return Number(`0x${kept}`) * 2 ** step * 2 ** (power - step);
}

function stringToDecimal(text: Text, scale: number): bigint | null {
  const value = shortNumber(text);
  if (!Number.isNaN(value) && short.places <= scale) {
    return BigInt(value) * powerOfTen(scale - Math.max(short.places, 0));
  }
  const match = DECIMAL.exec(trimmed(text));
  if (!match) return raise("is not a decimal number", text);
  const [, sign, whole, fraction = "", exponent = "0"] = match;
  const digits = (whole + fraction).replace(/^0+/, "");
  // How many of them the type keeps. A hundred are out of range for either type.
  const kept = Math.min(digits.length - fraction.length + Number(exponent) + scale, 100);
  if (digits === "" || kept < 0) return 0n;
  const units = roundedQuotient(BigInt(sign + digits.slice(0, kept + 1).padEnd(kept + 1, "0")), 10n);
  return fitsDecimal(units, scale) ? units : raise(`is out of range for a ${decimalName(scale)}`, text);
}

export function stringToNumeric(text: Text): bigint | null {
  return stringToDecimal(text, NUMERIC_SCALE);
}

export function stringToBignumeric(text: Text): bigint | null {
  return stringToDecimal(text, BIGNUMERIC_SCALE);
}

function spells({ start, end }: Text, word: string): boolean {
  if (end - start !== word.length) return false;
  for (let at = start; at < end; at++) if ((bytes[at] | 32) !== word.charCodeAt(at - start)) return false;
  return true;
}

export function stringToBoolean(text: Text): boolean | null {
  return spells(text, "true") || (spells(text, "false") ? false : raise("is neither true nor false", text));
}

export function stringToBytes(text: Text): Text {
  return text;
}

export function bytesToString(value: Text): Text | null {
  let at = value.start;
  while (at < value.end && bytes[at] < 128) at++;
  return at === value.end || isUtf8(bytesOf(value)) ? value : raise("the bytes are not valid UTF-8");
}
