import { delimiterOf } from "../../kernel/encode/header.ts";
import type { RowEncoding } from "../../kernel/types.ts";
import type { Column } from "../plan.ts";
import { join, js, type Code } from "./code.ts";
import type { Scope } from "./scope.ts";

export interface Placed {
  readonly column: Column;
  readonly slot: number;
}

/** Constant text is written eight bytes at a time. UTF-8 never spells a NaN or an infinity, so each has a literal. */
function writeText(scope: Scope, text: string): Code {
  const length = Buffer.byteLength(text);
  const padded = Buffer.from(text + " ".repeat(7));
  const stores: Code[] = [];
  for (let at = 0; at < length; at += 8) {
    const place = at === 0 ? js`out` : js`(out + ${at}) | 0`;
    stores.push(js`${scope.kernel("view")}.setFloat64(${place}, ${padded.readDoubleLE(at)}, true)`);
  }
  return js`${join(stores, ", ")}, out = (out + ${length}) | 0;`;
}

function writer(scope: Scope, statements: readonly Code[]): Code {
  return scope.procedure("write", js`(out)`, statements, [js`return out;`], (part) => js`out = ${part}(out);`);
}

export function objectWriter(scope: Scope, columns: readonly Placed[], ending = ""): Code {
  const statements = columns.flatMap(({ column, slot }, index) => [
    writeText(scope, `${index === 0 ? "{" : ","}${JSON.stringify(column.name)}:`),
    js`out = ${scope.call("writeJson", slot, js`out`)};`,
  ]);
  return writer(scope, [...statements, writeText(scope, `${columns.length === 0 ? "{" : ""}}${ending}`)]);
}

function delimitedWriter(scope: Scope, columns: readonly Placed[], delimiter: string, guarded: boolean): Code {
  const statements = columns.flatMap(({ column, slot }, index) => {
    const guard = guarded && column.type === "string";
    const cell = scope.call("writeDelimited", slot, js`out`, delimiter.charCodeAt(0), guard);
    return [
      js`out = ${columns.length === 1 ? scope.call("writeIfEmpty", js`out`, cell) : cell};`,
      writeText(scope, index + 1 < columns.length ? delimiter : "\n"),
    ];
  });
  return writer(scope, statements);
}

/** A function that writes the row at `out` in the heap and returns its end, or null for raw records. */
export function rowWriter(
  scope: Scope,
  encoding: RowEncoding,
  columns: readonly Placed[],
  flags: readonly Code[],
): Code {
  if (encoding === "raw") return js`null`;
  const delimiter = delimiterOf(encoding);
  if (delimiter) return delimitedWriter(scope, columns, delimiter, encoding.startsWith("guarded"));
  if (encoding === "ndjson") return objectWriter(scope, columns, "\n");
  return writer(scope, [
    ...columns.map(({ slot }) => js`out = ${scope.call("writeCell", slot, js`out`)};`),
    ...flags.map((flag) => js`out = ${scope.call("writeFlag", flag, js`out`)};`),
  ]);
}
