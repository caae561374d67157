import type { SqlSourceSpec } from "../../../compiler/spec/types.generated.ts";
import { EXIT, UserError } from "../../../kernel/errors.ts";
import type { Column, Connection, Dialect, Statement } from "./database.ts";

/** A row's place in the order: the exact text of its cursor, then of its key. Bytes are in base64. */
export type Mark = readonly string[];

/** The rows after one mark, up to and including another. A null end is open. */
export interface Range {
  readonly after: Mark | null;
  readonly upTo: Mark | null;
}

export type OrderColumn = Column & Required<Pick<Column, "order">>;

/** A table or a query, as the server describes it. */
export interface Relation {
  readonly dialect: Dialect;
  /** What follows FROM. */
  readonly from: string;
  readonly columns: readonly Column[];
  /** The cursor, then the rest of the key. */
  readonly order: readonly OrderColumn[];
  /** Whether the order is one unique integer, so that no row can appear between 7 and 8. */
  readonly counted: boolean;
}

/** `resumes` is false for a job that reads every row on each run, and so needs only some order. */
export async function describe(
  connection: Connection,
  dialect: Dialect,
  options: SqlSourceSpec,
  resumes: boolean,
): Promise<Relation> {
  const table = options.table?.split(".").map(dialect.quote).join(".");
  // The line break ends a trailing comment.
  const from = `${table ?? `(${options.query?.replace(/[\s;]+$/, "")}\n)`} AS polled`;
  const columns = await connection.columnsOf(from);
  const declaredKey = options.key === undefined ? undefined : [options.key].flat();
  const keyNames = declaredKey ?? (table === undefined ? [] : await connection.primaryKeyOf(table));
  const key = keyNames.map((name) => orderColumn(columns, name, "key"));
  const cursor = options.cursor === undefined ? [] : [orderColumn(columns, options.cursor, "cursor")];
  const order = [...new Set([...cursor, ...key])];
  const counted = key.length === 1 && order.length === 1 && order[0].kind === "integer";
  if (cursor.length === 0 && !counted && (resumes || key.length === 0)) {
    const message = "nothing tells which rows are new: set `cursor` to a column that grows, such as an id or a time";
    throw new UserError(message, EXIT.checkFailed);
  }
  return { dialect, from, columns, order, counted };
}

function orderColumn(columns: readonly Column[], name: string, option: string): OrderColumn {
  const column =
    columns.find((column) => column.name === name) ??
    columns.find((column) => column.name.toLowerCase() === name.toLowerCase());
  if (column?.order) return column as OrderColumn;
  const usable = columns.filter((column) => column.order).map((column) => column.name);
  const fault = column ? "has a type with no exact order" : "does not exist";
  const message = `the ${option} column ${JSON.stringify(name)} ${fault}: set \`${option}\` to one of ${usable.join(", ")}`;
  throw new UserError(message, EXIT.checkFailed);
}

/** The first rows of a range. */
export function selectRange(relation: Relation, columns: readonly Column[], range: Range, limit: number): Statement {
  return select(relation, columns, { ">": range.after, "<=": range.upTo }, "ASC", limit);
}

/** The mark of the last row, unless that lies before `from`. */
export function selectLast(relation: Relation, from?: Mark): Statement {
  return select(relation, relation.order, { ">=": from }, "DESC", 1);
}

function select(
  relation: Relation,
  columns: readonly Column[],
  bounds: Partial<Record<">" | ">=" | "<=", Mark | null>>,
  direction: "ASC" | "DESC",
  limit: number,
): Statement {
  const values: (string | Buffer)[] = [];
  const tests = [
    ...relation.order.filter((column) => column.nullable).map((column) => `${column.order.sql} IS NOT NULL`),
    ...Object.entries(bounds).flatMap(([sign, mark]) => (mark ? comparison(relation, sign, mark, values) : [])),
  ];
  const selection = columns.map((column) => column.selection).join(", ");
  const where = tests.length > 0 ? ` WHERE ${tests.join(" AND ")}` : "";
  const order = relation.order.map((column) => `${column.order.sql} ${direction}`).join(", ");
  const sql = `SELECT ${selection} FROM ${relation.from}${where} ORDER BY ${order}`;
  // Bound, so that a server that keeps prepared statements keeps only a few.
  return { sql: `${sql} LIMIT ${relation.dialect.parameter(values.push(String(limit)))}`, values };
}

/** Adds the parameters that it binds to `values`. */
function comparison({ dialect, order }: Relation, operator: string, mark: Mark, values: (string | Buffer)[]): string {
  const bind = (column: OrderColumn, index: number): string => {
    values.push(column.kind === "bytes" ? Buffer.from(mark[index], "base64") : mark[index]);
    return column.order.operand(dialect.parameter(values.length));
  };
  if (dialect.comparesRows) {
    return `(${order.map((column) => column.order.sql).join(", ")}) ${operator} (${order.map(bind).join(", ")})`;
  }
  const from = (index: number): string => {
    const test = (sign: string): string => `${order[index].order.sql} ${sign} ${bind(order[index], index)}`;
    if (index === order.length - 1) return test(operator);
    return `(${test(operator[0])} OR (${test("=")} AND ${from(index + 1)}))`;
  };
  return from(0);
}

/** Counts the rows that have no place in the order. Undefined if there can be none. */
export function countUnordered({ from, order }: Relation): string | undefined {
  const tests = order.filter((column) => column.nullable).map((column) => `${column.order.sql} IS NULL`);
  return tests.length > 0 ? `SELECT COUNT(*) FROM ${from} WHERE ${tests.join(" OR ")}` : undefined;
}
