interface Placed {
  readonly source?: string;
  readonly line?: number;
  readonly column: string | null;
  readonly reason: string;
}

/** A reject as `file:line: reason`, or with its table as `file:line: table name: reason`. */
export function describeReject({ source, line, column, reason }: Placed, table?: string): string {
  const place = source === undefined ? "" : `${source}${line === undefined ? "" : `:${line}`}: `;
  const owner = table === undefined ? "" : `table ${table}: `;
  return `${place}${owner}${column === null || reason.includes(`"${column}"`) ? "" : `${column}: `}${reason}`;
}
