import type { Chunk } from "../../../kernel/chunk.ts";
import { EXIT, UserError } from "../../../kernel/errors.ts";
import type { PackedColumn } from "../../../kernel/formats/packed-rows.ts";
import { spellRows } from "../../pipeline/packed-json.ts";
import { CELL_TEXTS } from "./cell-text.ts";
import type { Statement } from "./database.ts";
import { selectLast, selectRange, type Mark, type Range, type Relation } from "./relation.ts";
import { RowPacker } from "./row-packer.ts";
import type { Session } from "./session.ts";

/** A page ends early at this size, so that wide rows cannot fill the memory. The server idles between pages. */
const PAGE_BYTES = { usual: 6 << 20, small: 2 << 20 };
/** Nothing is converted until the first page has come. */
const FIRST_PAGE_ROWS = 10_000;

/** The first rows of a range. Its bytes are valid until the next page but one is read. */
export interface Page {
  readonly rows: number;
  /** Each row's mark, as JSON lines. */
  marks(): Buffer;
  readonly last: Mark | null;
  /** Whether the range has more rows. */
  readonly more: boolean;
  /** The rows that were not seen before, if there are any. */
  readonly chunk?: Chunk;
}

/** Marks, each as its JSON line. */
export type Seen = ReadonlySet<string>;

export function splitMarks(marks: Buffer): string[] {
  return marks.toString().split("\n").slice(0, -1);
}

export class PageReader {
  /** Follows the rows' width, so that the server seldom sends rows that a page has no room for. */
  private limit: number;
  private readonly pageBytes: number;
  private readonly buffers: { fresh: RowPacker; marks: RowPacker }[];
  private readonly packed: readonly PackedColumn[];
  /** What the names add to a row in JSON. */
  private readonly nameBytes: number;

  constructor(
    private readonly session: Session,
    private readonly relation: Relation,
    private readonly pageSize: number,
    keepsChunksSmall = false,
  ) {
    const { columns, order } = relation;
    this.limit = Math.min(pageSize, FIRST_PAGE_ROWS);
    this.pageBytes = keepsChunksSmall ? PAGE_BYTES.small : PAGE_BYTES.usual;
    this.buffers = [0, 1].map(() => ({ fresh: RowPacker.ofRows(columns), marks: RowPacker.ofMarks(order, columns) }));
    this.packed = columns.map(({ name, kind }) => ({ name, form: CELL_TEXTS[kind].form }));
    this.nameBytes = Buffer.byteLength(columns.map(({ name }) => name).join());
  }

  async read(range: Range, seen?: Seen): Promise<Page> {
    const { relation, limit, packed, nameBytes, pageBytes } = this;
    const [{ fresh, marks }] = this.buffers.reverse();
    // One row more tells whether the range goes on, and whether the page would end inside a tie.
    const statement = selectRange(relation, relation.columns, range, limit + 1);
    const sizeOf = (rows: number): number => fresh.size + rows * nameBytes;
    return this.session.run(async (connection): Promise<Page> => {
      fresh.size = marks.size = 0;
      let [rows, lastStart, more] = [0, 0, false];
      let tie: Mark | undefined;
      const ends: number[] = [];
      await connection.each(statement, (cells) => {
        if (more) return;
        const start = marks.size;
        marks.add(cells);
        if (marks.repeats(lastStart, start)) tie ??= parseMark(this.spell(marks.bytes(start)));
        more = rows === limit || sizeOf(rows) >= pageBytes;
        if (more) return void (marks.size = start);
        rows++;
        lastStart = start;
        fresh.add(cells);
        if (seen) ends.push(fresh.size);
      });
      if (tie) throw tieError(relation, tie);
      const last = rows > 0 ? parseMark(this.spell(marks.bytes(lastStart))) : null;
      if (rows > 0) this.limit = Math.min(this.pageSize, 2 * limit, Math.ceil((0.9 * pageBytes * rows) / sizeOf(rows)));
      if (seen) {
        const names = splitMarks(this.spell(marks.bytes()));
        fresh.retain(ends, (row) => !seen.has(names[row]));
      }
      const chunk = fresh.size > 0 ? { bytes: fresh.bytes(), context: { frame: { packed } } } : undefined;
      return { rows, last, more, chunk, marks: () => this.spell(marks.bytes()) };
    });
  }

  /** Whether the range has a row that was not seen. It fetches marks alone, which an index can supply. */
  async hasUnseen(range: Range, seen: Seen): Promise<boolean> {
    const marks = await this.marks(selectRange(this.relation, this.relation.order, range, seen.size + 1));
    return marks.length > seen.size || marks.some((mark) => !seen.has(mark));
  }

  /** The mark of the last row of all, unless that lies before `from`. */
  async top(from?: Mark): Promise<Mark | undefined> {
    return (await this.marks(selectLast(this.relation, from))).map(parseMark).at(0);
  }

  private marks(statement: Statement): Promise<string[]> {
    return this.session.run(async (connection) => {
      const marks = RowPacker.ofMarks(this.relation.order, this.relation.order);
      await connection.each(statement, (cells) => marks.add(cells));
      return splitMarks(this.spell(marks.bytes()));
    });
  }

  /** Packed marks as JSON lines. */
  private spell(marks: Buffer): Buffer {
    const forms = this.relation.order.map(() => "string" as const);
    return spellRows(marks, forms, [...forms.map((_, index) => (index === 0 ? "[" : ",")), "]\n"]);
  }
}

function parseMark(line: Buffer | string): Mark {
  return JSON.parse(line.toString()) as Mark;
}

function tieError({ order }: Relation, mark: Mark): UserError {
  const values = order.map((column, index) => `${column.name} = ${mark[index]}`).join(", ");
  const message = `several rows have ${values}: set \`key\` to the columns that tell them apart`;
  return new UserError(message, EXIT.checkFailed);
}
