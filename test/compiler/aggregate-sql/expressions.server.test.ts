import { expect, test } from "vitest";
import type { Definition } from "../../../src/plan/expressions/definition.ts";
import * as FUNCTIONS from "../../../src/plan/expressions/functions.ts";
import { seeded } from "../../support/random.ts";
import { byAlgebra, bySql, FIELDS, queryOf, queryPlan, rowOf } from "./table.ts";

const random = seeded(3);
const ROWS = Array.from({ length: 12 }, (_, index) => ({
  ...rowOf(random),
  payload: [{ a: { b: [index, "x"] } }, null][index % 2],
  blob: ["AP8=", "", null][index % 3],
}));
const NESTED = {
  user: { type: "record", fields: { lang: { type: "string", default: "none" } } },
  links: { type: "record", repeated: true, fields: { n: "integer" } },
  payload: "json",
  blob: "bytes",
};
const COUNT = { measures: { n: "count" } };

async function expectAlike(expression: string, rows: object[]) {
  const plan = queryPlan({
    timezone: "America/New_York",
    fields: { ...FIELDS, ...NESTED, result: { expr: `TO_JSON_STRING(${expression})` } },
    aggregate: { group_by: ["result"], ...COUNT },
  });
  expect(await bySql(plan, rows).catch(String), queryOf(plan).text).toBe(await byAlgebra(plan, rows));
}

const examples = Object.values<Definition>(FUNCTIONS).flatMap(({ example, notInSql }) =>
  example && !notInSql ? example[0] : [],
);

