import { blockOf, Constant, NULL, WRITERS, type CellWriter } from "./cell-json.ts";
import type { Cells, Column } from "./database.ts";

/** An escape such as `\u0001` is the most that one byte can become. */
const GROWTH = 6;

/** One value of a line: the text before it, and how the cell at `place` is written. */
interface Part {
  readonly before: Constant;
  readonly place: number;
  readonly write: CellWriter;
}

/** Gathers one JSON line for each row, from the bytes that the server sent, so that no digit changes. */
export class JsonLines {
  size = 0;
  private out = blockOf(Buffer.allocUnsafeSlow(1 << 16));
  private cells = this.out;

  private constructor(
    private readonly parts: readonly Part[],
    private readonly ending: Constant,
  ) {}

  /** Each row as an object. */
  static ofRows(columns: readonly Column[]): JsonLines {
    const parts = columns.map(({ name, kind }, place) => {
      return {
        before: new Constant(`${place === 0 ? "{" : ","}${JSON.stringify(name)}:`),
        place,
        write: WRITERS[kind],
      };
    });
    return new JsonLines(parts, new Constant("}\n"));
  }

  /** Each row's mark. The rows hold `columns`. */
  static ofMarks(order: readonly Column[], columns: readonly Column[]): JsonLines {
    const parts = order.map((column, index) => ({
      before: new Constant(index === 0 ? "[" : ","),
      place: columns.indexOf(column),
      write: WRITERS[column.kind === "bytes" ? "bytes" : "text"],
    }));
    return new JsonLines(parts, new Constant("]\n"));
  }

  add({ bytes, bounds }: Cells): void {
    if (bytes !== this.cells.bytes) this.cells = blockOf(bytes);
    let at = this.size;
    for (const { before, place, write } of this.parts) {
      const start = bounds[2 * place];
      const end = bounds[2 * place + 1];
      const needed = at + before.length + GROWTH * (end - start) + 32;
      if (needed > this.out.bytes.length) this.grow(at, needed);
      at = before.put(this.out, at);
      at = start < 0 ? NULL.put(this.out, at) : write(this.cells, start, end, this.out, at);
    }
    this.size = this.ending.put(this.out, at);
  }

  /** Valid until lines are added again. */
  bytes(start = 0, end = this.size): Buffer {
    return this.out.bytes.subarray(start, end);
  }

  /** Whether the last line, which begins at `start`, equals the one before it, which begins at `previous`. */
  repeats(previous: number, start: number): boolean {
    const length = start - previous;
    if (this.size - start !== length) return false;
    let index = this.size - 1;
    while (index >= start && this.out.bytes[index] === this.out.bytes[index - length]) index--;
    return index < start;
  }

  private grow(used: number, needed: number): void {
    const larger = Buffer.allocUnsafeSlow(Math.max(needed, 2 * this.out.bytes.length));
    this.out.bytes.copy(larger, 0, 0, used);
    this.out = blockOf(larger);
  }
}
