/** Every finite double is a whole multiple of 2^-1074. */
export const FINEST_BIT = 1074;
const PRECISION = 53;

function bitLength(value: bigint): number {
  return value.toString(2).length;
}

/** The double nearest to a fraction with a positive denominator, ties to even. */
export function nearestFloat(numerator: bigint, denominator: bigint): number {
  if (numerator < 0n) return -nearestFloat(-numerator, denominator);
  const scaled = numerator << BigInt(FINEST_BIT);
  const dropped = Math.max(0, bitLength(scaled / denominator) - PRECISION);
  const unit = denominator << BigInt(dropped);
  const below = scaled / unit;
  const twiceRest = 2n * (scaled % unit);
  const roundsUp = twiceRest > unit || (twiceRest === unit && below % 2n === 1n);
  return Number(roundsUp ? below + 1n : below) * powerOfTwo(dropped - FINEST_BIT);
}

/** `**` need not be exact. */
function powerOfTwo(exponent: number): number {
  if (exponent >= 0) return Number(1n << BigInt(exponent));
  return (
    Number.MIN_VALUE *
    Number(1n << BigInt((exponent + FINEST_BIT) >> 1)) *
    Number(1n << BigInt((exponent + FINEST_BIT + 1) >> 1))
  );
}
