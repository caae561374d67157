import { expect, test } from "vitest";
import { identifier } from "../../../src/base/googlesql.ts";
import { aggregateQuery } from "../../../src/compiler/aggregate-sql/query.ts";
import { compileText } from "../../../src/compiler/compile.ts";
import { readBigQuerySchema } from "../../../src/connectors/bigquery/schema-file.ts";

function compiled({ aggregate = {}, fields = {}, ...job }) {
  return compileText(
    JSON.stringify({
      source: { type: "bigquery", dataset: "logs", table: "t" },
      fields: { text: "string", score: "float", ...fields },
      aggregate: { group_by: ["text"], measures: { n: "count" }, ...aggregate },
      ...job,
    }),
  );
}

const refusals = (job) =>
  compiled(job)
    .diagnostics.filter(({ code }) => code === "not-in-sql")
    .map(({ message }) => message);

test.each([
  ["by: japanese", { aggregate: { explode: { field: "text", as: "word", by: "japanese" }, group_by: ["word"] } }],
  ["by: words", { aggregate: { explode: { field: "text", as: "word", by: "words" }, group_by: ["word"] } }],
  ["matches", { where: { not: { text: { matches: "a" } } } }],
  ["matches", { aggregate: { measures: { n: { count: true, where: { text: { matches: "a" } } } } } }],
  ["hmac", { fields: { text: { type: "string", transform: [{ hmac: "$<env.KEY>" }] } } }],
  ["a `value`", { fields: { text: { type: "string", value: "x" } } }],
  ["a `format`", { fields: { text: { type: "date", format: "%Y%m%d" } } }],
  ["the sum of a float", { aggregate: { measures: { n: { sum: "score" } } } }],
  ["spells a float", { aggregate: { group_by: ["score"], total: "all" } }],
  ["cannot call `url_path`", { fields: { text: { expr: "url_path(text)" } } }],
  ["cannot call `is_bot`", { where: "score > 1 AND NOT is_bot(text)" }],
  ["cannot call `is_bot`", { checks: { human: "NOT is_bot(text)" } }],
  ["cannot call `ip_in`", { aggregate: { having: "ip_in(text, '10.0.0.0/8')" } }],
  [
    "cannot call `teams`",
    { lookups: { teams: { file: "t.csv", key: "k", fields: { team: "string" } } }, where: "teams(text).team = 'a'" },
  ],
  ["every error", { fields: { text: { expr: "SUBSTR(text, 1, 2)", on_error: "set_null" } } }],
  [
    "the type json",
    {
      fields: { text: { expr: "PARSE_JSON(text)" } },
      aggregate: { group_by: undefined, measures: { n: { count: "text" } } },
    },
  ],
  [
    "inside a record",
    {
      fields: { user: { type: "record", fields: { id: { type: "string", required: true } } } },
      where: "user.id = 'a'",
    },
  ],
  ["`remainder`", { fields: { rest: { type: "json", remainder: true } }, where: "JSON_VALUE(rest.a) = 'a'" }],
])("a bigquery source refuses %s", (what, job) => {
  expect(refusals(job)).toEqual([expect.stringContaining(what)]);
});

test("a refusal points at the call, in the job's condition or the table's", () => {
  const text = `source: {type: bigquery, dataset: logs, table: t}
fields: {agent: string}
where: {any: [{agent: x}, "LENGTH(agent) > 1 AND IS_BOT(agent)"]}
tables:
  counts: {where: agent != '', aggregate: {measures: {n: count}}}
  parts: {unnest: parts, aggregate: {measures: {n: count}}, fields: {id: string}}
`;
  const places = compileText(text).diagnostics.map(({ message, line, column }) => [message, line, column]);
  expect(places).toContainEqual([expect.stringContaining("`is_bot`"), 3, 50]);
  expect(places).toContainEqual([expect.stringContaining("each element"), 6, 19]);
});

test("a column that the aggregate does not use may be anything, and is not read", () => {
  const { plans } = compiled({ fields: { extra: "json" } });
  const fields = readBigQuerySchema([{ name: "text", type: "string" }]);
  expect(aggregateQuery(plans[0], plans[0].tables[0], { path: identifier("t"), fields }, {}).text).not.toMatch(
    /extra|score/,
  );
});

test.each([
  ["is not in the table", [{ name: "other", type: "string" }]],
  ["is declared as string, but the table has integer", [{ name: "a_b", type: "int64" }]],
  ["is declared as string, but the table has repeated string", [{ name: "a_b", type: "string", mode: "repeated" }]],
  [
    "matches 2 fields",
    [
      { name: "a_b", type: "string" },
      { name: "a", type: "record", fields: [{ name: "b", type: "string" }] },
    ],
  ],
])("a column that %s is named", (fault, schema) => {
  const { plans } = compiled({ fields: { a_b: "string" }, aggregate: { group_by: ["a_b"] } });
  const table = { path: identifier("t"), fields: readBigQuerySchema(schema) };
  expect(() => aggregateQuery(plans[0], plans[0].tables[0], table, {})).toThrow(`the column "a_b" ${fault}`);
});

test("`contains` on a repeated column looks among its elements", () => {
  const { plans } = compiled({
    fields: { tags: { type: "string", repeated: true } },
    where: { tags: { contains: "a" } },
  });
  const fields = readBigQuerySchema([
    { name: "text", type: "string" },
    { name: "tags", type: "string", mode: "repeated" },
  ]);
  expect(aggregateQuery(plans[0], plans[0].tables[0], { path: identifier("t"), fields }, {}).text).toMatch(
    /WHERE "a" IN UNNEST\(/,
  );
});

test("the job's `where` tests a whole column, also where the pieces take its name", () => {
  const explode = { field: "text", by: "whitespace" };
  const { plans } = compiled({ where: { text: { starts_with: "a" } }, aggregate: { explode } });
  const fields = readBigQuerySchema([{ name: "text", type: "string" }]);
  expect(aggregateQuery(plans[0], plans[0].tables[0], { path: identifier("t"), fields }, {}).text).toMatch(
    /STARTS_WITH\((?!piece)/,
  );
});
