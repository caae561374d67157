// A group's key is its window and then its columns' sortable bytes. The total, and the one group of a job with no
// `group_by`, has `LOWEST` in place of the columns. The key of one of its values goes on with a tag and that value.
import { Writer } from "./bytes.ts";
import { BATCH_KEYS, KeyBatch, keyEnd } from "./keys.ts";
import { PIECE, type Shape } from "./shape.ts";
import { LOWEST, NULL, type Sortable, sortableOf } from "./sortable.ts";
import type { Bytes, Emit, Splitter } from "./splitter.ts";
import type { Store } from "./store.ts";
import { readTimestamp, windowStarts, writeWindow } from "./window.ts";

/** A tag is the number of a value set, in two bytes. Its first is never zero, which could pass for padding. */
export const FIRST_TAG = 0x100;
export const TAG_BYTES = 2;

/** Tells whether to count a row, given its time and the start of its window in epoch seconds. */
export type Admit = (row: number, time: number, window: number) => boolean;

/** Adds rows to the partials of a store, a batch at a time. */
export class Tally {
  private readonly shape: Shape;
  private readonly store: Store;
  private readonly split?: Splitter;
  private readonly keyParts: readonly { readonly cell: number; readonly sortable: Sortable }[];
  private readonly windowOf?: (time: number) => number;
  private readonly hasTotal: boolean;

  /** The rows, and after them the batch's pieces if a measure reads those. */
  private readonly cells = new Writer();
  private rowsEnd = 0;
  /** Where each cell of the current row starts, or 0 for null. Its length is the int32 before that. */
  private readonly row: Int32Array;
  private window = 0;
  /** The address of the current window's total, or 0 while it is not known. */
  private total = 0;

  private readonly batch = new KeyBatch();
  /** For each key in the batch: its total's address, and the start of each cell that a measure reads. */
  private readonly totals = new Int32Array(BATCH_KEYS);
  private readonly measured: readonly { readonly cell: number; readonly starts: Int32Array }[];
  private readonly valueBatch = new KeyBatch();
  private readonly scratch = new Writer();

  constructor(shape: Shape, store: Store, split?: Splitter) {
    this.shape = shape;
    this.store = store;
    this.split = split;
    this.keyParts = shape.groups.map(({ cell, type }) => ({ cell, sortable: sortableOf(type) }));
    this.windowOf = shape.window && windowStarts(shape.window);
    this.hasTotal = shape.total !== undefined && shape.groups.length > 0;
    this.row = new Int32Array(shape.cells);
    const read = new Set(shape.measures.flatMap(({ cell, flag }) => [cell, flag]).filter((cell) => cell !== undefined));
    this.measured = [...read].map((cell) => ({ cell, starts: new Int32Array(BATCH_KEYS) }));
  }

  /** Takes rows in the `cells` encoding. */
  add(bytes: Uint8Array, rows: number, admit?: Admit): void {
    const { cells, row, split, emit } = this;
    const exploded = this.shape.exploded ?? 0;
    cells.length = 0;
    cells.appendAll(bytes);
    this.rowsEnd = cells.length;
    this.total = 0;
    const { view } = cells;
    for (let index = 0, at = 0; index < rows; index++) {
      for (let cell = 0; cell < row.length; cell++) {
        const length = view.getInt32(at, true);
        row[cell] = length < 0 ? 0 : at + 4;
        at += length < 0 ? 4 : 4 + length;
      }
      if (this.windowOf && !this.enterWindow(this.windowOf, index, admit)) continue;
      if (!split) emit(cells, 0, 0);
      else if (row[exploded] !== 0) split(cells, row[exploded], cellEnd(view, row[exploded]), emit);
    }
    this.flush();
  }

  private enterWindow(windowOf: (time: number) => number, index: number, admit?: Admit): boolean {
    const time = readTimestamp(this.cells.bytes, this.row[this.shape.window?.cell ?? 0]);
    const window = windowOf(time);
    if (window !== this.window) this.total = 0;
    this.window = window;
    return admit?.(index, time, window) ?? true;
  }

