import { compareBytes } from "../values/compare.ts";
import { copyBytes, Writer } from "./bytes.ts";
import { keyEnd } from "./keys.ts";
import { mergeRuns } from "./merge.ts";
import { blocksOf, type Cursor, inMemory, removeRuns, type Run, type Spills } from "./runs.ts";
import { inKeyOrder, SORT_BYTES } from "./sort.ts";
import type { Bytes } from "./splitter.ts";

/** With a limit, rows are sorted and cut back once there are this many more than twice the limit. */
const SURPLUS_ROWS = 4096;
/** Follows a row's key, so that rows with equal keys keep the order in which they came. */
const SERIAL_BYTES = 6;
/** The first of those bytes tells the parts apart. */
export const MOST_PARTS = 256;
/** So much of a row and its key is fetched ahead. */
const USUAL_ROW_BYTES = 56;

/** Sorts rows by their keys within a memory budget, and keeps only as many as a limit could let through. */
export class Ranking {
  private readonly spills: Spills;
  private readonly budget: number;
  private readonly limit: number;
  /** For each row: its key's int32 length, its key, its own int32 length, and itself. */
  private readonly rows: Writer;
  /** Of each key, as int32s. */
  private readonly addresses: Writer;
  private runs: Run[] = [];
  private serial: number;
  /** If not empty, a key that `limit` rows already come up to. */
  private readonly cutoff = new Writer();

  /** Where several rankings are to be joined, rows with equal keys come in the order of their `part`. */
  constructor(spills: Spills, budget: number, limit: number, part: number) {
    this.serial = part * 2 ** 40;
    this.spills = spills;
    this.budget = budget;
    this.limit = limit;
    this.rows = new Writer(budget);
    this.addresses = new Writer(budget >> 3);
  }

  /** False if a row with this key is sure to fall outside the limit. */
  wants(key: Bytes, start: number, end: number): boolean {
    const { cutoff } = this;
    return cutoff.length === 0 || compareBytes(key.bytes, start, end, cutoff.bytes, 0, cutoff.length) < 0;
  }

  add(key: Bytes, keyStart: number, keyEnd: number, row: Bytes, rowStart: number, rowEnd: number): void {
    const { rows } = this;
    const keySize = keyEnd - keyStart + SERIAL_BYTES;
    const address = rows.skip(8 + keySize + rowEnd - rowStart);
    const afterKey = address + 4 + keySize;
    const { view } = rows;
    view.setInt32(address, keySize, true);
    copyBytes(key.view, keyStart, keyEnd, view, address + 4);
    view.setUint16(afterKey - SERIAL_BYTES, this.serial / 2 ** 32);
    view.setUint32(afterKey - 4, this.serial++ >>> 0);
    view.setInt32(afterKey, rowEnd - rowStart, true);
    copyBytes(row.view, rowStart, rowEnd, view, afterKey + 4);
    const place = this.addresses.skip(4);
    this.addresses.words[place >> 2] = address;
    if (this.count > 2 * this.limit + SURPLUS_ROWS || this.usedBytes > this.budget) this.setAside();
  }

  /** Gives up its rows, for another ranking's `sorted`. */
  handOver(): Run[] {
    this.runs.push(this.spills.write(blocksOf(this.sortInMemory())));
    return this.runs.splice(0);
  }

  /** Its rows and those of `others` in order, as payloads, of which the first `limit` count. Call `clear` after them. */
  sorted(others: readonly Run[]): Cursor {
    this.runs.push(...others);
    if (this.runs.length === 0) return this.sortInMemory();
    this.setAside();
    return mergeRuns(this.runs, this.spills);
  }

  clear(): void {
    removeRuns(this.runs.splice(0), this.spills);
    this.cutoff.length = 0;
  }

  private get count(): number {
    return this.addresses.length >> 2;
  }

  private get usedBytes(): number {
    return this.rows.length + this.count * SORT_BYTES;
  }

  private setAside(): void {
    const small = this.count > 2 * this.limit && this.runs.length === 0 && this.usedBytes < this.budget / 2;
    const run = blocksOf(this.sortInMemory());
    if (!small) return void this.runs.push(this.spills.write(run));
    const next = mergeRuns([inMemory(run)], this.spills);
    // They come back in order and before any later row, so new serial numbers keep their order.
    for (let entry; (entry = next());) {
      this.add(entry.source, entry.keyStart, entry.keyEnd - SERIAL_BYTES, entry.source, entry.start, entry.end);
    }
  }

  /** Empties the memory, which stays readable until the next `add`. */
  private sortInMemory(): Cursor {
    const { rows, limit, cutoff } = this;
    const addresses = this.addresses.words.subarray(0, this.count);
    rows.length = this.addresses.length = 0;
    const entry = { source: rows, keyStart: 0, keyEnd: 0, start: 0, end: 0 };
    const next = inKeyOrder(rows, addresses, USUAL_ROW_BYTES);
    let given = 0;
    return () => {
      const address = given < limit ? next() : -1;
      if (address < 0) return undefined;
      entry.keyStart = address + 4;
      entry.keyEnd = keyEnd(rows.view, address);
      entry.start = entry.keyEnd + 4;
      entry.end = entry.start + rows.view.getInt32(entry.start - 4, true);
      if (++given === limit) {
        cutoff.length = 0;
        cutoff.append(rows, entry.keyStart, entry.keyEnd - SERIAL_BYTES);
      }
      return entry;
    };
  }
}
