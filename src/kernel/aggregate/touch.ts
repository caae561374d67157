/** Keeps the reads that only warm the cache from being optimised away. */
const touched = new Int32Array(1);

/** Fetches what lies at the addresses into the cache. The fewer steps lie between the reads, the more of them overlap. */
export function touch(memory: Int32Array, addresses: Int32Array, start: number, end: number): void {
  let any = 0;
  for (let index = start; index + 4 <= end; index += 4) {
    any ^= memory[addresses[index] >> 2] ^ memory[addresses[(index + 1) | 0] >> 2];
    any ^= memory[addresses[(index + 2) | 0] >> 2] ^ memory[addresses[(index + 3) | 0] >> 2];
  }
  touched[0] = any;
}

const AHEAD = 256;

/** Gives each address in turn, and then -1. The memory there, and `reach` bytes on, is fetched ahead of time. */
export function walk(memory: Int32Array, addresses: Int32Array, reach: number): () => number {
  const further = memory.subarray(reach >> 2);
  let next = 0;
  return () => {
    if (next % AHEAD === 0) {
      const end = Math.min(next + AHEAD, addresses.length);
      touch(memory, addresses, next, end);
      touch(further, addresses, next, end);
    }
    return next < addresses.length ? addresses[next++] : -1;
  };
}
