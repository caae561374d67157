import { isDeepStrictEqual } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { identifier } from "../../../src/base/googlesql.ts";
import { Literals, valueSql } from "../../../src/compiler/aggregate-sql/values.ts";
import { compileText } from "../../../src/compiler/compile.ts";
import { nodesIn } from "../../../src/plan/expressions/expr.ts";
import { type GoogleSql, ourOutcome, type Outcome, theirOutcome } from "../../expressions/differential/outcomes.ts";
import {
  COLUMNS,
  literal,
  randomCall,
  randomChain,
  SIGNATURES,
} from "../../expressions/differential/random-expressions.ts";
import { startGoogleSql } from "../../support/googlesql.ts";
import { seeded } from "../../support/random.ts";
import { seeds } from "../../support/seeds.ts";

const zone = "America/New_York";

let googleSql: GoogleSql;
beforeAll(async () => void (googleSql = await startGoogleSql()));
afterAll(() => googleSql.stop());

/** What the query writer makes of an expression, if `check` accepts it. */
function rewritten(expr: string, types: Record<string, string>) {
  const columns = Object.entries(types).map(([name, type]) => [
    name,
    { type: type.replace("[]", ""), repeated: type.endsWith("[]") },
  ]);
  const [plan] = compileText(
    JSON.stringify({ fields: { ...Object.fromEntries(columns), id: "integer", result: { expr } } }),
  ).plans;
  const [computed] = nodesIn(plan?.tables[0].columns.at(-1).expr, "computed");
  return computed && valueSql(computed, ({ name }) => identifier(name), new Literals(zone, {})).text;
}

const answerOf = (outcome: Outcome) =>
  outcome.refusal ?? [outcome.type, ...outcome.results.map(({ value, error }) => (error ? "an error" : { value }))];

test("random expressions keep their values and errors where the default zone is UTC", { timeout: 0 }, async () => {
  const faults = [];
  let compared = 0;
  for (const seed of seeds(1)) {
    const random = seeded(seed);
    const calls = SIGNATURES.map((it) => randomCall(random, it, { depth: random.below(3), coerced: 0.2, wrong: 0 }));
    for (const { sql } of [...calls, ...Array.from({ length: 40 }, () => randomChain(random))]) {
      const types = Object.fromEntries([...COLUMNS].filter(([name]) => new RegExp(`\\b${name}\\b`).test(sql)));
      const written = rewritten(sql, types);
      if (!written) continue;
      const values = await googleSql.prepare(`STRUCT(${Object.values(types).map((type) => literal(random, type))})`);
      const { field } = (await values.evaluate()).structValue;
      const table = {
        zone,
        types,
        rows: [Object.fromEntries(Object.keys(types).map((name, at) => [name, field[at]]))],
      };
      const answer = answerOf(await theirOutcome(googleSql, written, { ...table, zone: "UTC" }));
      // Where Rowcast is known to differ from ZetaSQL, the answer of either will do.
      const theirs = answerOf(await theirOutcome(googleSql, sql, table));
      if (typeof theirs === "string") continue;
      if (!isDeepStrictEqual(answer, theirs) && !isDeepStrictEqual(answer, answerOf(ourOutcome(sql, table))))
        faults.push(JSON.stringify({ sql, written, answer, theirs }));
      compared++;
    }
  }
  expect(faults).toEqual([]);
  expect(compared).toBeGreaterThan(SIGNATURES.length / 2);
});