  /** Puts the current row into the batch, with one of its pieces. */
  private readonly emit: Emit = (source, start, end) => {
    const { batch, cells, row, keyParts, measured } = this;
    const key = batch.begin();
    if (this.windowOf) writeWindow(key, this.window);
    if (keyParts.length === 0) key.byte(LOWEST);
    for (let part = 0; part < keyParts.length; part++) {
      const { cell, sortable } = keyParts[part];
      if (cell === PIECE) sortable.write(key, source, start, end);
      else if (row[cell] === 0) key.byte(NULL);
      else sortable.write(key, cells, row[cell], cellEnd(cells.view, row[cell]));
    }
    for (let part = 0; part < measured.length; part++) {
      const { cell, starts } = measured[part];
      starts[batch.count] = cell === PIECE ? this.keepPiece(source, start, end) : row[cell];
    }
    if (this.hasTotal) this.totals[batch.count] = this.total || this.findTotal();
    if (batch.end()) this.flush();
  };

  private keepPiece(source: Bytes, start: number, end: number): number {
    const at = this.cells.allocate(4);
    this.cells.view.setInt32(at, end - start, true);
    this.cells.append(source, start, end);
    return at + 4;
  }

  private findTotal(): number {
    const key = this.scratch;
    key.length = 0;
    if (this.windowOf) writeWindow(key, this.window);
    key.byte(LOWEST);
    return (this.total = this.store.groups.find(key, 0, key.length));
  }

  private flush(): void {
    this.store.groups.findAll(this.batch);
    this.measure(this.batch.found);
    if (this.hasTotal) this.measure(this.totals);
    this.batch.clear();
    this.cells.length = this.rowsEnd;
    if (this.store.keepToBudget()) this.total = 0;
  }

  /** Adds each row of the batch to the group at its address. */
  private measure(addresses: Int32Array): void {
    const { cells, store } = this;
    const { arena, width } = store.groups;
    const { count } = this.batch;
    for (const { shape, measure, offset } of store.partials.parts) {
      const [flags, starts] = [this.startsOf(shape.flag), this.startsOf(shape.cell)];
      for (let index = 0; index < count; index++) {
        if (flags !== undefined && flags[index] === 0) continue;
        const at = addresses[index] - width + offset;
        if (starts === undefined) measure.add(arena, at, cells, 0, 0);
        else if (starts[index] !== 0) measure.add(arena, at, cells, starts[index], cellEnd(cells.view, starts[index]));
      }
    }
    for (let set = 0; set < this.shape.valueSets.length; set++) this.countValues(set, addresses);
  }

  private countValues(set: number, addresses: Int32Array): void {
    const { cells, valueBatch } = this;
    const { arena } = this.store.groups;
    const { cell, flag, type } = this.shape.valueSets[set];
    const [flags, starts, sortable] = [this.startsOf(flag), this.startsOf(cell) as Int32Array, sortableOf(type)];
    for (let index = 0; index < this.batch.count; index++) {
      if (starts[index] === 0 || (flags !== undefined && flags[index] === 0)) continue;
      const key = valueBatch.begin();
      key.append(arena, addresses[index] + 4, keyEnd(arena.view, addresses[index]));
      const tag = key.allocate(TAG_BYTES);
      key.view.setUint16(tag, FIRST_TAG + set);
      sortable.write(key, cells, starts[index], cellEnd(cells.view, starts[index]));
      if (valueBatch.end()) this.flushValues();
    }
    this.flushValues();
  }

  private flushValues(): void {
    const { store, valueBatch } = this;
    store.values.findAll(valueBatch);
    for (let index = 0; index < valueBatch.count; index++) store.countValue(valueBatch.found[index], 1);
    valueBatch.clear();
  }

  private startsOf(cell: number | undefined): Int32Array | undefined {
    return this.measured.find((each) => each.cell === cell)?.starts;
  }
}

function cellEnd(cells: DataView, start: number): number {
  return start + cells.getInt32(start - 4, true);
}
