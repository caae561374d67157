import { expect, test } from "vitest";
import { identifier } from "../../../src/base/googlesql.ts";
import { aggregateQuery } from "../../../src/compiler/aggregate-sql/query.ts";
import { planOf } from "../../support/plan.ts";

const DAY = "2024-03-01";

/** The filter on the table itself, with `D` for the day. */
function filterOf(where: object | string, day: object = {}) {
  const plan = planOf({
    source: { type: "bigquery", dataset: "logs", table: "t" },
    fields: { day: { type: "date", ...day }, n: "integer", part: { expr: "10 / n" } },
    where,
    aggregate: { measures: { rows: "count" } },
  });
  const fields = [
    { name: "day", type: "date", mode: "nullable" },
    { name: "n", type: "integer", mode: "nullable" },
  ] as const;
  const { text } = aggregateQuery(plan, plan.tables[0], { path: identifier("t"), fields }, {});
  const plain = text.replaceAll("`source row`.`day`", "day").replaceAll(`CAST("${DAY}" AS DATE)`, "D");
  return /FROM `t` AS `source row`\s+WHERE (.*)/.exec(plain)?.[1];
}

test.each([
  [{ day: { gte: DAY } }, "day >= D"],
  [{ day: [DAY, DAY] }, "day IN (D, D)"],
  [{ day: { ne: DAY } }, "(day != D OR day IS NULL)"],
  [{ not: { day: { lt: DAY } } }, "(day >= D OR day IS NULL)"],
  [{ not: { any: [{ day: { ne: DAY } }, { day: { is_null: true } }] } }, "(day = D AND day IS NOT NULL)"],
  [`part > 1 AND day >= '${DAY}'`, "(day >= D)"],
  [`NOT day < '${DAY}'`, "(day >= D)"],
  [{ not: `day = '${DAY}'` }, "(day != D OR day IS NULL OR D IS NULL)"],
  [`10 / n > 1 AND DATE_TRUNC(day, MONTH) = '${DAY}'`, "(DATE_TRUNC(day, MONTH) = D)"],
])("%j compares the table's column bare, so that BigQuery prunes its partitions", (where, filter) => {
  expect(filterOf(where)).toBe(filter);
});

test("so does a test of a column that has a default, or is required", () => {
  expect(filterOf({ day: { gt: DAY } }, { default: DAY })).toBe("(day > D OR day IS NULL AND D > D)");
  expect(filterOf({ day: { gt: DAY } }, { required: true })).toBe("(day IS NULL OR day > D)");
});
