import { convert } from "../support/converter.ts";
import { planOf } from "../support/plan.ts";

interface Options {
  /** Columns that the expression may name, and one record of them. */
  fields?: Record<string, unknown>;
  record?: object | string;
  timezone?: string;
  env?: Record<string, string>;
}

/** An expression's type, and its value as JSON text or else the reason for which it rejected the record. */
export function evaluate(expr: string, { fields = {}, record = {}, timezone, env }: Options = {}) {
  const spec = { timezone, fields: { ...fields, result: { expr }, _: { type: "integer", output: false } } };
  const { type, mode } = planOf(spec).tables[0].schema.at(-1) as { type: string; mode: string };
  const line = typeof record === "string" ? record : JSON.stringify(record);
  const { rowLines, rejects } = convert(spec, `${line.replace("{", line === "{}" ? '{"_":0' : '{"_":0,')}\n`, { env });
  const json = rowLines[0]?.slice(rowLines[0].lastIndexOf('"result":') + '"result":'.length, -1);
  return { type: mode === "repeated" ? `${type}[]` : type, json, error: rejects[0]?.reason };
}
