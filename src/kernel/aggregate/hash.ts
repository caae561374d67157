/** Differs between runs, so that no input is slow every time. Results never depend on it. */
export const SEED = (Math.random() * 2 ** 32) | 0;

function mix(hash: number, word: number): number {
  return Math.imul(((hash << 15) | (hash >>> 17)) ^ word, 0x9e3779b1);
}

/** Takes one block of a key into its hash, in two chains that the processor works on side by side. */
export function hashBlock(hash: number, a: number, b: number, c: number, d: number, e: number, f: number): number {
  const odd = mix(mix(mix(hash, b), d), f);
  const both = mix(mix(mix(mix(hash, a), c), e), odd ^ (odd >>> 16));
  return both ^ (both >>> 16);
}
