/** Keeps the reads that only warm the cache from being optimised away. */
const touched = new Int32Array(1);

/** Fetches what lies at the addresses into the cache. The fewer steps lie between the reads, the more of them overlap. */
export function touch(memory: Uint8Array, addresses: Int32Array, start: number, end: number): void {
  let any = 0;
  for (let index = start | 0; ((index + 3) | 0) < end; index = (index + 4) | 0) {
    any ^= memory[addresses[index]] ^ memory[addresses[(index + 1) | 0]];
    any ^= memory[addresses[(index + 2) | 0]] ^ memory[addresses[(index + 3) | 0]];
  }
  touched[0] = any;
}
