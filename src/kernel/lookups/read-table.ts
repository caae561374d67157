import { statSync } from "node:fs";
import type { Chunk, Converter } from "../chunk.ts";
import { UserError } from "../errors.ts";
import { isIpv4, NOT_A_NETWORK, readNetwork } from "../functions/addresses.ts";
import { TextTable } from "../functions/text-table.ts";
import { stringOf, type Text, textIn, textOf } from "../functions/values.ts";
import { skipString } from "../json/scan.ts";
import { admit, bytes, scratch, SCRATCH_START, textAt } from "../memory/heap.ts";
import { lineEnd, nextInLine, nextSpecial } from "../memory/scan.ts";
import { chunksOf, type FileLayout } from "./chunks.ts";
import { LookupFile, type LookupPlace } from "./file.ts";
import { type Match, networkKey, type TableData } from "./table.ts";

export interface TableLayout extends FileLayout {
  readonly key: string;
  readonly match: Match;
  /** The columns that have a default, and so need not be in the file. */
  readonly optional: readonly string[];
  /** Whether a message may quote a key. */
  readonly quotes: boolean;
}

/** The first chunk tells how many rows to make room for, but its rows may be far shorter than the rest. */
const MAX_GUESSED_ROWS = 1_300_000;
const [QUOTE, COMMA, BACKSLASH, LETTER_N, OPEN_OBJECT] = [34, 44, 92, 110, 123];

/** The converter's one output is JSON lines of the key and then the fields. */
export function tableFile(place: LookupPlace, layout: TableLayout, create: () => Converter): LookupFile<TableData> {
  return new LookupFile(place, (path, warn) => readTable(path, layout, create(), warn));
}

function readTable(path: string, layout: TableLayout, converter: Converter, warn: (text: string) => void): TableData {
  const builder = new TableBuilder(layout);
  const hasHeader = layout.format.kind === "csv" || layout.format.kind === "tsv";
  const { size } = statSync(path);
  let firstLine = 1;
  let lacking: string[] = [];
  const errorAt = (line: number, fault: string): Error => new UserError(`${path}:${firstLine + line}: ${fault}`);

  for (const { chunk, skippedLines } of chunksOf(path, layout)) {
    firstLine += skippedLines;
    if (!chunk) continue;
    const { bytes: rows, kept, rejects, absent, lines } = converter.convert(chunk, () => undefined);
    const [reject] = rejects;
    if (reject) throw errorAt(reject.line, reject.column ? `${reject.column}: ${reject.reason}` : reject.reason);
    if (kept > 0) {
      if (builder.table.size === 0)
        builder.table.reserve(Math.min((kept * size) / chunk.bytes.length, MAX_GUESSED_ROWS));
      lacking = absent.filter((name) => !layout.optional.includes(name));
      const missing = lacking.find((name) => hasHeader || name === layout.key);
      if (missing !== undefined)
        throw errorAt(lineOf(converter, chunk, 0), `the row has no column ${JSON.stringify(missing)}`);
    }
    const fault = builder.addRows(admit(rows), kept);
    if (fault) throw errorAt(lineOf(converter, chunk, fault.row), fault.reason);
    firstLine += lines;
  }
  if (lacking.length > 0) warn(`no record of ${path} has ${lacking.join(" or ")}. Check the name, or its \`from\``);
  return builder.data();
}

/** Noting each row's line takes time, so that is done only to report a fault. */
function lineOf(converter: Converter, chunk: Chunk, row: number): number {
  const originsOf = converter.trackOrigins(0);
  converter.convert(chunk);
  return originsOf()[row * 3 + 2];
}

const ROWS_AT_ONCE = 64;

interface Group {
  /** The keys as the file has them, and as they are looked for. */
  readonly written: Text[];
  readonly keys: Text[];
  readonly records: Text[];
}

class TableBuilder {
  readonly table = new TextTable();
  private readonly lengths = new Set<number>();
  private readonly ipv4Lengths = new Set<number>();
  private readonly keyOffset: number;

  constructor(private readonly layout: TableLayout) {
    this.keyOffset = Buffer.byteLength(`{${JSON.stringify(layout.key)}:`);
  }

  /** Takes the rows from `at` on in the heap, up to one that it cannot. */
  addRows(at: number, count: number): { row: number; reason: string } | undefined {
    for (let first = 0; first < count; first += ROWS_AT_ONCE) {
      const group: Group = { written: [], keys: [], records: [] };
      scratch.top = SCRATCH_START;
      for (let row = first, end; row < count && row < first + ROWS_AT_ONCE; row++, at = end + 1) {
        const reason = this.split(at, (end = lineEnd(at)), group);
        if (reason !== undefined) return { row, reason };
      }
      const twice = this.table.addAll(group.keys, group.records);
      if (twice >= 0)
        return {
          row: first + twice,
          reason: `${this.describe(group.written[twice])} is on an earlier line too, with other values`,
        };
    }
    return undefined;
  }

  /** Adds a row's key and record to the group, or says why it cannot. */
  private split(start: number, end: number, group: Group): string | undefined {
    const { match } = this.layout;
    const at = start + this.keyOffset;
    if (bytes[at] === LETTER_N) return `the row has no ${JSON.stringify(this.layout.key)}, which is the key`;
    const quotes = bytes[at] === QUOTE ? 1 : 0;
    const plainEnd = quotes ? nextSpecial(at + 1) : nextInLine(at, COMMA);
    const hasEscapes = bytes[plainEnd] === BACKSLASH;
    const keyEnd = hasEscapes ? skipString(at) : plainEnd + quotes;
    const written = hasEscapes
      ? textOf(JSON.parse(textAt(at, keyEnd)) as string)
      : textIn(at + quotes, plainEnd, false);
    let key = written;
    if (match === "prefix") this.lengths.add(key.end - key.start);
    if (match === "cidr") {
      const bits = readNetwork(key.start, key.end);
      if (bits < 0) return `${this.describe(written)} ${NOT_A_NETWORK}`;
      (isIpv4() ? this.ipv4Lengths : this.lengths).add(bits);
      key = networkKey(bits);
    }
    // With a brace in place of the comma after the key, the rest of the row is the record.
    bytes[keyEnd] = OPEN_OBJECT;
    group.written.push(written);
    group.keys.push(key);
    group.records.push(textIn(keyEnd, end, false));
    return undefined;
  }

  data(): TableData {
    const longestFirst = (lengths: Set<number>): number[] => [...lengths].sort((a, b) => b - a);
    const [lengths, ipv4Lengths] = [this.lengths, this.ipv4Lengths].map(longestFirst);
    return { ...this.table.data, byteLength: this.table.bytes, match: this.layout.match, lengths, ipv4Lengths };
  }

  private describe(key: Text): string {
    return this.layout.quotes ? `the key ${JSON.stringify(stringOf(key).slice(0, 100))}` : "the key";
  }
}
