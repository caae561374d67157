import { execFileSync } from "node:child_process";
import { renameSync, rmSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { describe, expect, test } from "vitest";
import { jsonLines, rowcast, until } from "../../support/cli.ts";
import { fakeBigQuery } from "../../support/fakes/bigquery/index.ts";
import { fileSink, fileSource, range, summaryOf } from "../../support/job.ts";
import { counting, following, jobOf, record, refusal, timed, total, windowed } from "./tables.ts";

test("rows, a child table and aggregates go into one database, each with its own counts", async () => {
  const tables = {
    orders: { where: "id > 0" },
    items: { unnest: "items", fields: { qty: "integer" } },
    sold: { unnest: "items", fields: { qty: "integer" }, aggregate: { measures: { qty: { sum: "qty" } } } },
    total,
  };
  const items = (...quantities: unknown[]) => ({ items: quantities.map((qty) => ({ qty })) });
  const input = record(0, items(1)) + record(1, items(2, 3)) + record(2, items(4, "x"));
  const job = jobOf(tables, input, { max_rejects: 1, sinks: [{ type: "duckdb", database: "w.duckdb" }] });
  const run = await job.run("--workers", "2");
  expect(run.status).toBe(0);
  expect(jsonLines(run.stderr).map(({ message }) => message)).toEqual(
    expect.arrayContaining([
      "read 3, kept 2, filtered 0, rejected 1",
      "table orders: read 3, kept 2, filtered 1, rejected 0",
      "table items: read 3, kept 2, filtered 0, rejected 1",
      "sink duckdb (items): 3 rows delivered\n  items: 3 rows",
    ]),
  );
  const sql =
    "SELECT sum(items.qty) AS a, max(sold.qty) AS b, max(n) AS c FROM orders JOIN items USING (id), sold, total";
  expect((await job.command("query", sql)).stdout).toBe('{"a":5,"b":6,"c":3}\n');
  expect(await job.rejected()).toEqual(["items 3", "sold 3"]);
  expect(await job.command("status")).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/table sold +read 3, kept 2.*sink duckdb \(orders\) +2 rows delivered/s),
  });
});

test("a table that keeps nothing warns only of the missing columns that it filters by", async () => {
  const none = { where: "twice > 0", fields: { knid: "integer", twice: { expr: "2 * knid" }, order_id: "integer" } };
  const { stderr } = await jobOf({ none, all: { fields: { nmae: "string" } } }, timed(0, 2)).run();
  expect(stderr).toContain("no record had the columns knid, nmae, so");
});

test("convert gives one table, and asks which", async () => {
  const job = jobOf({ rows: {}, total }, timed(0, 3));
  expect(await job.command("convert", "in.jsonl")).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/rows.*total/),
  });
  expect((await job.command("convert", "in.jsonl", "--table", "total")).stdout).toBe('{"n":3}\n');
  expect(jsonLines((await job.command("convert", "in.jsonl", "--table", "rows")).stdout)).toHaveLength(3);
});

test("one BigQuery sink appends to one table and replaces another", async () => {
  const fake = await fakeBigQuery();
  const job = jobOf({ rows: {}, total }, timed(0, 2), {
    sinks: [{ type: "bigquery", ...fake.account, dataset: "logs" }],
  });
  await job.run();
  job.add(timed(2, 3));
  expect((await job.run()).status).toBe(0);
  expect(fake.rows("logs.rows").map(({ id }) => Number(id))).toEqual([0, 1, 2]);
  expect(fake.rows("logs.total").map(({ n }) => Number(n))).toEqual([3]);
});

