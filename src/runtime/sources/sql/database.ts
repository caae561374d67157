import type { TlsKeys } from "../tls-files.ts";

/** A value as the driver gives it. Anything that a JavaScript number would bend is text. */
export type Value = string | number | Buffer;
export type Row = readonly (Value | null)[];

/** How a column's values are written as JSON. */
export type Kind =
  | "integer"
  | "decimal"
  | "float32"
  | "float64"
  | "boolean"
  | "text"
  | "bytes"
  | "json"
  | "date"
  | "datetime"
  | "instant";

export interface Column {
  readonly name: string;
  readonly kind: Kind;
  /** False only if it is known never to be null. */
  readonly nullable: boolean;
  /** The SQL that fetches it. */
  readonly selection: string;
  /** The SQL that sorts and compares it, and that fits a parameter to it. Absent if it has no exact order. */
  readonly order?: { readonly sql: string; operand(parameter: string): string };
}

export interface Statement {
  readonly sql: string;
  readonly values: readonly Value[];
}

export interface Connection {
  /** Streams rows, so that the caller decides how many to hold. */
  each(statement: Statement, onRow: (row: Row) => void): Promise<void>;
  /** `relation` is what follows FROM. */
  columnsOf(relation: string): Promise<Column[]>;
  /** `table` is quoted already. */
  primaryKeyOf(table: string): Promise<string[]>;
  /** At once, failing whatever is under way. */
  close(): void;
}

export interface Dialect {
  /** The connection ends when the signal aborts before it is open. */
  connect(url: URL, tls: TlsKeys | false | undefined, signal: AbortSignal): Promise<Connection>;
  quote(name: string): string;
  /** The SQL of the nth bound parameter, from 1. */
  parameter(n: number): string;
  /** Whether `(a, b) > (x, y)` uses an index. */
  readonly comparesRows: boolean;
  /** Whether trying again may help. */
  isPassing(error: unknown): boolean;
}

export const CONNECT_TIMEOUT_MS = 10_000;
export const KEEP_ALIVE_MS = 30_000;

export const NETWORK_FAULTS =
  /^(ECONN\w+|ETIMEDOUT|EPIPE|EHOSTUNREACH|ENETUNREACH|ENETDOWN|EAI_AGAIN|ENOTFOUND|ENOENT)$/;

export async function rowsOf(connection: Pick<Connection, "each">, statement: Statement): Promise<Row[]> {
  const rows: Row[] = [];
  await connection.each(statement, (row) => rows.push(row));
  return rows;
}
