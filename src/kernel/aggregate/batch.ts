import { Writer } from "./bytes.ts";
import { BATCH_KEYS } from "./keys.ts";
import { PIECE, type Shape } from "./shape.ts";
import type { Bytes, Emit, Splitter } from "./splitter.ts";
import { readTimestamp, windowStarts } from "./window.ts";

/** Tells whether to count a row, given its time and the start of its window in epoch seconds. */
export type Admit = (row: number, time: number, window: number) => boolean;

/** One cell of each item in a batch, as ranges of `cells`. A start of 0 stands for null. */
export interface Column {
  readonly starts: Int32Array;
  readonly ends: Int32Array;
}

/** Each item of a batch may get a key as long as its row, so long rows make for short batches. */
const BATCH_BYTES = 4 << 20;

/** Stands in for the window of a row that was not admitted. */
const LEFT_OUT = -Infinity;

const newColumn = (): Column => ({ starts: new Int32Array(BATCH_KEYS), ends: new Int32Array(BATCH_KEYS) });

// Constants of the module are the fastest arrays to write to. Nothing stays in them between calls of `read`.
const rowOf = new Int32Array(BATCH_KEYS);
const pieceStarts = new Int32Array(BATCH_KEYS);
const pieceEnds = new Int32Array(BATCH_KEYS);
const pieces: Column = { starts: pieceStarts, ends: pieceEnds };

/** Deals rows out in batches of items, so that each step can be one tight loop. An item is a row, or a piece of one. */
export class Batch {
  /** The rows, and after them those of the batch's pieces that are not part of a row. */
  readonly cells = new Writer();
  count = 0;
  private readonly shape: Shape;
  private readonly split?: Splitter;
  private readonly windowOf?: (time: number) => number;
  private readonly take: () => void;
  private readonly columns: readonly Column[];
  /** The start of each cell of each row, or 0 for null. Its length is the int32 before that. */
  private cellStarts = new Int32Array(0);
  private windows = new Float64Array(0);
  private rowsEnd = 0;
  private capacity = BATCH_KEYS;
  private row = 0;

  /** `take` is called for each batch. */
  constructor(shape: Shape, split: Splitter | undefined, take: () => void) {
    this.shape = shape;
    this.split = split;
    this.take = take;
    this.windowOf = shape.window && windowStarts(shape.window);
    this.columns = Array.from({ length: shape.cells }, newColumn);
  }

  /** Takes rows in the `cells` encoding. */
  read(bytes: Uint8Array, rows: number, admit?: Admit): void {
    const { cells, split } = this;
    cells.length = 0;
    cells.appendAll(bytes);
    this.rowsEnd = cells.length;
    if (this.windows.length < rows) {
      this.windows = new Float64Array(2 * rows);
      this.cellStarts = new Int32Array(2 * rows * this.shape.cells);
    }
    const longest = locateCells(cells.view, this.cellStarts, rows * this.shape.cells);
    this.capacity = Math.min(BATCH_KEYS, Math.ceil(BATCH_BYTES / (1 + longest * this.shape.cells)));
    if (this.windowOf) this.placeInWindows(rows, this.windowOf, admit);
    if (split) this.dealPieces(rows, split);
    else this.dealRows(rows);
    if (this.count > 0) this.flush();
  }

  column(cell: number): Column {
    if (cell === PIECE) return pieces;
    const { cellStarts, count } = this;
    const { view } = this.cells;
    const width = this.shape.cells;
    const { starts, ends } = this.columns[cell];
    for (let item = 0; item < count; item++) {
      const start = (starts[item] = cellStarts[rowOf[item] * width + cell]);
      ends[item] = start && start + view.getInt32(start - 4, true);
    }
    return this.columns[cell];
  }

  windowAt(item: number): number {
    return this.windows[rowOf[item]];
  }

  private placeInWindows(rows: number, windowOf: (time: number) => number, admit?: Admit): void {
    const { cells, cellStarts, windows, shape } = this;
    for (let row = 0, cell = shape.window?.cell ?? 0; row < rows; row++, cell += shape.cells) {
      const time = readTimestamp(cells.bytes, cellStarts[cell]);
      const window = windowOf(time);
      windows[row] = admit === undefined || admit(row, time, window) ? window : LEFT_OUT;
    }
  }

  private dealRows(rows: number): void {
    for (let row = 0; row < rows; row++) {
      this.row = row;
      if (this.windows[row] !== LEFT_OUT) this.emit(this.cells, 0, 0);
    }
  }

  private dealPieces(rows: number, split: Splitter): void {
    const { cells, cellStarts, windows, windowOf, emit } = this;
    const { view } = cells;
    split.survey?.(cells.longs, cells.length);
    const { cells: width, exploded = 0 } = this.shape;
    for (let row = 0, cell = exploded; row < rows; row++, cell = (cell + width) | 0) {
      const start = cellStarts[cell];
      this.row = row;
      if (start !== 0 && (windowOf === undefined || windows[row] !== LEFT_OUT))
        split(cells, start, (start + view.getInt32(start - 4, true)) | 0, emit);
    }
  }

  private readonly emit: Emit = (source, start, end) => {
    if (source !== this.cells) return this.emitCopy(source, start, end);
    const item = this.count++;
    rowOf[item] = this.row;
    pieceStarts[item] = start;
    pieceEnds[item] = end;
    if (this.count === this.capacity) this.flush();
  };

  private emitCopy(source: Bytes, start: number, end: number): void {
    const { cells } = this;
    cells.append(source, start, end);
    this.emit(cells, cells.length - (end - start), cells.length);
  }

  private flush(): void {
    this.take();
    this.count = 0;
    this.cells.length = this.rowsEnd;
  }
}

/** Returns the length of the longest cell. */
function locateCells(cells: DataView, starts: Int32Array, count: number): number {
  let longest = 0;
  for (let cell = 0, at = 0; cell < count; cell++) {
    const length = cells.getInt32(at, true);
    at = (at + 4) | 0;
    starts[cell] = length < 0 ? 0 : at;
    if (length > 0) at = (at + length) | 0;
    if (length > longest) longest = length;
  }
  return longest;
}
