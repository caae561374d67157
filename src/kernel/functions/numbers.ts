import { type Integer, integerOf } from "./values.ts";

export function addIntegers(a: Integer, b: Integer): Integer | null {
  if (typeof a === "number" && typeof b === "number" && Number.isSafeInteger(a + b)) return a + b;
  return integerOf(BigInt(a) + BigInt(b));
}
