import type { Arena } from "./arena.ts";
import { type Measure, OVERFLOW } from "./measure.ts";
import { nearestFloat } from "./nearest-float.ts";

const LIMB_DIGITS = 15;
const LIMB = 10 ** LIMB_DIGITS;
const POWERS = Array.from({ length: LIMB_DIGITS }, (_, exponent) => Number(`1e${exponent}`));

/** The limbs leave room for 10^12 of the largest values, so that only the final sum can overflow. */
const DECIMALS = {
  integer: { scale: 0, limbs: 2, lowest: -(2n ** 63n), highest: 2n ** 63n - 1n },
  numeric: { scale: 9, limbs: 4, lowest: 1n - 10n ** 38n, highest: 10n ** 38n - 1n },
  bignumeric: { scale: 38, limbs: 6, lowest: -(2n ** 255n), highest: 2n ** 255n - 1n },
};
export type DecimalType = keyof typeof DECIMALS;

/** An exact sum, or the mean that it gives. Its partial is a count, and then the scaled sum in limbs, lowest first. */
export function decimalSum(type: DecimalType, mean: boolean): Measure {
  const { scale, limbs, lowest, highest } = DECIMALS[type];

  function addToLimb(arena: Arena, at: number, limb: number, amount: number): void {
    for (; amount !== 0; limb++) {
      const place = at + 8 + 8 * limb;
      const sum = arena.numberAt(place) + amount;
      amount = Math.abs(sum) >= LIMB && limb < limbs - 1 ? Math.sign(sum) : 0;
      arena.setNumber(place, sum - amount * LIMB);
    }
  }

  function scaledSum(arena: Arena, at: number): bigint {
    let sum = 0n;
    for (let limb = limbs; limb > 0; limb--) sum = sum * BigInt(LIMB) + BigInt(arena.numberAt(at + 8 * limb));
    return sum;
  }

  return {
    width: 8 + 8 * limbs,
    add(arena, at, { bytes }, start, end) {
      arena.increase(at, 1);
      const sign = bytes[start] === 0x2d ? -1 : 1;
      if (sign < 0) start++;
      if (scale === 0 && end - start <= LIMB_DIGITS)
        return addToLimb(arena, at, 0, sign * wholeNumber(bytes, start, end));
      let point = scale === 0 ? end : start;
      while (point < end && bytes[point] !== 0x2e) point++;
      // The power of ten that the next digit stands for, in the scaled value.
      const power = scale + point - start - 1;
      let limb = (power / LIMB_DIGITS) | 0;
      let left = (power % LIMB_DIGITS) + 1;
      let digits = 0;
      for (let next = start; next < end; next++) {
        if (next === point) continue;
        if (left === 0) {
          addToLimb(arena, at, limb--, sign * digits);
          digits = 0;
          left = LIMB_DIGITS;
        }
        digits = digits * 10 + bytes[next] - 0x30;
        left--;
      }
      addToLimb(arena, at, limb, sign * digits * POWERS[left]);
    },
    write(arena, at, out) {
      out.count(arena.numberAt(at));
      for (let limb = 1; limb <= limbs; limb++) out.float(arena.numberAt(at + 8 * limb));
    },
    merge(arena, at, partial) {
      arena.increase(at, partial.count());
      for (let limb = 0; limb < limbs; limb++) addToLimb(arena, at, limb, partial.float());
    },
    finish(arena, at) {
      const count = arena.numberAt(at);
      if (count === 0) return null;
      if (type === "integer" && arena.numberAt(at + 16) === 0)
        return String(arena.numberAt(at + 8) / (mean ? count : 1));
      const sum = scaledSum(arena, at);
      if (mean) return String(nearestFloat(sum, BigInt(count) * 10n ** BigInt(scale)));
      return sum < lowest || sum > highest ? OVERFLOW : decimalText(sum, scale);
    },
  };
}

function wholeNumber(text: Uint8Array, start: number, end: number): number {
  let value = 0;
  for (let at = start; at < end; at++) value = value * 10 + (text[at] - 0x30);
  return value;
}

function decimalText(scaled: bigint, scale: number): string {
  const digits = String(scaled < 0n ? -scaled : scaled).padStart(scale + 1, "0");
  const point = digits.length - scale;
  const fraction = digits.slice(point).replace(/0+$/, "");
  return `${scaled < 0n ? "-" : ""}${digits.slice(0, point)}${fraction && "."}${fraction}`;
}
