import { afterAll, beforeAll, expect, test } from "vitest";
import { identifier, sql } from "../../../src/base/googlesql.ts";
import { aggregateQuery } from "../../../src/compiler/aggregate-sql/query.ts";
import { createConverter } from "../../../src/compiler/converter/index.ts";
import { scalarType } from "../../../src/connectors/bigquery/googlesql.ts";
import { readBigQuerySchema } from "../../../src/connectors/bigquery/schema-file.ts";
import { openAggregation } from "../../../src/runtime/aggregate/index.ts";
import { rowLine } from "../../../src/runtime/cluster/bigquery.ts";
import { startGoogleSql } from "../../support/googlesql.ts";
import { planOf } from "../../support/plan.ts";
import { type Random, seeded } from "../../support/random.ts";
import { seeds } from "../../support/seeds.ts";

let engine;
beforeAll(async () => void (engine = await startGoogleSql()));
afterAll(() => engine.stop());

/** Each column's type and values. Some are named after the query's own aliases, or are keywords. */
const COLUMNS = {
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
const MOMENTS = ["2024-03-10T07:00:00Z", "2024-11-03T06:00:00Z", "2024-10-05T15:30:00Z", "1970-01-01T00:00:00Z"];
const FIELDS = {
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
  { name: "tags", type: "string", mode: "repeated" },
  { name: "links", type: "record", mode: "repeated", fields: [{ name: "n", type: "integer" }] },
]);

const some = (random: Random, items, most: number) => [
  ...new Set(Array.from({ length: random.below(most + 1) }, () => random.pick(items))),
];

function rowOf(random: Random) {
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
  if (value === null) return sql`NULL`;
  if (field.mode === "repeated") {
    return sql`${typeSql(field)}[${sql.join(value.map((element) => valueSql({ ...field, mode: "nullable" }, element)))}]`;
  }
  if (field.type === "record")
    return sql`${typeSql(field)}(${sql.join(field.fields.map((it) => valueSql(it, value[it.name])))})`;
  return sql`CAST(${value} AS ${scalarType(field.type)})`;
}

function conditionOf(random: Random, depth = 0) {
  if (depth < 2 && random.below(3) === 0) {
    const [a, b] = [conditionOf(random, depth + 1), conditionOf(random, depth + 1)];
    return random.pick([{ not: a }, { any: [a, b] }, { all: [a, b] }]);
  }
  const [name, [type, all]] = random.pick(Object.entries(COLUMNS));
  const values = all.filter((value) => value !== "NaN" && value !== "");
  return random.pick([
    {
      [name]: {
        [random.pick(type === "boolean" ? ["eq", "ne"] : ["eq", "ne", "lt", "lte", "gt", "gte"])]: random.pick(values),
      },
    },
    { [name]: [random.pick(values), random.pick(values)] },
    { rank: { [random.pick(["eq", "ne", "lt", "gte"])]: random.pick([0, 9, "$<env.LEAST>"]) } },
    { tags: { contains: "t" } },
    { [random.pick([name, "tags", "rank"])]: { is_null: random.below(2) === 0 } },
    { text: { [random.pick(["contains", "starts_with"])]: random.pick(["a", ",", "パ"]) } },
    { order: { gte: "$<env.LEAST>" } },
  ]);
}

function jobOf(random: Random) {
  const maybe = (make, odds = 2) => (random.below(odds) === 0 ? make() : undefined);
  const normalize = some(random, ["lower", "nfkc", "trim"], 2);
  const refining = { normalize: normalize.length > 0 ? normalize : undefined, stopwords: maybe(() => ["B", "t"]) };
  const explode = maybe(() => ({
    as: "part",
    ...random.pick([
      { field: "text", by: "whitespace", ...refining },
      { field: "text", by: { delimiter: "," }, ...refining },
      { field: "tags", ...refining },
      { field: "counts" },
    ]),
  }));
  const scalars = [
    ...Object.keys(COLUMNS),
    "user_lang",
    "first_tag",
    "clean",
    "time",
    ...(explode ? ["part", "part", "part"] : []),
  ];
  const groups = some(random, scalars, 2);
  const labelled = groups.length > 0 && !["key_0", "price", "big", "time"].includes(groups[0]);
  const pieceCondition = () => {
    const part = explode.field === "counts" ? { gte: "$<env.LEAST>" } : random.pick([["a", "T"], { gt: "a" }]);
    return random.pick([{ part }, { not: { any: [{ part }, conditionOf(random)] } }]);
  };
  const measure = () => ({
    ...random.pick([
      { count: true },
      { [random.pick(["count", "count_distinct"])]: random.pick(scalars) },
      { [random.pick(["min", "max"])]: random.pick(["text", "order", "key_0", "price", "day", "time"]) },
      { sum: random.pick(["order", "price", "big"]) },
      { avg: random.pick(["order", "price"]) },
      { percentile: random.pick(["order", "key_0", "price"]), p: random.pick([0, 7, 50, 99.9, 100]) },
    ]),
    where: maybe(() => conditionOf(random), 3) ?? (explode && maybe(pieceCondition)),
  });
  const measures = { n: "count", a: measure(), b: measure(), hits: { count: "text" }, share: { ratio: ["n", "hits"] } };
  const order = some(random, [...groups, ...Object.keys(measures)], 2).map(
    (name) => `${name} ${random.pick(["asc", "desc"])}`,
  );
  return {
    timezone: random.pick(["UTC", "America/New_York", "Australia/Lord_Howe", "Asia/Kathmandu"]),
    where: maybe(() => conditionOf(random)),
    aggregate: {
      explode,
      group_by: groups.length > 0 ? groups : undefined,
      measures,
      window: maybe(() => ({ field: "time", size: random.pick(["7m", "30m", "1h", "2h", "5h", "1d", "7d"]) })),
      total: labelled ? maybe(() => "ALL") : undefined,
      having: maybe(() => random.pick([{ n: { gt: 1 } }, { not: { share: { lte: 1 } } }]), 3),
      order_by: order.length > 0 ? order : undefined,
      limit: maybe(() => random.below(4), 3),
    },
  };
}

