import { oneLine } from "../../base/builder.ts";
import { distinctNames } from "../../base/wording.ts";
import type { Field, ScalarType } from "../../kernel/types.ts";
import { type JsonSchema, objectSchema } from "./json-schema.ts";

/** Every other type is its canonical text, which loses no digit and no microsecond. */
const TYPES: Partial<Record<ScalarType, string>> = { integer: "bigint", float: "number", boolean: "boolean" };

const schemas: Record<string, JsonSchema> = {};

/** Columns of one type share one object, which the library then works on only once. */
function schemaOf(tsType: string): JsonSchema {
  return (schemas[tsType] ??= { tsType });
}

/** `export interface Row`: a row as the standalone converter and the library give it. */
export async function rowInterface(fields: readonly Field[]): Promise<string> {
  const { compile } = await import("json-schema-to-typescript");
  const schema = objectSchema(fields, {
    value: (type, nullable) => schemaOf((TYPES[type] ?? "string") + (nullable ? " | null" : "")),
    description: (text) => oneLine(text).replaceAll("*/", "*\\/"),
  });
  // Its formatter costs many times what the rest does.
  return indented(await compile(schema, "Row", { bannerComment: "", format: false }));
}

/** An interface for each table: `OrderItemsRow` for `order_items`. */
export async function rowInterfaces(tables: readonly { name: string; schema: readonly Field[] }[]): Promise<string> {
  const stems = tables.map(({ name }) =>
    name.replace(/(?:^|\P{IDC}|_)+(\p{IDC}?)/gu, (_, first: string) => first.toUpperCase()),
  );
  const names = distinctNames(stems.map((stem) => `${stem.replace(/^(?=\P{IDS})/u, "_")}Row`));
  const texts = await Promise.all(tables.map(({ schema }) => rowInterface(schema)));
  return texts.map((text, index) => text.replace("interface Row", `interface ${names[index]}`)).join("\n");
}

function indented(code: string): string {
  let depth = 0;
  const lines = code.trim().split("\n");
  const shifted = lines.map((line) => {
    const isComment = /^(\/| )\*/.test(line);
    if (!isComment && line.startsWith("}")) depth--;
    const text = "  ".repeat(depth) + line;
    if (!isComment && line.endsWith("{")) depth++;
    return text;
  });
  return `${shifted.join("\n")}\n`;
}
