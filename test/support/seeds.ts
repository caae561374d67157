// Tests take the same cases on every run. ROWCAST_SEED picks others, and ROWCAST_SEEDS multiplies their number.
const first = Number(process.env.ROWCAST_SEED ?? 1);
const scale = Number(process.env.ROWCAST_SEEDS ?? 1);

/** Settings for fast-check. */
export const seededRuns = (usual: number) => ({ seed: first, numRuns: usual * scale });

/** For a campaign that makes its own cases. */
export const seeds = (usual: number) => Array.from({ length: usual * scale }, (_, index) => first + index);
