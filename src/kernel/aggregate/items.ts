// What one batch works on. V8 compiles accesses to the constants of a module into plain loads, at a third of the cost
// of other arrays. Nothing stays here between calls of `Batch.read`, so every job of a thread can use it.
import { UserError } from "../errors.ts";
import { copyBytes } from "./bytes.ts";
import { type Bytes, SLACK } from "./splitter.ts";

/** How many items are dealt with together: enough that the cache misses of their keys overlap. */
export const BATCH_ITEMS = 512;

/** Twice the largest row. Pages that are never touched cost nothing. */
const TEXT_BYTES = 256 << 20;
const memory = new SharedArrayBuffer(TEXT_BYTES + 2 * SLACK);
/** Some rows, and after them those of their pieces that are not part of a row. */
export const textBytes = Buffer.from(memory);
export const textView = new DataView(memory);
export const TEXT: Bytes = { bytes: textBytes, view: textView };

/** One cell of each item, as ranges of `TEXT`. A start of 0 stands for null. */
export interface Column {
  readonly starts: Int32Array;
  readonly ends: Int32Array;
}

/** An item is a row, or a piece of one. Each array has room for one that is written but not counted. */
export const itemRows = new Int32Array(BATCH_ITEMS + 1);
export const pieceStarts = new Int32Array(BATCH_ITEMS + 1);
export const pieceEnds = new Int32Array(BATCH_ITEMS + 1);

/** The cells that are to be cut into pieces, none of them null, and their rows. */
export const uncutRows = new Int32Array(BATCH_ITEMS);
export const uncutStarts = new Int32Array(BATCH_ITEMS);
export const uncutEnds = new Int32Array(BATCH_ITEMS);

/** The items so far. */
export interface Items {
  count: number;
  readonly capacity: number;
  /** Where the used part of `TEXT` ends. */
  textEnd: number;
  /** Hands the items on, and starts again with none. */
  flush(): void;
}

/** Cuts the first `count` uncut cells into pieces that are not empty, and adds those to the items, in any order. */
export type Explode = (count: number, items: Items) => void;

/** Replaces or drops pieces, just before they are handed on. */
export type Refine = (items: Items) => void;

/** Makes a range of any memory the piece of an item. */
export function setPiece(items: Items, item: number, source: Bytes, start: number, end: number): void {
  if (source === TEXT) {
    pieceStarts[item] = start;
    pieceEnds[item] = end;
    return;
  }
  const to = items.textEnd;
  if (to + end - start > TEXT_BYTES) throw new UserError("the pieces of one row come to more than 128 MiB");
  copyBytes(source.view, start, end, textView, to);
  pieceStarts[item] = to;
  pieceEnds[item] = items.textEnd = to + end - start;
}
