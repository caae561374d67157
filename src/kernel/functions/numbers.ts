/** Operators and functions of integers and floats. */
import { isBetween } from "./comparisons.ts";
import { type Integer, integerOf, raise, raised, type Text } from "./values.ts";

export const DIVISION_BY_ZERO = "division by zero";
export const NEGATIVE_ROOT = "a negative number has no square root";
export const NO_LOGARITHM = "only a positive number has a logarithm";
export const BAD_BASE = "the base of a logarithm must be positive, and not 1";
export const FRACTIONAL_POWER = "a negative number has no fractional power";

export function addIntegers(a: Integer, b: Integer): Integer | null {
  if (typeof a === "number" && typeof b === "number" && Number.isSafeInteger(a + b)) return a + b;
  return integerOf(BigInt(a) + BigInt(b));
}

export function subtractIntegers(a: Integer, b: Integer): Integer | null {
  if (typeof a === "number" && typeof b === "number" && Number.isSafeInteger(a - b)) return a - b;
  return integerOf(BigInt(a) - BigInt(b));
}

export function multiplyIntegers(a: Integer, b: Integer): Integer | null {
  // Adding zero turns -0 into 0.
  if (typeof a === "number" && typeof b === "number" && Number.isSafeInteger(a * b)) return a * b + 0;
  return integerOf(BigInt(a) * BigInt(b));
}

export function negateInteger(value: Integer): Integer | null {
  return typeof value === "number" ? 0 - value : integerOf(-value);
}

export function absoluteInteger(value: Integer): Integer | null {
  return value < 0 ? negateInteger(value) : value;
}

export function integerQuotient(a: Integer, b: Integer): Integer | null {
  if (b === 0) return raise(DIVISION_BY_ZERO);
  return typeof a === "number" && typeof b === "number" ? Math.trunc(a / b) + 0 : integerOf(BigInt(a) / BigInt(b));
}

export function integerRemainder(a: Integer, b: Integer): Integer | null {
  if (b === 0) return raise(DIVISION_BY_ZERO);
  return typeof a === "number" && typeof b === "number" ? (a % b) + 0 : integerOf(BigInt(a) % BigInt(b));
}

/** Of an integer or a float. */
export function signOf(value: Integer): number {
  return Math.sign(Number(value)) + 0;
}

/** An infinity is an error, unless one went in. */
export function checkedFloat(result: number, a: number, b: number): number | null {
  if (Number.isFinite(result) || !Number.isFinite(a) || !Number.isFinite(b)) return result;
  return raise("the result is out of range for a float");
}

export function addFloats(a: number, b: number): number | null {
  return checkedFloat(a + b, a, b);
}

export function subtractFloats(a: number, b: number): number | null {
  return checkedFloat(a - b, a, b);
}

export function multiplyFloats(a: number, b: number): number | null {
  return checkedFloat(a * b, a, b);
}

export function divideFloats(a: number, b: number): number | null {
  return b === 0 ? raise(DIVISION_BY_ZERO) : checkedFloat(a / b, a, b);
}

export function negateFloat(value: number): number {
  return -value;
}

export function floatPower(base: number, exponent: number): number | null {
  // C gives 1 for these even with NaN or an infinity, where JavaScript gives NaN.
  if (base === 1 || (base === -1 && Math.abs(exponent) === Infinity)) return 1;
  const result = base ** exponent;
  if (Number.isFinite(result) || !Number.isFinite(base) || !Number.isFinite(exponent)) return result;
  if (base === 0) return raise(DIVISION_BY_ZERO);
  return Number.isNaN(result) ? raise(FRACTIONAL_POWER) : checkedFloat(result, base, exponent);
}

export function floatRoot(value: number): number | null {
  return value < 0 ? raise(NEGATIVE_ROOT) : Math.sqrt(value);
}

export function floatExp(value: number): number | null {
  return checkedFloat(Math.exp(value), value, 0);
}

export function floatLn(value: number): number | null {
  return value <= 0 && value > -Infinity ? raise(NO_LOGARITHM) : Math.log(value);
}

export function floatLog10(value: number): number | null {
  return value <= 0 && value > -Infinity ? raise(NO_LOGARITHM) : Math.log10(value);
}

export function floatLog(value: number, base: number): number | null {
  if (base === Infinity) return NaN;
  const result = Math.log(value) / Math.log(base);
  if (!Number.isFinite(value) || !Number.isFinite(base)) return result;
  if (value <= 0) return raise(NO_LOGARITHM);
  return base <= 0 || base === 1 ? raise(BAD_BASE) : result;
}

/** How many of the bounds are at or below the point. */
export function rangeBucket<T extends Text | Integer | boolean>(
  point: T,
  bounds: readonly (T | null)[],
): number | null {
  if (Number.isNaN(point)) return null;
  let count = 0;
  for (let index = 0; index < bounds.length; index++) {
    const previous = bounds[Math.max(index - 1, 0)];
    if (!isBetween(previous, previous, bounds[index]))
      return raise("the bounds of RANGE_BUCKET must be in ascending order, with no null or NaN");
    if (isBetween(bounds[index], previous, point)) count++;
  }
  return count;
}

/** What `SAFE_ADD` and its kin give to `forgive`. */
export function errorSoFar(): string | null {
  return raised.reason;
}