// This build of ZetaSQL has no list of public suffixes, and never returns from a decimal's EXP.
test.each(examples.filter((it) => !/REG_DOMAIN|PUBLIC_SUFFIX|^EXP\(NUM/.test(it)))("the example %s", (example) =>
  expectAlike(example, ROWS.slice(0, 1)),
);

test.each([
  "[-9223372036854775808, - -1, -(-1), 1 - -1, 2 * (3 + 4), 10 - (4 - 3)]",
  "[IEEE_DIVIDE(1, -0.0) > 0, IEEE_DIVIDE(1, key_0) > 0]",
  "[b'\\x00\\xff\"', b'', blob]",
  "'`\\'\"\\\\\\n-- $<env.LEAST>'",
  "IF(is_total, NULL, [CAST(NULL AS DATE)])",
  "ARRAY_LENGTH([]) + ARRAY_LENGTH(ARRAY<STRING>[])",
  "(NOT is_total) IS NOT TRUE",
  "(is_total OR NULL) = (text IS NULL)",
  "CASE piece WHEN 'x' THEN tags ELSE ['a'] END[SAFE_ORDINAL(1)]",
  "[SAFE_CAST(text AS INT64), SAFE.LENGTH(text), SAFE.MOD(1, `order`)]",
  "[user.lang, IFNULL(user, NULL).lang, CAST(links[SAFE_OFFSET(1)].n AS STRING), JSON_VALUE(payload.a.b[0])]",
  "links",
  "[CAST(time AS STRING), CAST(CAST(time AS DATETIME) AS STRING), CAST(CAST(time AS TIME) AS STRING)]",
  "[CAST(day AS TIMESTAMP), TIMESTAMP(DATETIME(time)), TIMESTAMP_TRUNC(time, WEEK(MONDAY)), time + INTERVAL -1 DAY]",
  "[TIMESTAMP '2024-03-10 02:30:00', TIMESTAMP '2024-03-10 02:30:00+01', TIMESTAMP(CAST(day AS STRING)), TIMESTAMP(STRING(time))]",
  "[SAFE_CAST(text AS TIMESTAMP), SAFE.TIMESTAMP(text), SAFE.TIMESTAMP('x'), SAFE.PARSE_TIMESTAMP('%F', STRING(day))]",
  "[SAFE.DATE(text), DATE(STRING(time, 'Asia/Tokyo')), DATE(time), EXTRACT(DATE FROM time)]",
  "[FORMAT_TIMESTAMP('%F %T %z', time), FORMAT_DATE('%F', time)]",
])("%s", (expression) => expectAlike(expression, ROWS));

const row = (values: object) => ({ ...ROWS[0], order: "5", piece: "x", ...values });
const FAILING = { ...FIELDS, part: { expr: "DIV(10, `order`)" }, next: { expr: "part + 1" } };
const summing = (job: object) =>
  queryPlan({ fields: FAILING, aggregate: { measures: { n: "count", sum: { sum: "next" } } }, ...job });

test.each([
  ["`order` != 0"],
  ["next > 0 AND `order` != 0"],
  ["100 - ABS(`order`) < 100 AND next > 0"],
  [{ piece: "x", next: { gt: 0 } }],
  [{ not: { any: ["ABS(`order`) = 0", "piece = 'y'"] } }],
])("a row that %j drops fails neither a column nor a check", async (where) => {
  const plan = summing({ where, checks: { small: "DIV(10, `order`) < 3", known: { piece: "x" } } });
  const rows = [row({}), row({ order: "0", piece: "y" })];
  expect([await bySql(plan, rows), await byAlgebra(plan, rows)]).toEqual(Array(2).fill('{"n":1,"sum":3}\n'));
});

test.each([
  [{}, { order: "0" }, "division by zero"],
  [{ checks: { small: "next < 3" } }, {}, 'a row fails the check "small"'],
  [{ checks: { known: { piece: "x" } } }, { piece: null }, 'a row fails the check "known"'],
  [
    { fields: { ...FAILING, part: { ...FAILING.part, required: true } }, where: "next > 9" },
    { order: null },
    'no value for "part"',
  ],
  [
    { fields: { ...FAILING, list: { expr: "[piece]" } }, where: "ARRAY_LENGTH(list) > 0" },
    { piece: null },
    "holds a null",
  ],
])("with %j, the row that `run` rejects fails the query", async (job, values, message) => {
  await expect(byAlgebra(summing(job), [row(values)])).rejects.toThrow("rejected");
  await expect(bySql(summing(job), [row(values)])).rejects.toThrow(message);
});

test("a check in GoogleSQL lets null pass", async () => {
  expect(await bySql(summing({ checks: { known: "piece = 'x'" } }), [row({ piece: null })])).toBe('{"n":1,"sum":3}\n');
});

test("`having` is not tried on the total", async () => {
  const plan = queryPlan({
    aggregate: { group_by: ["order"], total: "all", having: "10 / IFNULL(`order`, 0) > 1", ...COUNT },
  });
  expect(await bySql(plan, [row({})])).toBe(await byAlgebra(plan, [row({})]));
});

test("a column's own name is the text of the table's column, where SQL spells that as we do", async () => {
  const planFor = (name: string) =>
    queryPlan({
      fields: { text: "string", [name]: { expr: `\`${name}\` || '!'` } },
      aggregate: { group_by: [name], ...COUNT },
    });
  expect(await bySql(planFor("order"), ROWS)).toBe(await byAlgebra(planFor("order"), ROWS));
  expect(() => queryOf(planFor("key_0"))).toThrow('"key_0" reads its field as text, but the table has float');
});

test("the query grows in step with the spec, however often a column is used", async () => {
  const chain = Array.from({ length: 40 }, (_, at) => [`c${at + 1}`, { expr: `c${at} + c${at}` }]);
  const fields = { c0: { type: "integer", from: "order" }, ...Object.fromEntries(chain.reverse()) };
  const plan = queryPlan({ fields, where: "c20 > 0", aggregate: { measures: { sum: { sum: "c40" } } } });
  expect(queryOf(plan).text.length).toBeLessThan(300 * chain.length);
  expect(await bySql(plan, [row({})])).toBe(`{"sum":${5 * 2 ** 40}}\n`);
});
