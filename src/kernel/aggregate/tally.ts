// A group's key is its window and then its columns' sortable bytes. The total, and the one group of a job with no
// `group_by`, has `LOWEST` in place of the columns. The key of one of its values goes on with a tag and that value.
import { type Admit, Batch, type Cutting } from "./batch.ts";
import type { Arena } from "./arena.ts";
import { Writer } from "./bytes.ts";
import { BATCH_ITEMS, type Column, TEXT } from "./items.ts";
import { addStrings, beginWaiting, clearWaiting, endWaiting, keyEnd, waiting } from "./keys.ts";
import type { Measure } from "./measure.ts";
import type { Shape } from "./shape.ts";
import { LOWEST, NULL, sortableOf } from "./sortable.ts";
import type { Store } from "./store.ts";
import { writeWindow } from "./window.ts";

/** A tag is the number of a value set, in two bytes. Its first is never zero, which could pass for padding. */
export const FIRST_TAG = 0x100;
export const TAG_BYTES = 2;

/** Adds rows to the partials of a store. */
export class Tally {
  private readonly shape: Shape;
  private readonly store: Store;
  private readonly batch: Batch;
  private readonly groups = new Int32Array(BATCH_ITEMS);
  private readonly values = new Int32Array(BATCH_ITEMS);
  private readonly totalKey = new Writer();
  private readonly totals = new Int32Array(BATCH_ITEMS);

  constructor(shape: Shape, store: Store, cutting?: Cutting) {
    this.shape = shape;
    this.store = store;
    this.batch = new Batch(shape, cutting, () => this.addBatch());
  }

  /** Takes rows in the `cells` encoding. */
  add(cells: Uint8Array, rows: number, admit?: Admit): void {
    this.batch.read(cells, rows, admit);
  }

  private addBatch(): void {
    const { shape, store, batch } = this;
    clearWaiting();
    const [first] = shape.groups;
    if (shape.window || shape.groups.length !== 1 || first.type !== "string") this.writeGroupKeys();
    else addStrings(batch.column(first.cell), batch.count);
    store.groups.findAll(this.groups);
    this.measure(this.groups);
    if (shape.total !== undefined) this.measure(this.findTotals());
    store.keepToBudget();
  }

  private writeGroupKeys(): void {
    const { shape, batch } = this;
    const parts = shape.groups.map(({ cell, type }) => ({ column: batch.column(cell), sortable: sortableOf(type) }));
    const hasWindows = shape.window !== undefined;
    for (let item = 0; item < batch.count; item++) {
      const key = beginWaiting();
      if (hasWindows) writeWindow(key, batch.windowAt(item));
      if (parts.length === 0) key.byte(LOWEST);
      for (let part = 0; part < parts.length; part++) {
        const { column, sortable } = parts[part];
        if (column.starts[item] === 0) key.byte(NULL);
        else sortable.write(key, TEXT, column.starts[item], column.ends[item]);
      }
      endWaiting();
    }
  }

  private findTotals(): Int32Array {
    const { batch, totals } = this;
    if (!this.shape.window) return totals.fill(this.findTotal());
    for (let item = 0; item < batch.count; item++) {
      const window = batch.windowAt(item);
      totals[item] = item > 0 && window === batch.windowAt(item - 1) ? totals[item - 1] : this.findTotal(window);
    }
    return totals;
  }

  private findTotal(window?: number): number {
    const key = this.totalKey;
    key.length = 0;
    if (window !== undefined) writeWindow(key, window);
    key.byte(LOWEST);
    return this.store.groups.find(key, 0, key.length);
  }

  /** Adds each item of the batch to the group at its address. */
  private measure(addresses: Int32Array): void {
    const { batch, store } = this;
    const { count } = batch;
    const { arena, width } = store.groups;
    for (const { shape, measure, offset } of store.partials.parts) {
      if (measure.width === 0) continue;
      const flags = this.flagsOf(shape.flag);
      if (shape.cell === undefined) {
        const isOneGroup = addresses === this.totals && !this.shape.window;
        if (isOneGroup && !flags) arena.increase(addresses[0] + offset - width, count);
        else arena.countAll(addresses, count, offset - width, flags);
        continue;
      }
      addAll(measure, arena, addresses, offset - width, batch.column(shape.cell), flags, count);
    }
    for (let set = 0; set < this.shape.valueSets.length; set++) this.countValues(set, addresses);
  }

  private countValues(set: number, addresses: Int32Array): void {
    const { batch } = this;
    const { groups, values } = this.store;
    const { cell, flag, type } = this.shape.valueSets[set];
    const [flags, { starts, ends }, sortable] = [this.flagsOf(flag), batch.column(cell), sortableOf(type)];
    clearWaiting();
    for (let item = 0; item < batch.count; item++) {
      if (starts[item] === 0 || (flags !== undefined && flags[item] === 0)) continue;
      const key = beginWaiting();
      key.append(groups.arena, addresses[item] + 4, keyEnd(groups.arena.view, addresses[item]));
      const tag = key.skip(TAG_BYTES);
      key.view.setUint16(tag, FIRST_TAG + set);
      sortable.write(key, TEXT, starts[item], ends[item]);
      endWaiting();
    }
    values.findAll(this.values);
    values.arena.countAll(this.values, waiting.count, -values.width);
  }

  private flagsOf(flag: number | undefined): Int32Array | undefined {
    return flag === undefined ? undefined : this.batch.column(flag).starts;
  }
}

function addAll(
  { add }: Measure,
  arena: Arena,
  addresses: Int32Array,
  offset: number,
  { starts, ends }: Column,
  flags: Int32Array | undefined,
  count: number,
): void {
  for (let item = 0; item < count; item++) {
    if (starts[item] === 0 || (flags !== undefined && flags[item] === 0)) continue;
    add(arena, addresses[item] + offset, TEXT, starts[item], ends[item]);
  }
}
