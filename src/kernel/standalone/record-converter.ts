import { type Converter, type FrameState, MAX_RECORD_BYTES } from "../chunk.ts";
import { createFramer, OVERSIZED } from "../formats/framer.ts";
import { asBuffer } from "../memory/heap.ts";
import type { Format } from "../types.ts";
import { type Field } from "../types.ts";
import type { ConvertOptions, ConvertResult, ConvertRowsResult } from "./result.ts";
import { rowReader, rowsReader } from "./row-reader.ts";

export interface RecordJob {
  readonly format: Format;
  readonly encoding?: string;
  readonly schema: readonly Field[];
  /** Whether a record gives a row for each element of an array. */
  readonly unnests?: boolean;
}

type AnyResult = ConvertResult | ConvertRowsResult;

/** Which result it gives depends on `unnests`. */
export type ConvertRecord<Result = AnyResult> = (record: string | Uint8Array, options?: ConvertOptions) => Result;

const rejected = (reason: string, column: string | null = null): ConvertResult => ({ rejected: { column, reason } });

/** `create` makes a converter with one NDJSON output. Both are put off until needed, as they may read the environment. */
export function recordConverter<Result extends AnyResult>(
  create: () => Converter,
  job: () => RecordJob,
): ConvertRecord<Result> {
  let convert: ConvertRecord | undefined;
  return (record, options) => (convert ??= recordByRecord(create(), job()))(record, options) as Result;
}

function recordByRecord(converter: Converter, { format, encoding, schema, unnests }: RecordJob): ConvertRecord {
  const readRow = rowReader(schema);
  const readRows = unnests ? rowsReader(schema) : undefined;
  const decoder = new TextDecoder(encoding);
  let buffer = Buffer.allocUnsafeSlow(1 << 16);
  const allocate = (size: number): Buffer => (size > buffer.length ? (buffer = Buffer.allocUnsafeSlow(size)) : buffer);

  let lastHeader: string | undefined;
  let frame: FrameState = { values: true };
  function useHeader(header: string | undefined): void {
    const line = Buffer.from(`${header}\n`);
    frame = header === undefined ? { values: true } : createFramer(format)(line, {}, true).frame;
    lastHeader = header;
  }

  return (given, { header, path, tag } = {}) => {
    if (typeof given !== "string" && !ArrayBuffer.isView(given)) throw new TypeError("a record is text or bytes");
    if (given.length > 2 * MAX_RECORD_BYTES) return rejected(OVERSIZED);
    const decodedFrom = typeof given === "string" || decoder.encoding === "utf-8" ? undefined : decoder.encoding;
    const record = decodedFrom ? decoder.decode(given as Uint8Array) : given;
    if (typeof record === "string" && !record.isWellFormed()) return rejected("the text holds half a surrogate pair");
    let bytes = typeof record === "string" ? allocate(3 * record.length) : record;
    if (typeof record === "string") bytes = new Uint8Array(buffer.buffer, 0, buffer.write(record));
    if (bytes.length > MAX_RECORD_BYTES + 2) return rejected(OVERSIZED);
    if (bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf) bytes = bytes.subarray(3);
    if (header !== lastHeader) useHeader(header);

    const converted = converter.convert({ bytes, context: { frame, path, tag, decodedFrom } }, allocate);
    const { read, kept, rejects } = converted;
    if (read > 1) return rejected(`the input holds ${read} records, and convert takes one`);
    if (kept === 1 && readRows) return { rows: readRows(converted.bytes) };
    if (kept === 1) return { row: readRow(asBuffer(converted.bytes).toString()) };
    return rejects.length > 0 ? rejected(rejects[0].reason, rejects[0].column) : { filtered: true };
  };
}
