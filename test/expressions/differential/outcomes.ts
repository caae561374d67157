// What Rowcast and ZetaSQL each make of an expression, in one shape.
import { compileText } from "../../../src/compiler/compile.ts";
import { createConverter } from "../../../src/compiler/converter/index.ts";
import { spellDecimal } from "../../../src/kernel/functions/canonical.ts";
import { stringOf } from "../../../src/kernel/functions/values.ts";
import { ALL_ROWS } from "../../../src/plan/records.ts";
import { decimalUnits, type startGoogleSql } from "../../support/googlesql.ts";

export type GoogleSql = Awaited<ReturnType<typeof startGoogleSql>>;

/** A value is as JSON lines have it, but an integer is a string and a time has six decimal places. */
export type Result = { value: unknown; error?: undefined } | { error: string; value?: undefined };
export type Outcome = { type: string; results: Result[]; refusal?: undefined } | { refusal: string };

export interface Table {
  readonly zone: string;
  readonly types: Record<string, string>;
  /** Of ZetaSQL's values. */
  readonly rows: readonly Record<string, object>[];
}

const pad = (number: bigint | number, width = 2) => String(number).padStart(width, "0");
const bits = (packed: bigint, from: number, count: number) => BigInt.asUintN(count, packed >> BigInt(from));
const clock = (packed: bigint, nanos: number) =>
  `${pad(bits(packed, 12, 5))}:${pad(bits(packed, 6, 6))}:${pad(bits(packed, 0, 6))}.${pad(nanos / 1000, 6)}`;

const SPELLINGS = {
  int64Value: String,
  doubleValue: (value) => (Number.isFinite(value) ? value + 0 : String(value)),
  bytesValue: (bytes) => bytes.toString("base64"),
  numericValue: (bytes) => stringOf(spellDecimal(decimalUnits(bytes), 9)),
  bignumericValue: (bytes) => stringOf(spellDecimal(decimalUnits(bytes), 38)),
  jsonValue: (text) => JSON.parse(text),
  arrayValue: ({ element }) => element.map(valueOf),
  dateValue: (days) => new Date(days * 86_400_000).toISOString().slice(0, 10),
  timestampValue: ({ seconds, nanos }) =>
    `${new Date(Number(String(seconds)) * 1000).toISOString().slice(0, 20)}${pad(nanos / 1000, 6)}Z`,
  timeValue: (packed) => clock(BigInt(String(packed)) >> 30n, Number(bits(BigInt(String(packed)), 0, 30))),
  datetimeValue({ bitFieldDatetimeSeconds, nanos }) {
    const packed = BigInt(String(bitFieldDatetimeSeconds));
    const date = `${pad(bits(packed, 26, 14), 4)}-${pad(bits(packed, 22, 4))}-${pad(bits(packed, 17, 5))}`;
    return `${date}T${clock(packed, nanos)}`;
  },
};

export function valueOf(message): unknown {
  const kind = message?.value;
  return kind ? (SPELLINGS[kind] ?? ((value) => value))(message[kind]) : null;
}

/** A value as a record's JSON has it. */
function inputOf(message): string {
  if (message.value === "arrayValue") return `[${message.arrayValue.element.map(inputOf).join(",")}]`;
  return message.value === "jsonValue" ? message.jsonValue : JSON.stringify(valueOf(message));
}

/** gRPC's codes for a server that hung or died, which says nothing of the expression. */
function messageOf(error, sql: string): string {
  if (error.code === 4 || error.code === 14 || error.details === undefined)
    throw new Error(`ZetaSQL failed on ${sql}: ${error}`);
  return error.details || "an error";
}

export async function theirOutcome(googleSql: GoogleSql, sql: string, { zone, types, rows }: Table): Promise<Outcome> {
  const prepared = await googleSql.prepare(sql, types, zone).catch((error) => messageOf(error, sql));
  if (typeof prepared === "string") return { refusal: prepared };
  const { type } = prepared;
  function written(message): Result {
    // As when BigQuery writes an array to a table.
    if (message?.arrayValue?.element.some((it) => !it.value)) return { error: "an array has a null element" };
    return { value: valueOf(message) ?? (type.endsWith("[]") ? [] : null) };
  }
  const results: Result[] = [];
  // One at a time: ZetaSQL's hash functions give wrong digests when two rows share them.
  for (const row of rows)
    results.push(await prepared.evaluate(row).then(written, (error) => ({ error: messageOf(error, sql) })));
  await prepared.free();
  return { type, results };
}

function resultIn(line: string, type: string): Result {
  const json = line.slice(line.indexOf('"the_result":') + 13, -1);
  if (type.startsWith("integer")) return { value: JSON.parse(json.replace(/-?\d+/g, '"$&"')) };
  if (!type.includes("time")) return { value: JSON.parse(json) };
  const padded = json.replace(
    /(\d\d:\d\d:\d\d)(?:\.(\d+))?/g,
    (_, time, part = "") => `${time}.${part.padEnd(6, "0")}`,
  );
  return { value: JSON.parse(padded) };
}

export function ourOutcome(sql: string, { zone, types, rows }: Table): Outcome {
  const inputs = Object.entries(types).map(([name, type]) => [
    name,
    type.endsWith("[]") ? { type: type.slice(0, -2), repeated: true } : type,
  ]);
  const fields = { ...Object.fromEntries(inputs), id: "integer", the_result: { expr: sql } };
  const spec = { timezone: zone, fields };
  const { plans, diagnostics } = compileText(JSON.stringify(spec));
  if (!plans[0]) return { refusal: diagnostics.map(({ code, message }) => `${code}: ${message}`).join("; ") };
  const column = plans[0].tables[0].columns.find(({ name }) => name === "the_result");
  const type = column.type + (column.mode === "repeated" ? "[]" : "");
  const lines = rows.map((row) => Object.entries(row).map(([name, value]) => `,"${name}":${inputOf(value)}`));
  const input = Buffer.from(lines.map((members) => `{"id":1${members.join("")}}\n`).join(""));
  const { bytes, rejects } = createConverter(plans[0], [ALL_ROWS], {}).convert({
    bytes: input,
    context: { frame: {} },
  });
  const rowLines = String(Buffer.from(bytes)).split("\n");
  const results = rows.map((_, index) => {
    const reject = rejects.find(({ line }) => line === index);
    if (reject && reject.column !== "the_result") throw new Error(`a sample is rejected: ${JSON.stringify(reject)}`);
    return reject ? { error: reject.reason } : resultIn(rowLines.shift(), type);
  });
  return { type, results };
}
