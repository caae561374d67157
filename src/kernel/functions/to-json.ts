/** TO_JSON_STRING. */
import { skipString } from "../json/scan.ts";
import { bytes, textAt } from "../memory/heap.ts";
import type { Field } from "../types.ts";
import { spellBytes, spellDecimal, spellInteger, spellMoment } from "./canonical.ts";
import { floatToString } from "./casts.ts";
import { BIGNUMERIC_SCALE, NUMERIC_SCALE } from "./decimals.ts";
import { elementsOf, JsonWriter, membersOf, stringIn } from "./json-text.ts";
import { type Integer, stringOf, type Text, textIn, textOf, type Value } from "./values.ts";

const [QUOTE, COMMA, COLON, BRACKET, BRACE, NULL_START] = [34, 44, 58, 91, 123, 110];

/** A value's type, or its elements'. */
type Shape = Pick<Field, "type" | "fields">;

/** Whether it is an integer that a reader of JSON will not round. */
function isSafeNumber(text: Text): boolean {
  for (let at = text.start; at < text.end; at++) if (bytes[at] === 46) return false;
  if (text.end - text.start < 16) return true;
  const value = BigInt(stringOf(text));
  return value >= -(2n ** 53n) && value <= 2n ** 53n;
}

/** A fraction of a second has three digits or six. */
function withWholeFraction(text: Text): Text {
  let point = text.start;
  while (point < text.end && bytes[point] !== 46) point++;
  const end = bytes[text.end - 1] === 90 ? text.end - 1 : text.end;
  if (point === text.end || (end - point) % 3 === 1) return text;
  return textOf(textAt(text.start, end) + "0".repeat(3 - ((end - point - 1) % 3)) + (end < text.end ? "Z" : ""), true);
}

function writeFloat(writer: JsonWriter, value: number): void {
  writer.text(Number.isFinite(value) ? floatToString(value) : textOf(`"${value}"`));
}

/** `text` is a value's canonical text. */
function writeText(writer: JsonWriter, text: Text, { type, fields = [] }: Shape): void {
  switch (type) {
    case "boolean":
      return writer.text(text);
    case "float":
      return writeFloat(writer, Number(stringOf(text)));
    case "integer":
    case "numeric":
    case "bignumeric":
      return isSafeNumber(text) ? writer.text(text) : writer.string(text, false);
    case "timestamp":
    case "datetime":
    case "time":
      return writer.string(withWholeFraction(text), false);
    case "json":
      return writer.json(text.start, text.end);
    case "record":
      return writer.list(BRACE, membersOf(text.start), ({ key, start, end }, index) => {
        writer.string(key, true);
        writer.byte(COLON);
        const field = fields[index];
        if (field.mode !== "repeated" || bytes[start] !== BRACKET) writeMember(writer, start, end, field);
        else writer.list(BRACKET, elementsOf(start), (it) => writeMember(writer, it.start, it.end, field));
      });
    default:
      return writer.string(text, true);
  }
}

/** Of a value as a record holds it. */
function writeMember(writer: JsonWriter, start: number, end: number, shape: Shape): void {
  if (bytes[start] === NULL_START) return writer.range(start, end);
  const isQuoted = bytes[start] === QUOTE && shape.type !== "json";
  writeText(writer, isQuoted ? stringIn(start, end) : textIn(start, end, shape.type !== "json"), shape);
}

function writeValue(writer: JsonWriter, value: Value, shape: Shape): void {
  if (value === null || typeof value === "boolean") return writer.text(textOf(String(value)));
  if (Array.isArray(value)) return writer.list(BRACKET, value as Value[], (it) => writeValue(writer, it, shape));
  const { type } = shape;
  switch (type) {
    case "float":
      return writeFloat(writer, value as number);
    case "integer":
      return writeText(writer, spellInteger(value as Integer), shape);
    case "numeric":
    case "bignumeric":
      return writeText(
        writer,
        spellDecimal(value as bigint, type === "numeric" ? NUMERIC_SCALE : BIGNUMERIC_SCALE),
        shape,
      );
    case "timestamp":
    case "datetime":
    case "date":
    case "time":
      return writeText(writer, spellMoment(value as Integer, type), shape);
    default:
      return writeText(writer, type === "bytes" ? spellBytes(value as Text) : (value as Text), shape);
  }
}

/** With a line for each member and element. */
function indented({ start, end }: Text): Text {
  const writer = new JsonWriter();
  const lineEnds: Text[] = [];
  const newLine = (depth: number): void => writer.text((lineEnds[depth] ??= textOf(`\n${"  ".repeat(depth)}`)));
  for (let at = start, depth = 0; at < end;) {
    const byte = bytes[at];
    const opens = (byte | 32) === BRACE;
    if (byte === QUOTE) writer.range(at, (at = skipString(at)));
    else if (opens && bytes[at + 1] === byte + 2) writer.range(at, (at += 2));
    else {
      if ((byte | 32) === BRACE + 2) newLine(--depth);
      writer.byte(bytes[at++]);
      if (opens || byte === COMMA) newLine(opens ? ++depth : depth);
      else if (byte === COLON) writer.byte(32);
    }
  }
  return writer.finish();
}

export function toJsonString(shape: Shape, value: Value, isPretty: boolean | null = false): Text | null {
  if (isPretty === null) return null;
  const writer = new JsonWriter();
  writeValue(writer, value, shape);
  return isPretty ? indented(writer.finish()) : writer.finish();
}
