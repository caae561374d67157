/** A small seeded generator, so that a seed reproduces its schedule or its data. */
export function seeded(seed: number) {
  let state = seed | 0;
  const fraction = (): number => {
    state = (state + 0x9e3779b9) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    return ((mixed ^ (mixed >>> 16)) >>> 0) / 2 ** 32;
  };
  const below = (bound: number): number => Math.floor(fraction() * bound);
  return { fraction, below, pick: <T>(items: readonly T[]): T => items[below(items.length)] };
}

export type Random = ReturnType<typeof seeded>;
