import { expect, test } from "vitest";
import { rowcast, workspace } from "../support/cli.ts";
import { fakeBigQuery } from "../support/fakes/bigquery/index.ts";
import { fakeMaxCompute } from "../support/fakes/maxcompute/index.ts";

const specIn = (fields, ...sinks) => workspace({ "job.yaml": JSON.stringify({ fields, sinks }) });

test("plan changes nothing; apply makes the safe changes to each table of a template, and refuses the rest", async () => {
  const fake = await fakeBigQuery();
  const old = [
    { name: "id", type: "INT64", mode: "REQUIRED" },
    { name: "time", type: "TIMESTAMP", description: "Theirs" },
  ];
  const timePartitioning = { type: "DAY", field: "time" };
  const expiring = (days: number) => ({ ...timePartitioning, expirationMs: `${days * 86_400_000}` });
  fake.store.create("logs.hits_202401", { schema: { fields: old }, timePartitioning: expiring(7) });
  fake.store.create("logs.hits_20240201", { schema: { fields: old } });
  fake.store.create("logs.hits_202402", { schema: { fields: [{ name: "id", type: "STRING" }, old[1]] } });
  fake.store.create("logs.hits_202403", { schema: { fields: old }, timePartitioning });
  const cwd = specIn(
    { id: "integer", time: "timestamp", path: { type: "string", description: "The URL's path" } },
    {
      type: "bigquery",
      ...fake.account,
      dataset: "logs",
      table: "hits_$<time.strftime('%Y%m')>",
      partition: { field: "time", expire: "30d" },
    },
  );

  const plan = await rowcast(["plan"], { cwd });
  expect(plan.stdout).toMatchInlineSnapshot(`
    "job: logs.hits_202401
      safe     "id" changes from required to nullable
      safe     "path" is new
      safe     partitions expire later
    job: logs.hits_202402
      refused  "id" changes type from string to integer
      safe     "path" is new
      refused  partitioning changes from none to days of time
    job: logs.hits_202403
      safe     "id" changes from required to nullable
      safe     "path" is new
      refused  partitions expire sooner, which deletes rows
    "
  `);
  expect([plan.status, fake.faults.count("tables.patch")]).toEqual([1, 0]);

  fake.faults.plan("tables.patch", "lose-reply");
  const apply = await rowcast(["apply"], { cwd });
  expect([apply.status, apply.stdout]).toEqual([1, plan.stdout.replaceAll("safe   ", "done   ")]);
  const metadata = (suffix: string) => fake.store.get(`logs.hits_${suffix}`).metadata;
  const path = { name: "path", type: "STRING", description: "The URL's path" };
  expect(metadata("202401").schema.fields).toEqual([{ name: "id", type: "INTEGER" }, old[1], path]);
  expect(metadata("202402").schema.fields).toEqual([{ name: "id", type: "STRING" }, old[1], path]);
  expect(metadata("20240201").schema.fields).toHaveLength(2);
  expect([metadata("202401").timePartitioning, metadata("202403").timePartitioning]).toEqual([
    expiring(30),
    timePartitioning,
  ]);
});

test("a template that any table would fit is not compared, and one that none fits is no failure", async () => {
  const fake = await fakeBigQuery();
  fake.store.create("logs.payroll", { schema: { fields: [{ name: "id", type: "INT64" }] } });
  const sink = { type: "bigquery", ...fake.account, dataset: "logs" };
  const cwd = specIn({ app: "string" }, { ...sink, table: "$<app>" }, { ...sink, table: "app_$<app>" });
  const { status, stdout } = await rowcast(["apply"], { cwd });
  expect([status, fake.faults.count("tables.patch")]).toEqual([0, 0]);
  expect(stdout).toMatch(/logs\.\$<app>: not compared.*\n.*logs\.app_\$<app>: no such table yet/);
});

test("apply adds columns to a MaxCompute table, and a refusal shows no key", async () => {
  const fake = await fakeMaxCompute();
  fake.api.create("hits", "id int", "ds string");
  const sink = { type: "maxcompute", ...fake.account, table: "hits", partition: { ds: "$<ingest_time.strftime>" } };
  const cwd = specIn({ id: "integer", path: "string" }, sink);
  expect(await rowcast(["apply"], { cwd, env: fake.env })).toMatchObject({
    status: 0,
    stdout: 'job: logs.hits\n  done     "path" is new\n',
  });
  expect(fake.api.table("hits").columns.map(({ name }) => name)).toEqual(["id", "path"]);

  const { status, stderr } = await rowcast(["plan"], { cwd, env: { ODPS_ACCESS_KEY: "not-the-key" } });
  expect([status, stderr]).toEqual([
    4,
    "rowcast: job: reading table logs.hits: User signature does not match (403 SignatureNotMatch request r1)\n",
  ]);
});

test("every table of a job is compared with its own live table, and a shared one only once", async () => {
  const fake = await fakeBigQuery();
  for (const name of ["orders", "items", "both"])
    fake.store.create(`logs.${name}`, { schema: { fields: [{ name: "id", type: "INT64" }] } });
  const sink = { type: "bigquery", ...fake.account, dataset: "logs" };
  const spec = {
    field_integer: "id",
    tables: {
      orders: {},
      items: { fields: { twice: { expr: "id * 2" } } },
      a: { field_date: "day" },
      b: { field_date: "day" },
    },
    sinks: [
      { ...sink, tables: ["orders", "items"] },
      { ...sink, table: "both", tables: ["a", "b"] },
    ],
  };
  const cwd = workspace({ "job.yaml": JSON.stringify(spec) });
  expect((await rowcast(["plan"], { cwd })).stdout).toBe(
    'job: logs.orders: up to date\njob: logs.items\n  safe     "twice" is new\njob: logs.both\n  safe     "day" is new\n',
  );
  await rowcast(["apply"], { cwd });
  expect(fake.store.get("logs.items").metadata.schema.fields[1]).toEqual({ name: "twice", type: "INTEGER" });
});
