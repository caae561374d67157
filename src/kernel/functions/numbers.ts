/** Operators and functions of integers and floats. */
import { type Integer, integerOf, raise } from "./values.ts";

export const DIVISION_BY_ZERO = "division by zero";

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

/** An infinity is an error, unless one went in. */
function checkedFloat(result: number, a: number, b: number): number | null {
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

/** Halves go away from zero. */
export function nearestWhole(value: number): number {
  return value < 0 ? -Math.round(-value) : Math.round(value);
}
