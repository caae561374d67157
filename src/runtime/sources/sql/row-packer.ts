import { MAX_RECORD_BYTES } from "../../../kernel/chunk.ts";
import { HEAD_BYTES, headFor, NULL_HEAD } from "../../../kernel/formats/packed-rows.ts";
import { CELL_TEXTS, verbatim, type CellWriter } from "./cell-text.ts";
import { blockOf, type Cells, type Column } from "./database.ts";

/** A row is cut off here, well past the size at which it is rejected. */
const ROW_BYTES = MAX_RECORD_BYTES + (1 << 16);
/** More than a writer adds to a cell's length, besides the third that base64 does. */
const SLACK = 64;

/** Gathers packed rows from the bytes that the server sent, so that no digit changes. */
export class RowPacker {
  size = 0;
  private out = blockOf(Buffer.allocUnsafeSlow(1 << 16));

  /** Each part says how the cell at `place` is written. */
  private constructor(private readonly parts: readonly { readonly place: number; readonly write: CellWriter }[]) {}

  static ofRows(columns: readonly Column[]): RowPacker {
    return new RowPacker(columns.map(({ kind }, place) => ({ place, write: CELL_TEXTS[kind].write })));
  }

  /** Packs each row's mark. The rows hold `columns`. */
  static ofMarks(order: readonly Column[], columns: readonly Column[]): RowPacker {
    const parts = order.map((column) => ({
      place: columns.indexOf(column),
      write: CELL_TEXTS[column.kind === "bytes" ? "bytes" : "text"].write,
    }));
    return new RowPacker(parts);
  }

  add({ block, bounds }: Cells): void {
    // The row lies within the block, so this is room enough.
    const needed = this.size + 2 * Math.min(block.size, ROW_BYTES) + SLACK * this.parts.length;
    if (needed > this.out.size) this.grow(needed);
    const { parts, out } = this;
    let at = this.size | 0;
    let room = ROW_BYTES;
    for (let index = 0; index < parts.length; index++) {
      const { place, write } = parts[index];
      const start = bounds[2 * place];
      const length = Math.min(bounds[2 * place + 1] - start, room) | 0;
      const text = (at + HEAD_BYTES) | 0;
      let end = -1;
      // Called by name, the commonest writer is inlined.
      if (start >= 0 && write === verbatim) end = verbatim(block, start, (start + length) | 0, out, text) | 0;
      else if (start >= 0) end = write(block, start, (start + length) | 0, out, text) | 0;
      const head = end < 0 ? NULL_HEAD : headFor((end - text) | 0);
      out.view.setInt32(at, head, true);
      at = end < 0 ? text : end;
      room = (room - length) | 0;
    }
    this.size = at;
  }

  /** Drops the rows that fail a test. `ends` says where each one ends. */
  retain(ends: readonly number[], keeps: (row: number) => boolean): void {
    const { bytes } = this.out;
    this.size = 0;
    for (const [row, end] of ends.entries()) {
      if (keeps(row)) this.size += bytes.copy(bytes, this.size, ends[row - 1] ?? 0, end);
    }
  }

  /** Valid until rows are added again. */
  bytes(start = 0): Buffer {
    return this.out.bytes.subarray(start, this.size);
  }

  /** Whether the last row, which begins at `start`, equals the one before it, which begins at `previous`. */
  repeats(previous: number, start: number): boolean {
    const length = start - previous;
    if (this.size - start !== length) return false;
    let index = this.size - 1;
    while (index >= start && this.out.bytes[index] === this.out.bytes[index - length]) index--;
    return index < start;
  }

  private grow(needed: number): void {
    const larger = Buffer.allocUnsafeSlow(Math.max(needed, 2 * this.out.size));
    this.out.bytes.copy(larger, 0, 0, this.size);
    this.out = blockOf(larger);
  }
}
