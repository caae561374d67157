/** Roots, powers and logarithms of decimals, worked out in binary fixed point with places to spare. */
import { powerOfTen } from "./canonical.ts";
import { decimalToFloat } from "./casts.ts";
import { decimalOf, decimalOverflow, roundedQuotient } from "./decimals.ts";
import { BAD_BASE, DIVISION_BY_ZERO, FRACTIONAL_POWER, NEGATIVE_ROOT, NO_LOGARITHM } from "./numbers.ts";
import { raise } from "./values.ts";

/** Enough binary places for the largest result, even where the largest exponent multiplies a logarithm's error. */
const placesFor = (scale: number): bigint => BigInt(8 * scale + 184);

function toFixed(value: bigint, scale: number): bigint {
  return (value << placesFor(scale)) / powerOfTen(scale);
}

/** The last places are dropped first, so that an exact half, as in `POW(0.5, 10)`, is not taken for a little less. */
function fromFixed(value: bigint, scale: number): bigint | null {
  const fine = roundedQuotient(value * powerOfTen(scale), 1n << (placesFor(scale) - 48n));
  return decimalOf(roundedQuotient(fine, 1n << 48n), scale);
}

/** The series is quick for a small number, so it takes a small part of `x`, and the sum is squared to make up for it. */
function exp(x: bigint, places: bigint): bigint {
  const halvings = 16n;
  let sum = 1n << places;
  for (let term = x >> halvings, n = 2n; term !== 0n; term = ((term * x) >> (places + halvings)) / n++) sum += term;
  for (let left = halvings; left > 0n; left--) sum = (sum * sum) >> places;
  return sum;
}

/** A float's logarithm is nearly right, and the series of ln(1 + x) gives the rest. */
function ln(value: bigint, scale: number): bigint {
  const places = placesFor(scale);
  let sum = BigInt(Math.round(Math.log(decimalToFloat(value, scale)) * 2 ** 52)) << (places - 52n);
  const fixed = toFixed(value, scale);
  const ratio = sum > 0n ? (fixed << places) / exp(sum, places) : (fixed * exp(-sum, places)) >> places;
  const rest = ratio - (1n << places);
  for (let power = rest, n = 1n; power / n !== 0n; n++, power = (-power * rest) >> places) sum += power / n;
  return sum;
}

/** e to this power is out of every decimal's range, and its inverse rounds to zero. */
const MOST_EXPONENT = 100n;

function exponential(x: bigint, sign: bigint, scale: number): bigint | null {
  const places = placesFor(scale);
  if (x >> places > MOST_EXPONENT) return decimalOverflow(scale);
  return x >> places < -MOST_EXPONENT ? 0n : fromFixed(sign * exp(x, places), scale);
}

export function decimalExp(value: bigint, scale: number): bigint | null {
  return exponential(toFixed(value, scale), 1n, scale);
}

export function decimalPower(base: bigint, exponent: bigint, scale: number): bigint | null {
  const one = powerOfTen(scale);
  if (base === 0n) return exponent < 0n ? raise(DIVISION_BY_ZERO) : exponent === 0n ? one : 0n;
  if (base < 0n && exponent % one !== 0n) return raise(FRACTIONAL_POWER);
  const sign = base < 0n && (exponent / one) % 2n !== 0n ? -1n : 1n;
  return exponential((ln(base < 0n ? -base : base, scale) * exponent) / one, sign, scale);
}

export function decimalLn(value: bigint, scale: number): bigint | null {
  return value <= 0n ? raise(NO_LOGARITHM) : fromFixed(ln(value, scale), scale);
}

export function decimalLog(value: bigint, base: bigint, scale: number): bigint | null {
  if (value <= 0n) return raise(NO_LOGARITHM);
  if (base <= 0n || base === powerOfTen(scale)) return raise(BAD_BASE);
  return fromFixed((ln(value, scale) << placesFor(scale)) / ln(base, scale), scale);
}

export function decimalLog10(value: bigint, scale: number): bigint | null {
  return decimalLog(value, powerOfTen(scale + 1), scale);
}

export function decimalRoot(value: bigint, scale: number): bigint | null {
  if (value <= 0n) return value === 0n ? 0n : raise(NEGATIVE_ROOT);
  // Newton's method, from above, finds twice the root rounded down, which says how the root itself rounds.
  const square = 4n * value * powerOfTen(scale);
  let root = BigInt(Math.ceil(Math.sqrt(Number(square)) * (1 + 2 ** -50)));
  while (root * root > square) root = (root + square / root) >> 1n;
  return (root + 1n) >> 1n;
}
