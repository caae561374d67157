// One table, and a job's result on it: by the query in ZetaSQL, and as `run` works it out.
import { afterAll, beforeAll } from "vitest";
import { identifier, sql } from "../../../src/base/googlesql.ts";
import { aggregateQuery } from "../../../src/compiler/aggregate-sql/query.ts";
import { createConverter } from "../../../src/compiler/converter/index.ts";
import { scalarType } from "../../../src/connectors/bigquery/googlesql.ts";
import { readBigQuerySchema } from "../../../src/connectors/bigquery/schema-file.ts";
import { openAggregation } from "../../../src/runtime/aggregate/index.ts";
import { rowLine } from "../../../src/runtime/cluster/bigquery.ts";
import { startGoogleSql } from "../../support/googlesql.ts";
import { planOf } from "../../support/plan.ts";
import { type Random } from "../../support/random.ts";

let engine;
beforeAll(async () => void (engine = await startGoogleSql()));
afterAll(() => engine.stop());

/** Each column's type and values. Some are named after the query's own aliases, or are keywords. */
export const COLUMNS = {
  text: [
    "string",
    ["a b", " A\u3000b\u0085c ", "\ufeffé,,x", "", "ﾊﾟﾝ パン", "😺,\uffee", "-", 'q"`\\\n', "ALL", "ΑΣ ß"],
  ],
  piece: ["string", ["x", "y", "Z"]],
  order: ["integer", ["0", "-7", "10", "9", "9007199254740993"]],
  key_0: ["float", ["0", "-0.0", "0.1", "-2.5", "1e300", "NaN", "Infinity", "-Infinity"]],
  price: ["numeric", ["0.1", "0.000000001", "-12.5", "100"]],
  big: ["bignumeric", ["1.00000000000000000001", "-3"]],
  is_total: ["boolean", ["true", "false"]],
  day: ["date", ["1969-12-31", "2024-02-29"]],
};
export const MOMENTS = ["2024-03-10T07:00:00Z", "2024-11-03T06:00:00Z", "2024-10-05T15:30:00Z", "1970-01-01T00:00:00Z"];
export const FIELDS = {
  ...Object.fromEntries(Object.entries(COLUMNS).map(([name, [type]]) => [name, type])),
  time: "timestamp",
  user_lang: "string",
  first_tag: { type: "string", from: ["tags[0]", "piece"] },
  tags: { type: "string", repeated: true },
  counts: { type: "integer", repeated: true, from: "links[*].n" },
  clean: { type: "string", from: "text", transform: ["trim", "upper"], null_if: ["-", "ALL"], default: "none" },
  rank: { type: "integer", from: "order", default: 9 },
};
const TABLE = readBigQuerySchema([
  ...Object.entries(COLUMNS).map(([name, [type]]) => ({ name, type })),
  { name: "time", type: "timestamp" },
  { name: "user", type: "record", fields: [{ name: "lang", type: "string" }] },
  { name: "payload", type: "json" },
  { name: "blob", type: "bytes" },
  { name: "tags", type: "string", mode: "repeated" },
  { name: "links", type: "record", mode: "repeated", fields: [{ name: "n", type: "integer" }] },
]);

export const some = (random: Random, items, most: number) => [
  ...new Set(Array.from({ length: random.below(most + 1) }, () => random.pick(items))),
];

export function rowOf(random: Random) {
  const maybe = (values) => (random.below(6) === 0 ? null : random.pick(values));
  const moment = Date.parse(random.pick(MOMENTS)) + (random.below(4 * 3600) - 2 * 3600) * 1000;
  return {
    ...Object.fromEntries(Object.entries(COLUMNS).map(([name, [, values]]) => [name, maybe(values)])),
    time: new Date(moment).toISOString().replace(".000", random.pick(["", ".000001", ".5"])),
    user: maybe([{ lang: "ja" }, { lang: "en" }, { lang: null }]),
    tags: some(random, ["t", "T", "", "u v"], 3),
    links: some(random, [{ n: "1" }, { n: "20" }, { n: null }], 3),
  };
}

function typeSql(field) {
  if (field.mode === "repeated") return sql`ARRAY<${typeSql({ ...field, mode: "nullable" })}>`;
  if (field.type !== "record") return scalarType(field.type);
  return sql`STRUCT<${sql.join(field.fields.map((it) => sql`${identifier(it.name)} ${typeSql(it)}`))}>`;
}

function valueSql(field, value) {
  if (value === null || value === undefined) return sql`NULL`;
  if (field.type === "json") return sql`PARSE_JSON(${JSON.stringify(value)})`;
  if (field.type === "bytes") return sql`FROM_BASE64(${value})`;
  if (field.mode === "repeated") {
    return sql`${typeSql(field)}[${sql.join(value.map((element) => valueSql({ ...field, mode: "nullable" }, element)))}]`;
  }
  if (field.type === "record")
    return sql`${typeSql(field)}(${sql.join(field.fields.map((it) => valueSql(it, value[it.name])))})`;
  return sql`CAST(${value} AS ${scalarType(field.type)})`;
}

const path = identifier("p.logs.t");
const env = { LEAST: " +9 " };

export const queryPlan = (job) =>
  planOf({ source: { type: "bigquery", dataset: "logs", table: "t" }, fields: FIELDS, ...job });

export const queryOf = (plan) => aggregateQuery(plan, plan.tables[0], { path, fields: TABLE }, env);

export async function bySql(plan, rows) {
  const { text, parameters } = queryOf(plan);
  const table = { name: "t", type: "record", mode: "repeated", fields: TABLE } as const;
  const contents = sql`${path} AS (SELECT * FROM UNNEST(${valueSql(table, rows)}))`;
  const result = await engine.query(`WITH ${contents.text},${text.slice("WITH".length)}`, parameters);
  return result.map((row) => rowLine(plan.tables[0].schema, row)).join("");
}

export async function byAlgebra(plan, rows) {
  const aggregation = await openAggregation(plan, plan.tables[0], env);
  const bytes = Buffer.from(rows.map((row) => `${JSON.stringify(row)}\n`).join(""));
  const converted = createConverter(plan, [aggregation.input], env).convert({ bytes, context: {} });
  if (converted.rejects.length > 0) throw new Error(`rejected: ${converted.rejects[0].reason}`);
  aggregation.add(converted);
  return Array.from(aggregation.result(), (block) => Buffer.from(block).toString()).join("");
}
