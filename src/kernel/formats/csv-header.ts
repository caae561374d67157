import type { FrameState } from "../chunk.ts";
import { UserError } from "../errors.ts";
import type { FormatOf } from "./format.ts";
import { BARE_RETURNS } from "./lines.ts";

type Delimited = FormatOf<"csv">;

/** How far down a header may stand. */
const MAX_TITLE_ROWS = 30;
/** Tells Excel the delimiter, and is neither a header nor a record. */
const SEPARATOR_LINE = /^sep=([,;\t|])\r?\n/;

/** YAML and shells mostly keep the backslash of `\t`. */
export const spelledDelimiter = (text: string): string => (text === "\\t" ? "\t" : text);

export function delimiterFault(delimiter: string | undefined): string | undefined {
  if (delimiter === undefined || /^[\t\x20-\x21\x23-\x7e\x01\x1f]$/.test(delimiter)) return undefined; // eslint-disable-line no-control-regex
  return `the delimiter must be one ASCII character other than a quote or a line end, not ${JSON.stringify(delimiter)}`;
}

/** Ever looser spellings of a name: as written; in any case and without space round it; by its words alone. */
const SPELLINGS: ((name: string) => string)[] = [
  (name) => name,
  (name) => name.normalize("NFKC").trim().toLowerCase(),
  (name) =>
    (
      name
        .normalize("NFKC")
        .toLowerCase()
        .match(/[\p{L}\p{N}]+/gu) ?? [name]
    ).join("_"),
];

/** Gives, for a name, the header's cells that match it most closely. */
export function headerMatcher(header: readonly string[]): (name: string) => number[] {
  const indexes = SPELLINGS.map((spell) => {
    const index = new Map<string, number[]>();
    header.map(spell).forEach((name, cell) => index.get(name)?.push(cell) ?? index.set(name, [cell]));
    return index;
  });
  return (name) => {
    for (const [level, spell] of SPELLINGS.entries()) {
      const cells = indexes[level].get(spell(name));
      if (cells) return cells;
    }
    return [];
  };
}

interface Candidate {
  delimiter: string;
  cells: string[];
  end: number;
  filled: number;
  matches: number;
}

function splitCells(row: string, delimiter: string): string[] {
  const separator = `\\x${delimiter.charCodeAt(0).toString(16).padStart(2, "0")}`;
  const cell = new RegExp(`(?:^|${separator})(?: *"((?:[^"]|"")*)" *(?=${separator}|$)|([^${separator}]*))`, "gy");
  const cells = [...` ${row}`.matchAll(cell)].map(([, quoted, bare]) => quoted?.replaceAll('""', '"') ?? bare);
  return cells.map((text, index) => (index === 0 && !/^ *"/.test(row) ? text.slice(1) : text));
}

/** The end of the row at `at`, whose quoted cells may hold line ends; -1 if it is not whole yet. */
function rowEnd(input: Buffer, at: number, atEnd: boolean): number {
  const first = input.indexOf(10, at);
  let end = first;
  for (let lines = 0; end >= 0 && lines < 10; lines++, end = input.indexOf(10, end + 1)) {
    if (
      !/(?:^|[,;\t|])"(?:[^"]|"")*$/.test(
        input.toString("latin1", at, end).replace(/(^|[,;\t|])"(?:[^"]|"")*"(?!")/g, "$1x"),
      )
    )
      return end + 1;
  }
  return end >= 0 || (atEnd && first >= 0) ? first + 1 : atEnd ? input.length : -1;
}

/** Whether what looks like one row is many. A line feed in a quoted cell ends no row, and one stray return is only text. */
function hasBareReturns(row: string): boolean {
  const unquoted = row.replace(/"[^"]*(?:"|$)/g, "x");
  return (unquoted.match(/\r[^\r\n]/g)?.length ?? 0) > (unquoted.includes("\n") ? 1 : 0);
}

function readCandidate(format: Delimited, input: Buffer, at: number, end: number): Candidate {
  const row = input.toString("utf8", at, end).replace(/\r?\n$/, "");
  const delimiters = format.delimiter ?? (format.kind === "tsv" ? "\t,;" : ",;\t|");
  const candidates = [...delimiters].map((delimiter) => {
    const cells = splitCells(row, delimiter);
    const cellsOf = headerMatcher(cells);
    const matches = (format.columns ?? format.expects ?? []).filter((name) => cellsOf(name).length > 0).length;
    return { delimiter, cells, end, filled: cells.filter((cell) => cell.trim()).length, matches };
  });
  const { columns } = format;
  if (columns) return candidates.find(({ cells }) => cells.length === columns.length) ?? candidates[0];
  return candidates.reduce((best, next) =>
    (next.matches - best.matches || next.filled - best.filled) > 0 ? next : best,
  );
}

/**
 * Settles `frame.header` and `frame.delimiter`, and returns where the records start; -1 if it takes more input.
 * The header is the first row that names the job's fields, so titles and empty rows above it are passed over.
 */
export function findHeader(format: Delimited, input: Buffer, at: number, frame: FrameState, atEnd: boolean): number {
  const expected = format.expects?.length ?? 0;
  let best: Candidate | undefined;
  let first: Candidate | undefined;
  for (let rows = 0, start = at; rows < MAX_TITLE_ROWS;) {
    const end = start < input.length ? rowEnd(input, start, atEnd) : -1;
    if (end < 0 && !atEnd) return -1;
    if (end < 0) break;
    if (hasBareReturns(input.toString("latin1", start, Math.min(end, start + 65_536))))
      throw new UserError(BARE_RETURNS);
    const row = readCandidate(format, input, start, end);
    const rowStart = start;
    start = end;
    const declared = rows === 0 && SEPARATOR_LINE.exec(input.toString("latin1", rowStart, end));
    if (declared) format = { ...format, delimiter: format.delimiter ?? declared[1] };
    if (declared || row.filled === 0) continue;
    rows++;
    if (format.columns) {
      Object.assign(frame, { header: format.columns, delimiter: row.delimiter });
      // Names given for a file that has them already must not make a row of its header.
      return row.matches === format.columns.length && row.matches > 1 ? end : rowStart;
    }
    first ??= row;
    const isClear =
      expected === 0 ? row.filled > 1 : row.matches >= Math.min(expected, 2) || row.matches === row.filled;
    if (isClear || row.matches > (best?.matches ?? 0)) best = row;
    if (isClear) break;
  }
  if (!first) return input.length;
  if (!best && expected > 0) throw new UserError(noHeader(format, first));
  const { cells, delimiter, end } = best ?? first;
  Object.assign(frame, { header: cells, delimiter });
  return end;
}

function noHeader({ expects = [] }: Delimited, { cells }: Candidate): string {
  const names = expects.slice(0, 5).join(", ");
  if (cells.some((cell) => cell.includes("\ufffd")))
    return "its header is not valid UTF-8: set the source's `encoding`";
  return `none of its first rows is a header that names the job's fields (${names}): for a file with no header, set \`columns\`; for other names, set \`from\``;
}
