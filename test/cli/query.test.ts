import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { rowcast, start, until, workspace } from "../support/cli.ts";
import { openDatabase } from "../support/duckdb.ts";
import { EXACT_FIELDS, EXACT_ROWS } from "../support/exact-rows.ts";

function job(spec, input) {
  const sinks = [{ type: "duckdb", database: "w.duckdb", table: "t", flush_interval: "50ms" }];
  const source = { type: "file", path: "in.jsonl", ...spec.source };
  const cwd = workspace({
    "job.yaml": JSON.stringify({ fields: { n: "integer" }, sinks, ...spec, source }),
    "in.jsonl": input,
  });
  const env = { TZ: "America/New_York" };
  return {
    cwd,
    run: (...args) => rowcast(["run", "job.yaml", ...args], { cwd, env }),
    query: (...args) => rowcast(["query", "job.yaml", ...args], { cwd, env }),
  };
}

test("every type comes back exactly as it went in", async () => {
  const { run, query } = job({ fields: EXACT_FIELDS }, EXACT_ROWS);
  expect(await run()).toMatchObject({ status: 0 });
  expect(await query("FROM t")).toMatchObject({ status: 0, stdout: EXACT_ROWS, stderr: "" });
});

test("computed values are exact too, as JSON and as a table", async () => {
  const { run, query } = job({}, '{"n":9223372036854775807}\n{"n":2}\n');
  await run();
  const sql = "SELECT sum(n) AS n, 1.50 AS n, MAP {1: 'a'} AS m, (1, NULL) AS pair, INTERVAL 1 DAY AS i FROM t";
  const [json, table] = await Promise.all([query(sql), query("SELECT n, NULL AS s FROM t", "--format", "table")]);
  expect(json.stdout).toBe('{"n":9223372036854775809,"n:1":"1.5","m":{"1":"a"},"pair":[1,null],"i":"1 day"}\n');
  expect(table.stdout).toMatch(/^ +n {2}s\n─+ +─+\n9223372036854775807 {2}null\n +2 {2}null\n$/);
});

test("a query changes nothing, and a mistake in it is one message", async () => {
  const { run, query } = job({}, '{"n":1}\n');
  expect(await query("FROM t")).toMatchObject({
    status: 4,
    stderr: expect.stringContaining("`rowcast run job.yaml` makes it"),
  });
  await run();
  const [write, typo] = await Promise.all([query("DELETE FROM t"), query("SELECT m FROM t")]);
  expect(write).toMatchObject({ status: 1, stderr: expect.stringContaining("read-only") });
  expect(typo).toMatchObject({ status: 1, stderr: expect.stringContaining('"m"') });
  expect(typo.stderr).not.toContain("    at ");
});

test("a trial's tables are asked with no variables set", async () => {
  const sink = {
    type: "maxcompute",
    endpoint: "$<env.E>",
    access_id: "$<env.I>",
    access_key: "$<env.K>",
    project: "p",
  };
  const { run, query } = job(
    { sinks: [{ ...sink, table: "log", partition: { part: "p$<n>" } }] },
    '{"n":1}\n{"n":2}\n',
  );
  expect(await run("--local")).toMatchObject({ status: 0 });
  expect((await query("FROM log ORDER BY n")).stdout).toBe('{"n":1,"part":"p1"}\n{"n":2,"part":"p2"}\n');
});

test("jobs that share a database need no --job", async () => {
  const spec = (name) =>
    JSON.stringify({
      name,
      source: { type: "file", path: "in" },
      fields: { n: "integer" },
      sinks: [{ type: "duckdb", database: "w.duckdb" }],
    });
  const cwd = workspace({ "jobs.yaml": `${spec("a")}\n---\n${spec("b")}`, in: '{"n":1}\n' });
  await rowcast(["run", "jobs.yaml"], { cwd });
  expect((await rowcast(["query", "jobs.yaml", "SELECT a.n + b.n AS n FROM a, b"], { cwd })).stdout).toBe('{"n":2}\n');
});

test("the trials of one state folder can be joined, and a job's own table goes before its namesakes", async () => {
  const spec = (name, ...tables) =>
    JSON.stringify({
      name,
      source: { type: "file", path: "in" },
      fields: { n: "integer", job: { type: "string", value: name } },
      sinks: tables.map((table) => ({ type: "duckdb", database: "w.duckdb", table })),
    });
  const cwd = workspace({
    "a.yaml": spec("a", "a", "all3"),
    "others.yaml": `${spec("b-1", "b", "all3", "two")}\n---\n${spec("main", "all3", "two")}`,
    in: '{"n":1}\n',
  });
  await rowcast(["run", "a.yaml", "others.yaml", "--local"], { cwd });
  const ask = (file, sql) => rowcast(["query", file, "--local", sql], { cwd });
  const joined = 'SELECT b.job AS x, all3.job AS y, t.job AS z FROM b, all3, "b-1".two t';
  expect(await ask("a.yaml", joined)).toMatchObject({ stdout: '{"x":"b-1","y":"a","z":"b-1"}\n', stderr: "" });
  expect(await ask("others.yaml", "SELECT two.job FROM a JOIN two USING (n)")).toMatchObject({
    stdout: '{"job":"b-1"}\n',
    stderr: expect.stringContaining('This is that of b-1; "main_2".two names another'),
  });
});

test("a job that follows and its readers wait for each other", async () => {
  const { cwd, query } = job({ source: { follow: true } }, '{"n":1}\n');
  const running = start(["run", "job.yaml"], { cwd });
  const count = async () => (await query("SELECT count(*) AS n FROM t")).stdout;
  await until(async () => (await count()) === '{"n":1}\n');
  const holder = await until(() => openDatabase(join(cwd, "w.duckdb")).catch(() => undefined));
  const waiting = count();
  appendFileSync(join(cwd, "in.jsonl"), '{"n":2}\n');
  await until(() => running.output.stderr.includes("is open in another program"));
  holder.close();
  expect(await waiting).toMatch(/^{"n":[12]}\n$/);
  await until(async () => (await count()) === '{"n":2}\n');
});
