import type { Batch, FloatVector, IntegerVector, ListVector, TextVector, Vector } from "../batch/batch.ts";
import { secondsAt } from "../batch/values.ts";
import { UserError } from "../errors.ts";
import { transfer } from "../memory/heap.ts";
import type { ScalarType } from "../types.ts";
import {
  type Cutter,
  IN_ORDER,
  itemRows,
  type Items,
  type ItemValues,
  PIECES,
  type Refine,
  setPiece,
  SLICE_ITEMS,
  TEXT,
  textBytes,
  uncutEnds,
  uncutRows,
  uncutStarts,
} from "./items.ts";
import { type PieceTests, testPieces } from "./piece-tests.ts";
import { FIRST_PIECE_TEST, PIECE, type Shape } from "./shape.ts";
import { windowStarts } from "./window.ts";

/** Tells whether to count a row, given its time and the start of its window in epoch seconds. */
export type Admit = (row: number, time: number, window: number) => boolean;

/** What is done to the exploded column. A list needs no cutter. */
export interface Cutting {
  readonly cutter?: Cutter;
  readonly refine?: Refine;
  readonly pieceTests?: PieceTests;
}

/** Each piece may get a key as long as its row, so long rows make for short slices. */
const SLICE_KEY_BYTES = 16 << 20;

/** Where each item's piece is among the elements of a list that holds no text. */
const elementRows = new Int32Array(SLICE_ITEMS);

/** Deals a batch out in slices of items, so that each step can be one tight loop over what is in the cache. */
export class Slicer implements Items {
  count = 0;
  capacity = SLICE_ITEMS;
  textEnd = 0;
  /** The start of each item's window, as a float. */
  windows = windowsFor(0);
  private readonly windowOf?: (time: number) => number;
  /** For each test of the pieces. */
  private readonly verdicts: readonly ItemValues[];
  private columns: readonly ItemValues[] = [];
  private pieces: ItemValues = { vector: PIECES, rows: IN_ORDER };
  private batchTextEnd = 0;

  /** `take` is called for each slice, and `onFault` for each piece that cannot be tested, with its row in the batch. */
  constructor(
    private readonly shape: Shape,
    private readonly cutting: Cutting,
    private readonly take: () => void,
    private readonly onFault = (_row: number, reason: string): void => {
      throw new UserError(reason);
    },
  ) {
    this.windowOf = shape.window && windowStarts(shape.window);
    this.verdicts = cutting.pieceTests?.tests.map(newVerdicts) ?? [];
  }

  /** `admit` counts rows from `firstRow` on. */
  read({ rows, columns }: Batch, firstRow: number, admit?: Admit): void {
    const { shape, windowOf } = this;
    this.textEnd = 0;
    this.columns = columns.map((vector) => ({ vector: this.withTextMoved(vector), rows: itemRows }));
    this.batchTextEnd = this.textEnd;
    if (windowOf && this.windows.vector.values.length < rows) this.windows = windowsFor(2 * rows);
    const exploded = shape.exploded === undefined ? undefined : this.prepareCutting(shape.exploded);
    for (let row = 0; row < rows; row += this.capacity) {
      listRows(row, (this.count = Math.min(this.capacity, rows - row)));
      if (windowOf) findWindows(this.times, windowOf, this.windows.vector.values, row, row + this.count);
      if (admit) this.keepAdmitted(firstRow, admit);
      if (exploded) this.explode(exploded);
      this.flush();
    }
  }

  valuesOf(column: number): ItemValues {
    if (column > PIECE) return this.columns[column];
    return column === PIECE ? this.pieces : this.verdicts[FIRST_PIECE_TEST - column];
  }

  flush(): void {
    const { refine, pieceTests } = this.cutting;
    refine?.(this);
    if (pieceTests)
      testPieces(
        pieceTests,
        this.count,
        (column) => this.valuesOf(column),
        this.pieceType,
        this.verdicts,
        (item, reason) => this.onFault(itemRows[item], reason),
      );
    if (this.count > 0) this.take();
    this.count = 0;
    this.textEnd = this.batchTextEnd;
  }

  private get pieceType(): ScalarType {
    return this.shape.input[this.shape.exploded ?? 0].type as ScalarType;
  }

