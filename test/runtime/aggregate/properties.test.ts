import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { afterAll, expect, test, vi } from "vitest";
import { SpillFiles } from "../../../src/runtime/aggregate/spill-files.ts";
import { rowcast, workspace } from "../../support/cli.ts";
import { planOf } from "../../support/plan.ts";
import { seeded } from "../../support/random.ts";
import { seeds } from "../../support/seeds.ts";
import { randomQuestion, randomRecords } from "./questions.ts";
import { counted, cut, exactRows, shuffled, textOf } from "./support.ts";

const instance = await DuckDBInstance.create(":memory:", { threads: "1", autoinstall_known_extensions: "false" });
const duckdb = await instance.connect();
afterAll(() => instance.closeSync());

const withMemory = (spec, memory) => ({ ...spec, aggregate: { ...spec.aggregate, memory } });

/** Each of the aggregations merges a range of all their keys. */
async function sharedResult(main, helpers) {
  const runs = [main, ...helpers].flatMap((aggregation) => aggregation.drain());
  const ranks = helpers.map((helper) => async (part) => helper.rank(structuredClone(part)));
  let text = "";
  for await (const block of main.sharedResult(runs, ranks)) text += Buffer.from(block).toString();
  return text;
}

test.each(seeds(40))("any split, order and budget gives one result, which is DuckDB's (seed %i)", async (seed) => {
  const random = seeded(seed);
  const records = randomRecords(random, random.pick([0, 3, 60, 400]));
  const { spec, sql, types, expectedRow } = randomQuestion(random);
  const folder = workspace({ "records.json": records.join("\n") });
  const result = textOf((await counted(planOf(spec), [records])).result());

  const expected = (await duckdb.runAndReadAll(sql(join(folder, "records.json")))).getRows().map(expectedRow);
  const rounded = (row) =>
    row.map((value, column) => {
      if (value === null) return null;
      return types[column] === "inexact" ? Math.fround(Number(value)) + 0 : String(value);
    });
  expect(exactRows(result).map(Object.values).map(rounded)).toEqual(expected.map(rounded));

  const share = async (lines) => {
    const plan = planOf(withMemory(spec, random.pick(["1KB", "8KB", "64MB"])));
    return counted(plan, cut(random, lines, 1 + random.below(60)), { spills: new SpillFiles(folder) });
  };
  const shares = () => Promise.all(cut(random, shuffled(random, records), 1 + random.below(4)).map(share));

  const [main, ...workers] = await shares();
  expect(textOf(main.result(workers.flatMap((worker) => worker.drain())))).toBe(result);
  main.close();

  const [first, ...helpers] = await shares();
  expect(await sharedResult(first, helpers)).toBe(result);

  const [reducers, last] = [await Promise.all([[], [], []].map(share)), await share([])];
  for (const mapper of await shares())
    for (const { key, partial } of mapper.entries()) random.pick(reducers).merge(key, partial);
  for (const reducer of reducers) for (const { key, partial } of reducer.entries()) last.merge(key, partial);
  expect(textOf(last.result())).toBe(result);
  last.close();
});

test.each(seeds(2))("`run` gives that result with any number of workers (seed %i)", async (seed) => {
  const random = seeded(-seed);
  const records = randomRecords(random, 600);
  const { spec } = randomQuestion(random);
  const result = textOf((await counted(planOf(spec), [records])).result());
  const job = { ...withMemory(spec, "24KB"), source: { type: "file", path: "in/*.json" }, sinks: [{ type: "stdout" }] };
  const files = cut(random, shuffled(random, records), 12).map((lines, index) => [
    `in/${index}.json`,
    lines.join("\n"),
  ]);
  const cwd = workspace({ "job.yaml": JSON.stringify(job), ...Object.fromEntries(files) });
  for (const workers of ["1", "3"]) {
    expect(await rowcast(["run", "job.yaml", "--workers", workers], { cwd })).toMatchObject({
      status: 0,
      stdout: result,
    });
  }
});

test.each([undefined, 7, 9000])(
  "many groups with many ties keep their order through spills (limit %s)",
  async (limit) => {
    const random = seeded(1);
    const keys = Array.from(
      { length: 40_000 },
      () => random.pick(["", "a/long/shared/prefix/of/keys/", "longer/".repeat(60)]) + random.below(12_000),
    );
    const counts = new Map();
    for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1);
    const expected = [...counts]
      .sort(([a, m], [b, n]) => n - m || (a < b ? -1 : 1))
      .slice(0, limit)
      .map(([key, n]) => `{"key":"${key}","n":${n}}\n`);
    const spec = {
      field_string: "key",
      aggregate: { group_by: "key", measures: { n: "count" }, order_by: "n desc", limit },
    };
    for (const memory of ["12KB", "1MB", "64MB"]) {
      const aggregation = await counted(planOf(withMemory(spec, memory)), [keys.map((key) => `{"key":"${key}"}`)]);
      expect(textOf(aggregation.result())).toBe(expected.join(""));
      aggregation.close();

      const [plan, folder] = [planOf(withMemory(spec, memory)), workspace({})];
      const share = (some) => {
        const lines = some.map((key) => `{"key":"${key}"}`);
        return counted(plan, cut(random, lines, 40), { spills: new SpillFiles(folder) });
      };
      const [main, ...helpers] = await Promise.all(cut(random, keys, 3).map(share));
      const ranks = helpers.map((helper) => vi.spyOn(helper, "rank"));
      expect(await sharedResult(main, helpers)).toBe(expected.join(""));
      for (const rank of ranks) expect(rank).toHaveBeenCalledTimes(memory === "64MB" ? 0 : 1);
    }
  },
);
