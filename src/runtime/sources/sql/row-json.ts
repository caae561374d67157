import type { Column, Kind, Row, Value } from "./database.ts";

const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/;
// eslint-disable-next-line no-control-regex
const NEEDS_ESCAPE = /["\\\x00-\x1f]/;

const WRITERS: Record<Kind, (value: Value) => string> = {
  integer: String,
  decimal: number,
  float64: number,
  float32: (value) => shortestSingle(value as number),
  boolean: (value) => String(value === "t"),
  text,
  bytes: (value) => `"${(value as Buffer).toString("base64")}"`,
  // Valid JSON holds a line break only as white space.
  json: (value) => (value as string).replace(/[\r\n]/g, " "),
  date: (value) => calendar(value as string),
  datetime: (value) => calendar(value as string),
  instant: (value) => instant(value as string),
};

/** Writes a row as one JSON line, with every digit that the server sent. */
export function rowWriter(columns: readonly Column[]): (row: Row) => string {
  const keys = columns.map(({ name }, index) => `${index === 0 ? "{" : ","}${JSON.stringify(name)}:`);
  const writers = columns.map(({ kind }) => WRITERS[kind]);
  return (row) => {
    let line = "";
    for (let index = 0; index < keys.length; index++) {
      const value = row[index];
      line += keys[index] + (value === null ? "null" : writers[index](value));
    }
    return `${line}}\n`;
  };
}

function text(value: Value): string {
  return typeof value !== "string" || NEEDS_ESCAPE.test(value) ? JSON.stringify(value) : `"${value}"`;
}

/** `NaN` and a ZEROFILL number are not JSON numbers, but convert from text. */
function number(value: Value): string {
  const digits = String(value);
  return JSON_NUMBER.test(digits) ? digits : text(digits);
}

/** The FLOAT 0.1 arrives widened, as 0.10000000149011612. */
function shortestSingle(value: number): string {
  let digits = 6;
  while (digits < 9 && Math.fround(Number(value.toPrecision(digits))) !== value) digits++;
  return number(Number(value.toPrecision(digits)));
}

function calendar(value: string): string {
  return value.startsWith("0000-00-00") ? "null" : `"${value}"`;
}

/** Sessions are in UTC. What does not look like it, such as `infinity`, is left for the column's type to judge. */
function instant(value: string): string {
  const time = value.slice(11, value.endsWith("+00") ? -3 : undefined);
  return calendar(value[10] === " " && !/[ +-]/.test(time) ? `${value.slice(0, 10)}T${time}Z` : value);
}
