// A group's key is its window and then its columns' sortable bytes. The total, and the one group of a job with no
// `group_by`, has `LOWEST` in place of the columns. The key of one of its values goes on with a tag and that value.
import { readBatches } from "../batch/batch.ts";
import { Writer } from "./bytes.ts";
import { IN_ORDER, type ItemValues, SLICE_ITEMS } from "./items.ts";
import { KeyCache } from "./key-cache.ts";
import { addStrings, beginWaiting, clearWaiting, endWaiting, keyEnd } from "./keys.ts";
import type { Selection } from "./measures.ts";
import type { Operand, Shape } from "./shape.ts";
import { type Admit, type Cutting, Slicer } from "./slicer.ts";
import { LOWEST, NULL, type ValueWriter, valueWriter } from "./sortable.ts";
import type { Store } from "./store.ts";
import { writeWindow } from "./window.ts";

/** A tag is the number of a value set, in two bytes. Its first is never zero, which could pass for padding. */
export const FIRST_TAG = 0x100;
export const TAG_BYTES = 2;

/** The bits of the index of the groups' cache. The caches of all the value sets together are about as large. */
const CACHE_BITS = 19;

const groupAddresses = new Int32Array(SLICE_ITEMS);
const valueAddresses = new Int32Array(SLICE_ITEMS);
const selectedAddresses = new Int32Array(SLICE_ITEMS);
const selectedItems = new Int32Array(SLICE_ITEMS);
const selectedRows = new Int32Array(SLICE_ITEMS);

const NO_COLUMNS = new Writer();
NO_COLUMNS.byte(LOWEST);

/** One way to group items: by the job's columns, or by none for the total. */
interface Grouping {
  readonly by: readonly Operand[];
  readonly writers: readonly ValueWriter[];
  readonly cache: KeyCache;
  /** For each value set. */
  readonly valueCaches: readonly KeyCache[];
}

/** Adds rows to the partials of a store. */
export class Tally {
  private readonly slicer: Slicer;
  private readonly groupings: readonly Grouping[];

  constructor(
    private readonly shape: Shape,
    private readonly store: Store,
    private readonly cutting: Cutting = {},
  ) {
    const { groups, total, valueSets } = shape;
    const valueBits = CACHE_BITS - Math.floor(Math.log2(valueSets.length));
    this.slicer = new Slicer(shape, cutting, () => this.addSlice());
    this.groupings = (total === undefined ? [groups] : [groups, []]).map((by) => {
      const cache = new KeyCache(store.groups, CACHE_BITS);
      const writers = by.map(({ type }) => valueWriter(type));
      return { by, writers, cache, valueCaches: valueSets.map(() => new KeyCache(store.values, valueBits, cache)) };
    });
  }

  add(batches: Uint8Array, admit?: Admit): void {
    let firstRow = 0;
    for (const batch of readBatches(this.shape.input, batches)) {
      this.slicer.read(batch, firstRow, admit);
      firstRow += batch.rows;
    }
  }

  /** Counts nothing. Gives the rows that have a piece which cannot be tested, and the reasons. */
  faultsIn(batches: Uint8Array): Map<number, string> {
    const faults = new Map<number, string>();
    let firstRow = 0;
    const onFault = (row: number, reason: string): void => void faults.set(firstRow + row, reason);
    const slicer = new Slicer(this.shape, this.cutting, () => {}, onFault);
    for (const batch of readBatches(this.shape.input, batches)) {
      slicer.read(batch, firstRow);
      firstRow += batch.rows;
    }
    return faults;
  }

  private addSlice(): void {
    for (const grouping of this.groupings) {
      this.findGroups(grouping);
      this.measure(!this.shape.window && grouping.by.length === 0);
      grouping.valueCaches.forEach((cache, set) => this.countValues(set, cache));
    }
    this.store.keepToBudget();
  }