const path = identifier("p.logs.t");
const env = { LEAST: " +9 " };

const queryPlan = (job) =>
  planOf({ source: { type: "bigquery", dataset: "logs", table: "t" }, fields: FIELDS, ...job });

async function bySql(plan, rows) {
  const { text, parameters } = aggregateQuery(plan, plan.tables[0], { path, fields: TABLE }, env);
  const table = { name: "t", type: "record", mode: "repeated", fields: TABLE } as const;
  const contents = sql`${path} AS (SELECT * FROM UNNEST(${valueSql(table, rows)}))`;
  const result = await engine.query(`WITH ${contents.text},${text.slice("WITH".length)}`, parameters);
  return result.map((row) => rowLine(plan.tables[0].schema, row)).join("");
}

async function byAlgebra(plan, rows) {
  const aggregation = await openAggregation(plan, plan.tables[0], env);
  const bytes = Buffer.from(rows.map((row) => `${JSON.stringify(row)}\n`).join(""));
  const converted = createConverter(plan, [aggregation.input], env).convert({ bytes, context: {} });
  expect(converted.rejects).toEqual([]);
  aggregation.add(converted);
  return Array.from(aggregation.result(), (block) => Buffer.from(block).toString()).join("");
}

test("the query gives the algebra's result, byte for byte", { timeout: 0 }, async () => {
  const campaign = seeds(150);
  let lines = 0;
  for (const seed of campaign) {
    const random = seeded(seed);
    const job = jobOf(random);
    const plan = queryPlan(job);
    const rows = Array.from({ length: random.pick([0, 3, 40, 40, 40]) }, () => rowOf(random));
    const expected = await byAlgebra(plan, rows);
    expect(await bySql(plan, rows).catch(String), `seed ${seed}: ${JSON.stringify(job)}`).toBe(expected);
    lines += expected.split("\n").length - 1;
  }
  expect(lines).toBeGreaterThan(2 * campaign.length);
});

test("a row that would be rejected fails the query", async () => {
  const plan = queryPlan({ aggregate: { window: { field: "time", size: "1h" }, measures: { n: "count" } } });
  await expect(bySql(plan, [{ ...rowOf(seeded(0)), time: null }])).rejects.toThrow('a row has no value for "time"');
});

test("a row that `where` leaves out needs no value for a required column", async () => {
  const window = { field: "time", size: "1h" };
  const plan = queryPlan({ where: { piece: "x" }, aggregate: { window, measures: { n: "count" } } });
  const rows = ["y", null].map((piece) => ({ ...rowOf(seeded(0)), piece, time: null }));
  expect(await bySql(plan, rows)).toBe("");
});

test("a row that lacks a required column fails the query if `where` might have kept it", async () => {
  const where = { piece: "x", not: { time: { lt: MOMENTS[0] } }, any: [{ time: { gt: MOMENTS[0] } }] };
  const plan = queryPlan({ where, aggregate: { window: { field: "time", size: "1h" }, measures: { n: "count" } } });
  const lacking = (piece) => [{ ...rowOf(seeded(0)), piece, time: null }];
  await expect(bySql(plan, lacking("x"))).rejects.toThrow('a row has no value for "time"');
  expect(await bySql(plan, lacking("y"))).toBe("");
});

test("every test and its `not` count the same rows as the algebra, nulls and NaN among them", async () => {
  const random = seeded(1);
  const rows = Array.from({ length: 60 }, () => rowOf(random));
  for (let round = 0; round < 100; round++) {
    const condition = conditionOf(random);
    const measures = { n: "count", others: { count: true, where: { not: conditionOf(random) } } };
    const plan = queryPlan({ where: round % 2 ? condition : { not: condition }, aggregate: { measures } });
    expect(await bySql(plan, rows), JSON.stringify([plan.tables[0].where, measures])).toBe(await byAlgebra(plan, rows));
  }
});

test("a sum that overflows fails the query", async () => {
  const row = { ...rowOf(seeded(0)), order: "9223372036854775807" };
  await expect(bySql(queryPlan({ aggregate: { measures: { n: { sum: "order" } } } }), [row, row])).rejects.toThrow(
    "overflow",
  );
});
