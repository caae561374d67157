import { expect, test } from "vitest";
import { type Random, seeded } from "../../support/random.ts";
import { seeds } from "../../support/seeds.ts";
import { byAlgebra, bySql, COLUMNS, FIELDS, MOMENTS, queryPlan, rowOf, some } from "./table.ts";

/** They use each other, in no order. */
const COMPUTED = {
  label: { expr: "CONCAT(piece, ':', IF(size > 2, 'long', 'short'))", transform: "lower", default: "?" },
  size: { expr: "LENGTH(clean) + ARRAY_LENGTH(words)" },
  words: { expr: "SPLIT(text, ',')" },
  piece: { expr: "piece || '$<env.LEAST>'" },
  share_of: { expr: "IF(`order` != 0 AND 10 / `order` > 0, 10 / `order`, -0.0)" },
  local: { expr: "CAST(time AS DATE)" },
  later: { expr: "TIMESTAMP_ADD(time, INTERVAL IFNULL(size, 0) HOUR)" },
};
const WRITTEN = [
  "`order` > 0 AND NOT is_total",
  "NOT day < '2024-01-01'",
  "key_0 < price",
  "`order` != 0 AND 100 / `order` > 10",
  "`order` = 0 OR MOD(100, `order`) = 0",
  "'t' IN UNNEST(tags) OR tags[SAFE_OFFSET(1)] LIKE '%v'",
  "EXTRACT(HOUR FROM time) BETWEEN 2 AND 6",
  "size >= rank - 6",
  "share_of > 1 AND label != '?'",
];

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
    random.pick(WRITTEN),
    random.pick(WRITTEN),
    { [random.pick(["size", "share_of"])]: { [random.pick(["gt", "ne"])]: 1 } },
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
      { field: "words" },
    ]),
  }));
  const scalars = [
    ...Object.keys(COLUMNS),
    "user_lang",
    "first_tag",
    "clean",
    ...["time", "label", "size", "share_of", "local"],
    ...(explode ? ["part", "part", "part"] : []),
  ];
  const groups = some(random, scalars, 2);
  const labelled = groups.length > 0 && !["key_0", "price", "big", "time", "share_of"].includes(groups[0]);
  const pieceCondition = () => {
    const part = explode.field === "counts" ? { gte: "$<env.LEAST>" } : random.pick([["a", "T"], { gt: "a" }]);
    return random.pick([{ part }, { not: { any: [{ part }, conditionOf(random)] } }]);
  };
  const measure = () => ({
    ...random.pick([
      { count: true },
      { [random.pick(["count", "count_distinct"])]: random.pick(scalars) },
      { [random.pick(["min", "max"])]: random.pick(["text", "order", "key_0", "price", "day", "time"]) },
      { sum: random.pick(["order", "price", "big", "size"]) },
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
    fields: { ...FIELDS, ...COMPUTED },
    timezone: random.pick(["UTC", "America/New_York", "Australia/Lord_Howe", "Asia/Kathmandu"]),
    where: maybe(() => conditionOf(random)),
    aggregate: {
      explode,
      group_by: groups.length > 0 ? groups : undefined,
      measures,
      window: maybe(() => ({
        field: random.pick(["time", "later"]),
        size: random.pick(["7m", "30m", "1h", "2h", "5h", "1d", "7d"]),
      })),
      total: labelled ? maybe(() => "ALL") : undefined,
      having: maybe(
        () =>
          random.pick([
            { n: { gt: 1 } },
            { not: { share: { lte: 1 } } },
            "hits > 0 AND n / hits < 1.2",
            { not: "share > 1" },
          ]),
        3,
      ),
      order_by: order.length > 0 ? order : undefined,
      limit: maybe(() => random.below(4), 3),
    },
  };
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
    const plan = queryPlan({
      fields: { ...FIELDS, ...COMPUTED },
      where: round % 2 ? condition : { not: condition },
      aggregate: { measures },
    });
    expect(await bySql(plan, rows), JSON.stringify([plan.tables[0].where, measures])).toBe(await byAlgebra(plan, rows));
  }
});

test("a sum that overflows fails the query", async () => {
  const row = { ...rowOf(seeded(0)), order: "9223372036854775807" };
  await expect(bySql(queryPlan({ aggregate: { measures: { n: { sum: "order" } } } }), [row, row])).rejects.toThrow(
    "overflow",
  );
});