  private findGroups(grouping: Grouping): void {
    const { shape, slicer } = this;
    const { by, cache } = grouping;
    const values = by.map(({ column }) => slicer.valuesOf(column));
    cache.place(shape.window ? [...values, slicer.windows] : values, slicer.count);
    if (!shape.window && by.length === 0) groupAddresses.fill(this.store.groups.find(NO_COLUMNS, 0, NO_COLUMNS.length));
    else
      cache.findAll(
        IN_ORDER,
        slicer.count,
        (items, count) => this.writeGroupKeys(grouping, values, items, count),
        groupAddresses,
      );
  }

  private writeGroupKeys(
    { by, writers }: Grouping,
    values: readonly ItemValues[],
    items: Int32Array,
    count: number,
  ): void {
    const windows = this.shape.window && this.slicer.windows;
    clearWaiting();
    if (items === IN_ORDER && !windows && by.length === 1 && by[0].type === "string")
      return addStrings(values[0], count);
    for (let index = 0; index < count; index++) {
      const item = items[index];
      const key = beginWaiting();
      if (windows !== undefined) writeWindow(key, windows.vector.values[windows.rows[item]]);
      if (values.length === 0) key.byte(LOWEST);
      for (let part = 0; part < values.length; part++) {
        const { vector, rows } = values[part];
        if (vector.present[rows[item]] === 0) key.byte(NULL);
        else writers[part](key, vector, rows[item]);
      }
      endWaiting();
    }
  }

  private measure(isOneGroup: boolean): void {
    const { arena, width } = this.store.groups;
    for (const { shape, measure, offset } of this.store.partials.parts) {
      if (measure.width === 0) continue;
      const values = shape.column === undefined ? undefined : this.slicer.valuesOf(shape.column);
      const selection = this.select(values, shape.flag);
      if (values) measure.add(arena, offset - width, selection, values.vector);
      else if (isOneGroup) arena.increase(groupAddresses[0] + offset - width, selection.count);
      else arena.countAll(selection.addresses, selection.count, offset - width);
    }
  }

  private countValues(set: number, cache: KeyCache): void {
    const { groups, values: table } = this.store;
    const { column, flag, type } = this.shape.valueSets[set];
    const values = this.slicer.valuesOf(column);
    const { vector, rows } = values;
    const selection = this.select(values, flag);
    const writeKeys = (items: Int32Array, count: number): void => {
      const write = valueWriter(type);
      clearWaiting();
      for (let index = 0; index < count; index++) {
        const group = groupAddresses[items[index]];
        const key = beginWaiting();
        key.append(groups.arena, group + 4, keyEnd(groups.arena.view, group));
        const tag = key.skip(TAG_BYTES);
        key.view.setUint16(tag, FIRST_TAG + set);
        write(key, vector, rows[items[index]]);
        endWaiting();
      }
    };
    cache.place([values], this.slicer.count);
    cache.findAll(selection.items, selection.count, writeKeys, valueAddresses);
    table.arena.countAll(valueAddresses, selection.count, -table.width);
  }

  /** The items in which neither the value nor the flag is null. */
  private select(
    values: ItemValues | undefined,
    flagColumn: number | undefined,
  ): Selection & { readonly items: Int32Array } {
    const { count } = this.slicer;
    const flags = flagColumn === undefined ? undefined : this.slicer.valuesOf(flagColumn);
    const first = values ?? flags;
    const second = flags ?? values;
    if (!first || !second || first.vector.nulls + second.vector.nulls === 0)
      return { count, items: IN_ORDER, addresses: groupAddresses, rows: first?.rows ?? IN_ORDER };
    return {
      count: selectPresent(first, second, count),
      items: selectedItems,
      addresses: selectedAddresses,
      rows: selectedRows,
    };
  }
}

function selectPresent(values: ItemValues, flags: ItemValues, items: number): number {
  const { rows } = values;
  const { present } = values.vector;
  const flagRows = flags.rows;
  const holds = flags.vector.present;
  let count = 0;
  for (let item = 0; item < items; item++) {
    const row = rows[item];
    selectedAddresses[count] = groupAddresses[item];
    selectedItems[count] = item;
    selectedRows[count] = row;
    count = (count + (present[row] & holds[flagRows[item]])) | 0;
  }
  return count;
}
