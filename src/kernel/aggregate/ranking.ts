import { compareBytes } from "../values/compare.ts";
import { Writer } from "./bytes.ts";
import { beginKey, endKey, KEY_BLOCK, keyEnd, paddedSize } from "./keys.ts";
import { mergeRuns } from "./merge.ts";
import { blocksOf, type Cursor, inMemory, removeRuns, type Run, type Spills } from "./runs.ts";
import { inKeyOrder, SORT_BYTES } from "./sort.ts";
import { type Bytes, SLACK } from "./splitter.ts";

/** With a limit, rows are sorted and cut back once there are this many more than twice the limit. */
const SURPLUS_ROWS = 4096;
/** Follows a row's key, so that rows with equal keys keep the order in which they came. */
const SERIAL_BYTES = 6;
/** What an address takes in a growing array. */
const ADDRESS_BYTES = 12;

/** Sorts rows by their keys within a memory budget, and keeps only as many as a limit could let through. */
export class Ranking {
  private readonly spills: Spills;
  private readonly budget: number;
  private readonly limit: number;
  /** Each key is followed by its row's int32 length, and its row. */
  private readonly rows: Writer;
  private addresses: number[] = [];
  private runs: Run[] = [];
  private serial = 0;
  /** If not empty, a key that `limit` rows already come up to. */
  private readonly cutoff = new Writer();

  constructor(spills: Spills, budget: number, limit: number) {
    this.spills = spills;
    this.budget = budget;
    this.limit = limit;
    this.rows = new Writer(budget);
  }

  /** False if a row with this key is sure to fall outside the limit. */
  wants(key: Bytes, start: number, end: number): boolean {
    const { cutoff } = this;
    return cutoff.length === 0 || compareBytes(key.bytes, start, end, cutoff.bytes, 0, cutoff.length) < 0;
  }

  add(key: Bytes, keyStart: number, keyEnd: number, row: Bytes, rowStart: number, rowEnd: number): void {
    const { rows } = this;
    const address = beginKey(rows);
    rows.append(key, keyStart, keyEnd);
    const serial = rows.skip(SERIAL_BYTES);
    rows.view.setUint16(serial, this.serial / 2 ** 32);
    rows.view.setUint32(serial + 2, this.serial++ >>> 0);
    endKey(rows, address);
    const length = rows.skip(4);
    rows.view.setInt32(length, rowEnd - rowStart, true);
    rows.append(row, rowStart, rowEnd);
    const count = this.addresses.push(address);
    if (count > 2 * this.limit + SURPLUS_ROWS || this.usedBytes > this.budget) this.setAside();
  }

  /** The rows in order, as payloads, of which the first `limit` count. Call `clear` after them. */
  sorted(): Cursor {
    if (this.runs.length === 0) return this.sortInMemory();
    this.setAside();
    return mergeRuns(this.runs, this.spills);
  }

  clear(): void {
    removeRuns(this.runs.splice(0), this.spills);
    this.cutoff.length = 0;
  }

  private get usedBytes(): number {
    return this.rows.length + this.addresses.length * (SORT_BYTES + ADDRESS_BYTES);
  }

  private setAside(): void {
    const small = this.addresses.length > 2 * this.limit && this.runs.length === 0 && this.usedBytes < this.budget / 2;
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
    const addresses = new Int32Array(this.addresses);
    this.addresses = [];
    rows.length = 0;
    const entry = { source: rows, keyStart: 0, keyEnd: 0, start: 0, end: 0 };
    const next = inKeyOrder(rows, addresses, KEY_BLOCK + SLACK);
    let given = 0;
    return () => {
      const address = given < limit ? next() : -1;
      if (address < 0) return undefined;
      entry.keyStart = address + 4;
      entry.keyEnd = keyEnd(rows.view, address);
      entry.start = address + paddedSize(entry.keyEnd - entry.keyStart) + 4;
      entry.end = entry.start + rows.view.getInt32(entry.start - 4, true);
      if (++given === limit) {
        cutoff.length = 0;
        cutoff.append(rows, entry.keyStart, entry.keyEnd - SERIAL_BYTES);
      }
      return entry;
    };
  }
}
