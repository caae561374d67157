import { specialMarks } from "../../../kernel/scan.ts";
import type { Kind } from "./database.ts";

/** Bytes, with a view that moves them four at a time. */
export interface Block {
  readonly bytes: Buffer;
  readonly view: DataView;
}

export function blockOf(bytes: Buffer): Block {
  return { bytes, view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length) };
}

/** Writes a cell as JSON at `at`, where there is room, and returns its end. */
export type CellWriter = (cell: Block, start: number, end: number, out: Block, at: number) => number;

const QUOTE = 34;

/** Constant text, as words whose last may be padded. */
export class Constant {
  readonly length: number;
  private readonly words: Int32Array;

  constructor(text: string) {
    const padded = Buffer.from(`${text}   `);
    this.length = padded.length - 3;
    this.words = Int32Array.from({ length: padded.length >> 2 }, (_, index) => padded.readInt32LE(4 * index));
  }

  put({ view }: Block, at: number): number {
    const { words } = this;
    for (let index = 0; index < words.length; index++) view.setInt32(at + 4 * index, words[index], true);
    return at + this.length;
  }
}

export const [NULL, TRUE, FALSE] = ["null", "true", "false"].map((word) => new Constant(word));

const ESCAPES = Array.from({ length: 256 }, (_, byte) => {
  const escaped = JSON.stringify(String.fromCharCode(byte)).slice(1, -1);
  return escaped.length > 1 ? new Constant(escaped) : null;
});

const text: CellWriter = (cell, start, end, out, at) => {
  const from = cell.view;
  const to = out.view;
  to.setUint8(at++, QUOTE);
  while (start < end) {
    for (let word; start + 4 <= end && specialMarks((word = from.getInt32(start, true))) === 0; start += 4, at += 4) {
      to.setInt32(at, word, true);
    }
    for (const stop = Math.min(start + 4, end); start < stop; start++) {
      const byte = from.getUint8(start);
      const escape = ESCAPES[byte];
      if (escape === null) to.setUint8(at++, byte);
      else at = escape.put(out, at);
    }
  }
  to.setUint8(at, QUOTE);
  return at + 1;
};

/** `NaN` and a ZEROFILL number are not JSON numbers, but convert from text. */
const number: CellWriter = (cell, start, end, out, at) => {
  const { bytes } = cell;
  const first = bytes[start] === 45 ? start + 1 : start;
  const isPlain =
    bytes[first] === 48 ? first + 1 === end || bytes[first + 1] === 46 : bytes[first] > 48 && bytes[first] <= 57;
  if (!isPlain) return text(cell, start, end, out, at);
  while (start < end) out.bytes[at++] = bytes[start++];
  return at;
};

/** The FLOAT 0.1 arrives widened, as 0.10000000149011612. */
const single: CellWriter = ({ bytes }, start, end, out, at) => {
  const value = Math.fround(Number(bytes.toString("latin1", start, end)));
  let digits = 6;
  while (digits < 9 && Math.fround(Number(value.toPrecision(digits))) !== value) digits++;
  return at + out.bytes.write(String(Number(value.toPrecision(digits))), at);
};

const base64: CellWriter = ({ bytes }, start, end, out, at) =>
  at + out.bytes.write(`"${bytes.toString("base64", start, end)}"`, at);

/** Valid JSON holds a line break only as white space. */
const json: CellWriter = ({ bytes }, start, end, out, at) => {
  for (; start < end; start++) out.bytes[at++] = bytes[start] === 10 || bytes[start] === 13 ? 32 : bytes[start];
  return at;
};

const calendar: CellWriter = (cell, start, end, out, at) => {
  const isZero = cell.bytes[start] === 48 && cell.bytes.toString("latin1", start, start + 10) === "0000-00-00";
  return isZero ? NULL.put(out, at) : text(cell, start, end, out, at);
};

/** Sessions are in UTC. What does not look like it, such as `infinity`, is left for the column's type to judge. */
const instant: CellWriter = (cell, start, end, out, at) => {
  const { bytes } = cell;
  let timeEnd = start + "2024-03-01 10:00:00".length;
  while (timeEnd < end && bytes[timeEnd] >= 46 && bytes[timeEnd] <= 57) timeEnd++;
  const isUtc = timeEnd === end || (timeEnd + 3 === end && bytes[end - 2] === 48 && bytes[end - 1] === 48);
  const after = calendar(cell, start, isUtc ? timeEnd : end, out, at);
  if (!isUtc || out.bytes[at] !== QUOTE) return after;
  out.bytes[at + 11] = 84; // T
  out.bytes[after - 1] = 90; // Z
  out.bytes[after] = QUOTE;
  return after + 1;
};

export const WRITERS: Record<Kind, CellWriter> = {
  integer: number,
  number,
  single,
  boolean: ({ bytes }, start, _end, out, at) => (bytes[start] === 116 ? TRUE : FALSE).put(out, at),
  text,
  bytes: base64,
  json,
  date: calendar,
  datetime: calendar,
  instant,
};