describe("a finite job that appends and replaces", () => {
  const picky = { fields: { x: { type: "integer" } }, aggregate: { measures: { n: "count", x: { sum: "x" } } } };

  test("gives each later run's new rows to the one, and all to the other", async () => {
    const input = timed(0, 3) + record(3, { x: "bad" }) + "garbled\n";
    const job = jobOf({ rows: {}, picky }, input, { max_rejects: 3 });
    await job.run();
    job.add(`${timed(4, 6)}garbled\n`);
    const run = await job.run();
    expect([run.status, summaryOf(run).read]).toEqual([0, 3]);
    expect((await job.run()).stderr).not.toContain("nothing new");
    expect([job.column("rows"), job.column("picky", "n")]).toEqual([range(0, 6), [5]]);
    expect(await job.read()).toEqual({ job: 8, rows: 8, picky: 8 });
    expect(await job.rejected()).toEqual(["picky 4", "picky 5", "picky 8", "rows 5", "rows 8"]);

    job.edit({ tables: { rows: {}, picky: total } });
    await job.command("rejects", "--replay");
    expect([job.column("picky", "n"), await job.rejected()]).toEqual([[5], expect.arrayContaining(["picky 4"])]);
    await job.run();
    expect(await job.rejected()).toEqual(["picky 5", "picky 8", "rows 5", "rows 8"]);
    expect([job.column("rows"), job.column("picky", "n")]).toEqual([range(0, 6), [6]]);
  });

  test.each([
    ["--from now", fileSource, ["--from", "now"]],
    ["start: end", { ...fileSource, start: "end" }, []],
  ])("counts all of the input in spite of %s", async (_name, source, args) => {
    const job = jobOf({ rows: {}, total }, timed(0, 3), { source });
    await job.run(...args);
    expect([job.column("rows"), job.column("total", "n")]).toEqual([[], [3]]);
  });

  test("gives standard input and pipes to both", async () => {
    const job = jobOf({ rows: {}, total }, timed(0, 2));
    for (const input of [timed(10, 13), timed(13, 14)]) {
      await rowcast(["run", "job.yaml", "--input", "-", "--replace"], { cwd: job.folder, input });
    }
    expect([job.column("rows"), job.column("total", "n")]).toEqual([range(10, 14), [1]]);
    await job.run();
    execFileSync("mkfifo", [job.path("pipe")]);
    job.edit({ source: { type: "file", path: ["in.jsonl", "pipe"] } });
    await Promise.all([job.run(), writeFile(job.path("pipe"), timed(20, 23))]);
    expect([job.column("rows"), job.column("total", "n")]).toEqual([[10, 11, 12, 13, 0, 1, 20, 21, 22], [5]]);
  });

  test("keeps a doubtful result out, and only that", async () => {
    const job = jobOf({ rows: {}, picky, total }, timed(0, 2));
    await job.run();
    job.add(record(2, { x: "bad" }) + timed(3, 4));
    expect(await job.run()).toMatchObject({
      status: 3,
      stderr: expect.stringContaining("(picky): the old result stays"),
    });
    expect([job.column("rows"), job.column("picky", "n"), job.column("total", "n")]).toEqual([range(0, 4), [2], [4]]);
  });

  test("weighs a result's rejects against all that it was made from", async () => {
    const byId = { aggregate: { group_by: "id", ...counting } };
    const sinks = [fileSink("rows.jsonl", { tables: ["rows"] }), fileSink("id-$<id>.jsonl", { tables: ["byId"] })];
    const job = jobOf({ rows: {}, byId }, timed(0, 3) + record(3, { id: null }), { max_rejects: "25%", sinks });
    for (const run of ["first", "with nothing new"]) {
      expect(await job.run(), run).toMatchObject({
        status: 0,
        stderr: expect.stringMatching(/"table":"byId".*"refused":1/),
      });
    }
  });

  test("counts no record twice when its only table of rows comes back", async () => {
    const job = jobOf({}, "");
    for (const [step, tables] of [{ rows: {}, total }, { total }, { rows: {}, total }].entries()) {
      job.edit({ tables });
      job.add(timed(step, step + 1));
      await job.run();
    }
    expect([job.column("rows"), await job.read()]).toEqual([range(0, 3), { job: 3, rows: 3, total: 3 }]);
  });

  test("delivers its rows though a result would delete history", async () => {
    const job = jobOf({ rows: {}, daily: windowed() }, timed(0, 2), {
      sinks: [{ type: "duckdb", database: "w.duckdb" }],
    });
    await job.run();
    renameSync(job.path("in.jsonl"), job.path("old"));
    writeFileSync(job.path("in.jsonl"), timed(30, 33));
    const run = await job.run();
    expect(run).toMatchObject(refusal("sink duckdb (daily) goes back to"));
    expect(run.stderr).not.toContain("table daily: read 0");
    const sql = "SELECT count(*) AS rows, max(n) AS n FROM rows, daily";
    expect((await job.command("query", sql)).stdout).toBe('{"rows":5,"n":2}\n');
  });

  test("notices lost state and a new name", async () => {
    const job = jobOf({ total, rows: {} }, timed(0, 2), { sinks: [fileSink("$<table.name>.parquet")] });
    await job.run();
    job.edit({ name: "other" });
    expect(await job.run()).toMatchObject(refusal("the job job has already sent rows"));
    job.edit({ name: "job" });
    rmSync(job.path(".rowcast"), { recursive: true });
    expect(await job.run()).toMatchObject(refusal("sink file (rows) holds rows of this job"));
  });
});

test("a job that follows tells its tables apart in metrics, and takes up a changed lookup on all threads", async () => {
  const lookups = { names: { file: "names.csv", key: "key", fields: { name: "string" } } };
  const named = { fields: { name: { expr: "names('k').name" } } };
  const job = jobOf({ named, some: { where: "id > 0" } }, timed(0, 2), { source: following, lookups });
  writeFileSync(job.path("names.csv"), "key,name\nk,old\n");
  const { output } = job.start("--metrics", "127.0.0.1:0", "--workers", "2");
  const [url] = await until(() => /http:[^"]*\/metrics/.exec(output.stderr));
  const shows = (line: string) => until(async () => (await (await fetch(url)).text()).includes(line));
  await shows('rowcast_table_records_filtered_total{name="job",table="some"} 1');
  await shows('rowcast_rows_delivered_total{name="job",sink="file",table="named"} 2');
  writeFileSync(job.path("names.csv"), "key,name\nk,new\n");
  await until(() => (job.add(timed(2, 3)), job.text("named.jsonl").includes('"new"')));
  expect(job.text("named.jsonl")).toMatch(/^(.*"old"}\n)+(.*"new"}\n)+/);
});
