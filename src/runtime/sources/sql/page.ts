import { EXIT, UserError } from "../../../kernel/errors.ts";
import { rowsOf, type Statement } from "./database.ts";
import { markReader, selectLast, selectRange, type Mark, type Range, type Relation } from "./relation.ts";
import { rowWriter } from "./row-json.ts";
import type { Session } from "./session.ts";

/** A page ends early at this many characters, so that wide rows cannot fill the memory. */
const PAGE_CHARACTERS = 4 << 20;
/** Rows are joined this much at a time, so that their many small strings die young. */
const JOIN_CHARACTERS = 32 << 10;

/** The first rows of a range. */
export interface Page {
  /** Names each row by its mark. */
  readonly ids: readonly string[];
  /** The last row's mark. */
  readonly last: Mark | null;
  /** Whether the range has more rows. */
  readonly more: boolean;
  /** The rows that were not seen before, as JSON lines. */
  readonly lines: Buffer;
}

export class PageReader {
  private readonly session: Session;
  private readonly relation: Relation;
  private readonly pageSize: number;
  /** Follows the rows' width, so that the server seldom sends rows that a page has no room for. */
  private limit: number;

  constructor(session: Session, relation: Relation, pageSize: number) {
    this.session = session;
    this.relation = relation;
    this.pageSize = this.limit = pageSize;
  }

  async read(range: Range, seen?: ReadonlySet<string>): Promise<Page> {
    const { relation, limit } = this;
    const markOf = markReader(relation, relation.columns);
    const lineOf = rowWriter(relation.columns);
    // One row more tells whether the range goes on, and whether the page would end inside a tie.
    const statement = selectRange(relation, relation.columns, range, limit + 1);
    const page = await this.session.run(async (connection) => {
      const ids: string[] = [];
      const pieces: Buffer[] = [];
      let last: Mark | null = null;
      let tie: Mark | undefined;
      let text = "";
      let size = 0;
      let more = false;
      await connection.each(statement, (row) => {
        if (more) return;
        const mark = markOf(row);
        const id = idOf(mark);
        if (id === ids[ids.length - 1]) tie = mark;
        more = ids.length === limit || size >= PAGE_CHARACTERS;
        if (more) return;
        ids.push(id);
        last = mark;
        if (seen?.has(id)) return;
        const line = lineOf(row);
        size += line.length;
        text += line;
        if (text.length < JOIN_CHARACTERS) return;
        pieces.push(Buffer.from(text));
        text = "";
      });
      if (tie) throw tieError(relation, tie);
      return { ids, last, more, size, lines: Buffer.concat([...pieces, Buffer.from(text)]) };
    });
    if (page.size >= PAGE_CHARACTERS) this.limit = Math.ceil(page.ids.length * 0.9);
    else if (page.size < PAGE_CHARACTERS / 4) this.limit = Math.min(limit * 2, this.pageSize);
    return page;
  }

  /** Whether the range has a row that was not seen. It fetches marks alone, which an index can supply. */
  async hasUnseen(range: Range, seen: ReadonlySet<string>): Promise<boolean> {
    const marks = await this.marks(selectRange(this.relation, this.relation.order, range, seen.size + 1));
    return marks.length > seen.size || marks.some((mark) => !seen.has(idOf(mark)));
  }

  /** The mark of the last row of all. */
  async top(): Promise<Mark | undefined> {
    return (await this.marks(selectLast(this.relation))).at(0);
  }

  private async marks(statement: Statement): Promise<Mark[]> {
    const rows = await this.session.run((connection) => rowsOf(connection, statement));
    return rows.map(markReader(this.relation, this.relation.order));
  }
}

function idOf(mark: Mark): string {
  return mark.length === 1 ? mark[0] : mark.join("\0");
}

function tieError({ order }: Relation, mark: Mark): UserError {
  const values = order.map((column, index) => `${column.name} = ${mark[index]}`).join(", ");
  const message = `several rows have ${values}: set \`key\` to the columns that tell them apart`;
  return new UserError(message, EXIT.checkFailed);
}
