import { closeSync, fsyncSync, openSync, writeSync } from "node:fs";

/** Writes records until the file holds at least `size` bytes, and returns how many. */
export function writeRecords(path: string, size: number, record: (index: number) => string, header = ""): number {
  const file = openSync(path, "w");
  let count = 0;
  for (let written = writeSync(file, header); written < size || count === 0;) {
    let batch = "";
    do batch += `${record(count++)}\n`;
    while (batch.length < Math.min(size - written, 1 << 16));
    written += writeSync(file, batch);
  }
  // Or the first contender to sync would pay for it.
  fsyncSync(file);
  closeSync(file);
  return count;
}
