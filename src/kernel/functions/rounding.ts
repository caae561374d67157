/** `ROUND`, `TRUNC`, `FLOOR` and `CEIL`. Negative places lie before the point. */
import { POWERS_OF_TEN } from "../values/number.ts";
import { powerOfTen } from "./canonical.ts";
import { decimalOf, roundedQuotient } from "./decimals.ts";
import { checkedFloat } from "./numbers.ts";
import { type Integer, raise } from "./values.ts";

/** A way to round the quotient of a number and a positive one. */
type Rounding = (a: bigint, b: bigint) => bigint;

const towardZero: Rounding = (a, b) => a / b;
const downward: Rounding = (a, b) => (a < 0n ? a - b + 1n : a) / b;
const upward: Rounding = (a, b) => (a > 0n ? a + b - 1n : a) / b;
const halfToEven: Rounding = (a, b) => {
  const away = roundedQuotient(a, b);
  return away % 2n !== 0n && (2n * a) % b === 0n ? a / b : away;
};

export function roundingMode(name: string): Rounding | null {
  if (name === "ROUND_HALF_AWAY_FROM_ZERO") return roundedQuotient;
  return name === "ROUND_HALF_EVEN"
    ? halfToEven
    : raise("the mode must be ROUND_HALF_AWAY_FROM_ZERO or ROUND_HALF_EVEN");
}

export function roundDecimalBy(value: bigint, places: Integer, rounding: Rounding, scale: number): bigint | null {
  if (places >= scale) return value;
  // No decimal has a hundred digits.
  const unit = powerOfTen(Math.min(scale - Number(places), 100));
  return decimalOf(rounding(value, unit) * unit, scale);
}

export function roundDecimal(value: bigint, places: Integer, scale: number): bigint | null {
  return roundDecimalBy(value, places, roundedQuotient, scale);
}

export function truncateDecimal(value: bigint, places: Integer, scale: number): bigint | null {
  return roundDecimalBy(value, places, towardZero, scale);
}

export function floorDecimal(value: bigint, scale: number): bigint | null {
  return roundDecimalBy(value, 0, downward, scale);
}

export function ceilDecimal(value: bigint, scale: number): bigint | null {
  return roundDecimalBy(value, 0, upward, scale);
}

/** Halves go away from zero. */
export function nearestWhole(value: number): number {
  return value < 0 ? -Math.round(-value) : Math.round(value);
}

export function roundFloat(value: number, places: Integer): number | null {
  const scaled = shifted(value, Number(places));
  // Scaling rounds too. That can take a number onto a half, but never across one.
  const isSure = Math.abs(scaled) < 2 ** 52 && scaled - Math.floor(scaled) !== 0.5;
  return isSure ? shifted(nearestWhole(scaled), -Number(places)) : roundExactly(value, Number(places), roundedQuotient);
}

export function truncateFloat(value: number, places: Integer): number | null {
  const scaled = shifted(value, Number(places));
  const isSure = Math.abs(scaled) < 2 ** 52 && !Number.isInteger(scaled);
  return isSure ? shifted(Math.trunc(scaled), -Number(places)) : roundExactly(value, Number(places), towardZero);
}

/** Times a power of ten, or NaN if that is not one of the few that are at hand and exact. */
function shifted(value: number, places: number): number {
  if (Math.abs(places) >= POWERS_OF_TEN.length) return NaN;
  return places < 0 ? value / POWERS_OF_TEN[-places] : value * POWERS_OF_TEN[places];
}

/** Outside these, every float becomes zero or stays as it is. */
const LEAST_PLACES = -308;
const MOST_PLACES = 340;

function roundExactly(value: number, places: number, rounding: Rounding): number | null {
  if (places < LEAST_PLACES) return 0;
  if (!Number.isFinite(value) || places > MOST_PLACES || (places >= 0 && Number.isInteger(value))) return value;
  let [whole, binaryPlaces] = [Math.abs(value), 0];
  for (; !Number.isInteger(whole); binaryPlaces += 8) whole *= 256;
  const digits = rounding(
    BigInt(whole) * powerOfTen(Math.max(places, 0)),
    powerOfTen(Math.max(-places, 0)) << BigInt(binaryPlaces),
  );
  const quick = digits <= Number.MAX_SAFE_INTEGER ? shifted(Number(digits), -places) : NaN;
  return checkedFloat(Math.sign(value) * (Number.isNaN(quick) ? Number(`${digits}e${-places}`) : quick), 0, 0);
}