  /** The same vector, with its bytes in `TEXT`. */
  private withTextMoved(vector: Vector): Vector {
    if (vector.kind === "list") return { ...vector, elements: this.withTextMoved(vector.elements) };
    if (vector.kind !== "text") return vector;
    const { kind, nulls, present, ids, offsets } = vector;
    const start = this.textEnd;
    this.textEnd = transfer(vector.bytes, textBytes, start);
    return { kind, nulls, present, ids, offsets: start === 0 ? offsets : shifted(offsets, start), bytes: textBytes };
  }

  private prepareCutting(column: number): TextVector | ListVector {
    const vector = this.columns[column].vector as TextVector | ListVector;
    const { groups, valueSets } = this.shape;
    const keyBytes = [...groups, ...valueSets].reduce((sum, operand) => {
      const part = operand.column === PIECE ? undefined : this.columns[operand.column].vector;
      return part?.kind === "text" ? sum + longestEntry(part) : sum;
    }, 1);
    this.capacity = Math.min(SLICE_ITEMS, Math.ceil(SLICE_KEY_BYTES / keyBytes));
    if (vector.kind === "text") this.cutting.cutter?.prepare?.(vector.offsets[0], vector.offsets.at(-1) as number);
    else if (vector.elements.kind !== "text") this.pieces = { vector: vector.elements, rows: elementRows };
    return vector;
  }

  private get times(): IntegerVector {
    return this.columns[this.shape.window?.column ?? 0].vector as IntegerVector;
  }

  private keepAdmitted(firstRow: number, admit: Admit): void {
    const { count, times } = this;
    const windows = this.windows.vector.values;
    this.count = 0;
    for (let item = 0; item < count; item++) {
      const row = itemRows[item];
      if (admit(firstRow + row, secondsAt(times, row), windows[row])) itemRows[this.count++] = row;
    }
  }

  /** Replaces the rows in hand by their pieces. */
  private explode(vector: TextVector | ListVector): void {
    const { count } = this;
    this.count = 0;
    if (vector.kind === "text") return this.cutting.cutter?.cut(listUncut(vector, count), this);
    uncutRows.set(itemRows.subarray(0, count));
    for (let index = 0; index < count; index++) this.addElements(vector, uncutRows[index]);
  }

  private addElements({ offsets, elements }: ListVector, row: number): void {
    for (let element = offsets[row]; element < offsets[row + 1]; element++) {
      if (elements.kind === "text") {
        const id = elements.ids[element];
        if (elements.offsets[id] === elements.offsets[id + 1]) continue;
        setPiece(this, this.count, TEXT, elements.offsets[id], elements.offsets[id + 1]);
      } else elementRows[this.count] = element;
      itemRows[this.count] = row;
      if (++this.count === this.capacity) this.flush();
    }
  }
}

function findWindows(
  times: IntegerVector,
  windowOf: (time: number) => number,
  windows: Float64Array,
  from: number,
  to: number,
): void {
  for (let row = from; row < to; row++) windows[row] = windowOf(secondsAt(times, row));
}

function windowsFor(rows: number): ItemValues & { readonly vector: FloatVector } {
  const present = new Uint8Array(rows).fill(1);
  return { vector: { kind: "float", nulls: 0, present, values: new Float64Array(rows) }, rows: itemRows };
}

/** Like any flag, a verdict is null where its condition fails. */
function newVerdicts(): ItemValues {
  const present = new Uint8Array(SLICE_ITEMS);
  return { vector: { kind: "integer", nulls: SLICE_ITEMS, present, words: new Int32Array() }, rows: IN_ORDER };
}

function shifted(offsets: Int32Array, distance: number): Int32Array {
  const result = new Int32Array(offsets.length);
  for (let index = 0; index < offsets.length; index++) result[index] = offsets[index] + distance;
  return result;
}

function longestEntry({ offsets }: TextVector): number {
  let longest = 0;
  for (let id = 1; id < offsets.length; id++) longest = Math.max(longest, offsets[id] - offsets[id - 1]);
  return longest;
}

function listRows(first: number, count: number): void {
  for (let item = 0; item < count; item++) itemRows[item] = (first + item) | 0;
}

function listUncut({ present, ids, offsets }: TextVector, items: number): number {
  let count = 0;
  for (let item = 0; item < items; item++) {
    const row = itemRows[item];
    if (present[row] === 0) continue;
    const id = ids[row];
    uncutRows[count] = row;
    uncutStarts[count] = offsets[id];
    uncutEnds[count] = offsets[(id + 1) | 0];
    count = (count + 1) | 0;
  }
  return count;
}
