import { execFileSync } from "node:child_process";
import { appendFileSync, existsSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { describe, expect, test } from "vitest";
import { compileText } from "../../../src/compiler/compile.ts";
import { replayJobs, runJobs } from "../../../src/runtime/run.ts";
import { jsonLines, rowcast, until } from "../../support/cli.ts";
import { fakeBigQuery } from "../../support/fakes/bigquery/index.ts";
import { fileSink, fileSource, jobFolder, range, records, summaryOf } from "../../support/job.ts";
import { seeded } from "../../support/random.ts";
import { seeds } from "../../support/seeds.ts";

const minute = (count: number) => new Date(Date.UTC(2024, 0, 1, 0, count)).toISOString().replace(".000", "");
/** One record a minute. */
const timed = (from: number, to: number) => records(from, to, (id) => ({ t: minute(id) }));
const record = (id: number, more: object) => records(id, id + 1, () => ({ t: minute(id), ...more }));
const counting = { measures: { n: "count" } };
const total = { aggregate: counting };
const windowed = (size = "10m") => ({ aggregate: { window: { field: "t", size, grace: "0s" }, ...counting } });
const following = { ...fileSource, follow: true };
const refusal = (words: string) => ({ status: 1, stderr: expect.stringContaining(words) });

function jobOf(tables: object | undefined, input: string, more: object = {}) {
  const spec = { fields: { id: "integer", t: "timestamp" }, tables, sinks: [fileSink("$<table.name>.jsonl")] };
  const job = jobFolder({ ...spec, ...more }, { "in.jsonl": input });
  return {
    ...job,
    add: (text: string) => appendFileSync(job.path("in.jsonl"), text),
    run: (...args: string[]) => job.run("--once", ...args),
    column: (table: string, name = "id") => jsonLines(job.text(`${table}.jsonl`)).map((row) => row[name]),
    /** The records that the job, and each table, has read. */
    async read() {
      const { counts, tables } = await job.status();
      return Object.fromEntries([["job", counts.read], ...tables.map(({ name, counts }) => [name, counts.read])]);
    },
    rejected: async () => (await job.rejects()).map(({ table, line }) => `${table} ${line}`).sort(),
  };
}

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
    for (const _run of ["first", "with nothing new"]) {
      expect(await job.run()).toMatchObject({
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

describe("a change of tables", () => {
  test("a new one catches up alone, windows too", async () => {
    const job = jobOf({ rows: {}, tens: windowed() }, `${timed(0, 25)}garbled\n`, { source: following });
    await job.run();
    job.add(timed(25, 35));
    job.edit({ tables: { more: {}, rows: {}, tens: windowed(), fives: windowed("5m") } });
    expect(await job.run()).toMatchObject(refusal("sinks file (more), file (fives) is new"));
    await job.run("--from", "beginning");
    job.add(timed(35, 41));
    await job.run();
    expect([job.column("rows"), job.column("more")]).toEqual([range(0, 41), range(0, 41)]);
    expect(job.column("tens", "n")).toEqual(Array(4).fill(10));
    // Its last windows may wait until the file, as its own reader knew it, has been idle for a moment.
    expect(job.column("fives", "n").join("")).toMatch(/^5{6,8}$/);
    expect(await job.read()).toEqual({ job: 42, rows: 42, tens: 42, more: 42, fives: 42 });
    expect(await job.rejected()).toEqual(["fives 26", "more 26", "rows 26", "tens 26"]);
    expect((await job.status()).positions).toHaveLength(1);
  });

  test("a new one in another's destination does not take its place", async () => {
    const ids = { even: "0, 2", odd: "1, 3" };
    const sinkOf = (table: string) => fileSink("out.jsonl", { tables: [table], where: `id IN (${ids[table]})` });
    const job = jobOf({ even: {} }, timed(0, 4), { sinks: [sinkOf("even")] });
    await job.run();
    job.edit({ tables: { odd: {}, even: {} }, sinks: [sinkOf("odd"), sinkOf("even")] });
    await job.run("--from", "beginning");
    expect(job.ids()).toEqual([0, 2, 1, 3]);
  });

  test("one that keeps its destination keeps its place, windows and rejects, under any name", async () => {
    const sinkOf = (table: string) => fileSink("out.jsonl", { tables: [table] });
    const job = jobOf(undefined, `${timed(0, 15)}garbled\n`, {
      source: following,
      ...windowed(),
      sinks: [fileSink("out.jsonl")],
    });
    await job.run();
    job.add(timed(15, 25));
    const sinks = [fileSink("job.jsonl", { tables: ["job"] }), sinkOf("tens")];
    job.edit({ aggregate: undefined, tables: { job: {}, tens: windowed() }, sinks });
    await job.run("--from", "now");
    job.add(timed(25, 31));
    job.edit({ tables: { job: {}, renamed: windowed() }, sinks: [sinks[0], sinkOf("renamed")] });
    expect((await job.run()).status).toBe(0);
    expect([job.column("out", "n"), job.column("job")]).toEqual([[10, 10, 10], range(15, 31)]);
    expect((await job.read()).renamed).toBe(32);
    expect(await job.rejected()).toEqual(["renamed 16"]);
  });

  test("one that was away goes on from its own place", async () => {
    const job = jobOf({ a: {}, b: {} }, timed(0, 2));
    for (const [step, tables] of [{ a: {}, b: {} }, { b: {} }, { a: {}, b: {} }].entries()) {
      job.edit({ tables });
      job.add(timed(2 + step, 3 + step));
      expect((await job.run()).status).toBe(0);
    }
    expect([job.column("a"), job.column("b")]).toEqual([range(0, 5), range(0, 5)]);
    expect(await job.read()).toEqual({ job: 5, a: 5, b: 5 });
  });

  test.each([
    ["removed", {}, "the job no longer sends them anywhere"],
    ["edited", { tens: windowed("5m") }, "its `window` has changed"],
  ])("open windows that are %s must be dropped on purpose", async (_name, changed, words) => {
    const job = jobOf({ rows: {}, tens: windowed() }, timed(0, 15), { source: following });
    await job.run();
    job.add(timed(15, 21));
    job.edit({ tables: { rows: {}, ...changed } });
    expect(await job.run()).toMatchObject(refusal(`table tens has open windows from ${minute(10)} on, but ${words}`));
    expect((await job.command("resolve", "--skip", "--table", "rows")).stderr).toContain("nothing is in doubt");
    expect((await job.command("resolve", "--skip")).stderr).toContain("are dropped");
    expect(existsSync(job.stateFile("windows-2"))).toBe(false);
    expect((await job.run()).status).toBe(0);
    expect([job.column("rows"), job.column("tens", "n")]).toEqual([range(0, 21), "tens" in changed ? [10, 5] : [10]]);
  });

  test("open windows notice an edit of an expression or a check that they depend on", async () => {
    const tens = (scaled: string, more = {}) => {
      const fields = { scaled: { expr: scaled }, key: { expr: "scaled + 1" } };
      return { tens: { fields, aggregate: { ...windowed().aggregate, group_by: ["key"] }, ...more } };
    };
    const job = jobOf(tens("id * 2"), timed(0, 2), { source: following });
    await job.run();
    for (const [tables, option] of [
      [tens("id * 3"), "expr"],
      [tens("id * 2", { checks: { small: "id < 9" } }), "checks"],
    ]) {
      job.edit({ tables });
      expect(await job.run()).toMatchObject(refusal(`its \`${option}\` has changed`));
    }
    job.edit({ tables: tens("(id*2)") });
    expect((await job.run()).status).toBe(0);
  });

  test.each(seeds(2))("tables and sinks may come and go, and each gets every row once (seed %i)", async (seed) => {
    const random = seeded(seed);
    const follow = seed % 2 === 0;
    const job = jobOf({}, "", { source: { ...fileSource, follow }, max_rejects: "100%" });
    const some = <Item>(items: Item[]) => items.filter(() => random.below(3) > 0).toSorted(() => random.below(3) - 1);
    const steps = 10;
    const joinsAt = random.below(steps);
    for (let step = 0; step <= steps; step++) {
      const pick = step < steps ? some : <Item>(items: Item[]) => items;
      const type = step < steps && random.below(2) ? "integer" : "float";
      const rows = [...pick(["a", "b"]), "c"].map((name) => [name, { fields: { x: type } }]);
      const sinks = [...pick(["x", "y"]), "z"].map((name) =>
        fileSink(`${name}-$<table.name>.jsonl`, { tables: rows.map(([table]) => table) }),
      );
      const counted = step >= joinsAt;
      job.edit({
        tables: Object.fromEntries([...rows, ...(counted ? [["counts", windowed("1m")]] : [])]),
        sinks: [...(counted ? [fileSink("counts.jsonl", { tables: ["counts"] })] : []), ...sinks],
      });
      job.add(record(2 * step, { x: 1 }) + record(2 * step + 1, { x: 0.5 }));
      const { plans } = compileText(job.text("job.yaml"), job.path("job.yaml"));
      const options = { once: true, from: "beginning", log() {} } as const;
      expect((await runJobs(plans, options)).status).toBe(0);
      if (step === steps || random.below(2)) expect((await replayJobs(plans, options)).status).toBe(0);
    }
    for (const file of ["x", "y", "z"].flatMap((sink) => ["a", "b", "c"].map((table) => `${sink}-${table}`))) {
      expect(
        job.column(file).sort((a, b) => a - b),
        file,
      ).toEqual(range(0, 2 * steps + 2));
    }
    const windows = job.column("counts", "window_start");
    expect(windows).toEqual(range(0, follow ? windows.length : 2 * steps + 2).map(minute));
    expect(new Set(job.column("counts", "n"))).toEqual(new Set([1]));
    expect(await job.rejected()).toEqual([]);
  });

  test("a backlog is not left behind", async () => {
    const job = jobOf({ a: {}, b: {} }, timed(0, 2), { sinks: [fileSink("$<table.name>/rows.parquet")] });
    writeFileSync(job.path("b"), "");
    expect((await job.run("--retry-for", "1s")).status).toBe(4);
    job.edit({ tables: { a: {} } });
    expect(await job.run()).toMatchObject(refusal("2 rows still wait for the target that sink file (b) had"));
    await job.command("resolve", "--skip", "--table", "b");
    expect((await job.run()).status).toBe(0);
  });
});

describe("rejects", () => {
  const typed = (type: string) => ({ fields: { x: type } });

  test("count once for each record, and are replayed and cleared by table", async () => {
    const all = (type: string) => ({ a: typed(type), b: typed(type), c: typed(type), lenient: {} });
    const job = jobOf(all("integer"), record(0, { x: 1 }) + record(1, { x: 1.5 }), { max_rejects: 1 });
    expect((await job.run()).status).toBe(0);
    expect((await job.command("rejects", "--replay")).status).toBe(0);
    expect(await job.status()).toMatchObject({ rejects: 3, tooManyRejects: false });
    expect(jsonLines((await job.command("rejects", "--table", "b")).stdout)).toMatchObject([{ table: "b", line: 2 }]);
    expect((await job.command("rejects", "--table", "d")).status).toBe(2);

    job.edit({ tables: all("float") });
    expect((await job.command("rejects", "--clear", "--table", "a")).stderr).toContain("deleted 1 reject\n");
    await job.command("rejects", "--replay", "--table", "c");
    expect([await job.rejected(), job.column("b"), job.column("c")]).toEqual([["b 2"], [0], [0, 1]]);
    await job.command("rejects", "--replay");
    expect(["a", "b", "c", "lenient"].map((table) => job.column(table))).toEqual([[0], [0, 1], [0, 1], [0, 1]]);
    expect(await job.rejected()).toEqual([]);
  });

  test("of one record count as one, in a run and in status, whatever replays and new tables do", async () => {
    const tables = { a: typed("integer"), b: typed("integer"), c: typed("boolean") };
    const job = jobOf(tables, record(0, { x: 1.5 }) + record(1, { x: 2.5 }), { max_rejects: 1 });
    const run = await job.run();
    expect([run.status, run.stderr]).toEqual([3, expect.stringContaining("2 rejected records, more than max_rejects")]);
    const shown = jsonLines(run.stderr).filter(({ event }) => event === "reject");
    expect(shown.map(({ table }) => table)).toEqual(["a", "c", "a", "c"]);

    job.edit({ tables: { ...tables, d: typed("integer") }, max_rejects: 2 });
    expect((await job.run("--from", "beginning")).status).toBe(0);
    for (const only of [["--table", "b"], []]) {
      expect((await job.command("rejects", "--replay", ...only)).status).toBe(0);
      expect(await job.status()).toMatchObject({ rejects: 8, tooManyRejects: false });
    }
    job.edit({ tables: { a: {}, b: {}, c: {}, d: typed("integer") }, max_rejects: 1 });
    expect((await job.command("rejects", "--replay")).status).toBe(3);
    expect(await job.status()).toMatchObject({ rejects: 2, tooManyRejects: true });
    expect(["a", "b", "c", "d"].map((table) => job.column(table))).toEqual([[0, 1], [0, 1], [0, 1], []]);
  });

  test("a window's row that `having` fails on is one, and a replay tests it again", async () => {
    const tens = (having: string) => ({ rows: {}, tens: { aggregate: { ...windowed().aggregate, having } } });
    const input = timed(0, 2) + timed(10, 13) + timed(20, 24) + timed(30, 31);
    const job = jobOf(tens("1 / ((n - 2) * (n - 3)) > 0"), input, { source: following, max_rejects: 2 });
    expect(summaryOf(await job.run())).toMatchObject({ kept: 10, refused: 2 });
    await job.command("rejects", "--replay");
    const reject = { table: "tens", stage: "result", reason: expect.stringContaining("`having` cannot test") };
    expect([job.column("tens", "n"), await job.rejects()]).toMatchObject([[4], [reject, reject]]);
    job.edit({ tables: tens("n > 2") });
    await job.command("rejects", "--replay");
    expect([job.column("tens", "n"), await job.rejects()]).toEqual([[4, 3], []]);
  });

  test.each([
    ["an error", "CAST(q AS INT64) > 1", "x"],
    ["a pattern that backtracks", "REGEXP_CONTAINS(q, '^(2+)+$')", `${"2".repeat(60)}x`],
  ])("%s on a piece costs the windows only that record", async (_name, where, bad) => {
    const measures = { n: "count", big: { count: true, where } };
    const aggregate = { ...windowed().aggregate, explode: { field: "q", by: "whitespace" }, measures };
    const words = { unnest: "e", fields: { q: { type: "string", from: "@" } }, aggregate };
    const input = [["1 2"], ["2 2", `2 ${bad} 2`], ["2"]].map((e, id) => record(id, { e })).join("");
    const job = jobOf({ rows: {}, words }, input + record(10, { e: ["1"] }), { source: following });
    expect(summaryOf(await job.run())).toMatchObject({ read: 4, kept: 3, rejected: 1 });
    expect([job.column("rows"), await job.rejected()]).toEqual([[0, 1, 2, 10], ["words 2"]]);
    expect(jsonLines(job.text("words.jsonl"))).toMatchObject([{ n: 3, big: 2 }]);
  });

  test("a record that is late for one table, if only with one element, reaches the others", async () => {
    const elements = {
      unnest: "e",
      fields: { at: "timestamp" },
      aggregate: { window: { field: "at", size: "10m", grace: "0s" }, ...counting },
    };
    const at = (id: number, ...minutes: number[]) => record(id, { e: minutes.map((each) => ({ at: minute(each) })) });
    const input = at(1, 1, 12, 2) + at(13, 13, 3, 4) + at(5, 14) + at(21, 21);
    const job = jobOf({ rows: {}, tens: windowed(), elements }, input, { source: following, max_rejects: 2 });
    expect(summaryOf(await job.run("--workers", "2"))).toMatchObject({ read: 4, kept: 2, rejected: 2 });
    await job.command("rejects", "--replay");
    expect(await job.rejects()).toMatchObject([
      { table: "elements", raw: at(13, 13, 3, 4).trim() },
      { table: "tens", raw: at(5, 14).trim() },
    ]);
    expect(job.column("rows")).toEqual([1, 13, 5, 21]);
    expect([job.column("tens", "n"), job.column("elements", "n")]).toEqual([
      [1, 1],
      [2, 2],
    ]);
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
