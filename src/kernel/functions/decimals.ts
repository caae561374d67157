/** Exact arithmetic on numeric and bignumeric values. A function's last argument says which: the type's decimal places. */
import { NUMERIC_DIGITS } from "../values/literal.ts";
import { powerOfTen } from "./canonical.ts";
import { DIVISION_BY_ZERO } from "./numbers.ts";
import { raise } from "./values.ts";

export const NUMERIC_SCALE = NUMERIC_DIGITS.numeric[1];
export const BIGNUMERIC_SCALE = NUMERIC_DIGITS.bignumeric[1];
const MOST_NUMERIC = 10n ** 38n - 1n;
const LEAST_NUMERIC = -MOST_NUMERIC;
const MOST_BIGNUMERIC = 2n ** 255n - 1n;
const LEAST_BIGNUMERIC = -(2n ** 255n);

export function fitsDecimal(value: bigint, scale: number): boolean {
  if (scale === NUMERIC_SCALE) return value <= MOST_NUMERIC && value >= LEAST_NUMERIC;
  return value <= MOST_BIGNUMERIC && value >= LEAST_BIGNUMERIC;
}

export function decimalName(scale: number): string {
  return scale === NUMERIC_SCALE ? "numeric" : "bignumeric";
}

export function decimalOverflow(scale: number): null {
  return raise(`the result is out of range for a ${decimalName(scale)}`);
}

/** Raises an error past the type's range. */
export function decimalOf(value: bigint, scale: number): bigint | null {
  return fitsDecimal(value, scale) ? value : decimalOverflow(scale);
}

/** Halves go away from zero. */
export function roundedQuotient(a: bigint, b: bigint): bigint {
  const half = b / 2n;
  return (a < 0n === b < 0n ? a + half : a - half) / b;
}

export function addDecimals(a: bigint, b: bigint, scale: number): bigint | null {
  return decimalOf(a + b, scale);
}

export function subtractDecimals(a: bigint, b: bigint, scale: number): bigint | null {
  return decimalOf(a - b, scale);
}

export function multiplyDecimals(a: bigint, b: bigint, scale: number): bigint | null {
  return decimalOf(roundedQuotient(a * b, powerOfTen(scale)), scale);
}

export function divideDecimals(a: bigint, b: bigint, scale: number): bigint | null {
  return b === 0n ? raise(DIVISION_BY_ZERO) : decimalOf(roundedQuotient(a * powerOfTen(scale), b), scale);
}

export function negateDecimal(value: bigint, scale: number): bigint | null {
  return decimalOf(-value, scale);
}

export function absoluteDecimal(value: bigint, scale: number): bigint | null {
  return value < 0n ? negateDecimal(value, scale) : value;
}

export function decimalSign(value: bigint, scale: number): bigint {
  return value === 0n ? 0n : value < 0n ? -powerOfTen(scale) : powerOfTen(scale);
}

export function decimalQuotient(a: bigint, b: bigint, scale: number): bigint | null {
  return b === 0n ? raise(DIVISION_BY_ZERO) : decimalOf((a / b) * powerOfTen(scale), scale);
}

export function decimalRemainder(a: bigint, b: bigint): bigint | null {
  return b === 0n ? raise(DIVISION_BY_ZERO) : a % b;
}
