import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { compile, loadJob, SpecError } from "../../src/index.ts";
import { workspace } from "../support/cli.ts";
import { EVERY_ROW, EVERY_TYPE, EVERY_VALUE } from "../support/every-type.ts";

async function all<T>(results: AsyncIterable<T>) {
  const list = [];
  for await (const result of results) list.push(result);
  return list;
}

test("a mistake is a diagnostic, and loadJob throws it", () => {
  expect(compile("fields: {id: integr}")).toMatchObject({
    jobs: [],
    diagnostics: [{ severity: "error", line: 1, column: 14, help: 'did you mean "integer"?' }],
  });
  const folder = workspace({
    "bad.yaml": "fields: {id: integr}",
    "two.yaml": "name: a\nfield_date: d\n---\nname: b\nfield_date: d",
  });
  expect(() => loadJob(join(folder, "bad.yaml"))).toThrow(SpecError);
  expect(() => loadJob(join(folder, "absent.yaml"))).toThrow(/absent.yaml/);
  expect(() => loadJob(join(folder, "two.yaml"))).toThrow(/a, b/);
  expect(loadJob(join(folder, "two.yaml"), { job: "b" }).name).toBe("b");
});

test("a job gives its schema, and converts one record or many", async () => {
  const [job] = compile(EVERY_TYPE).jobs;
  expect(job.schema[1]).toEqual({ name: "text", type: "STRING", mode: "NULLABLE" });
  expect(await job.emit("ddl")).toContain("`id` INT64 NOT NULL");
  expect(job.convert(EVERY_VALUE)).toEqual({ row: EVERY_ROW });
  expect(await all(job.read(Buffer.from(`{"id": "x"}\n${EVERY_VALUE}`)))).toEqual([
    { rejected: { source: "input", line: 1, column: "id", reason: '"x" is not an integer' } },
    { row: EVERY_ROW },
  ]);
  expect(await all(job.read(Buffer.from("{")))).toMatchObject([{ rejected: { line: 1 } }]);
  await expect(all(job.read({ files: [join(workspace(), "absent")] }))).rejects.toThrow(/absent/);
});

test("read gives an aggregate's result", async () => {
  const [job] = compile("field_string: k\naggregate: {group_by: [k], measures: {n: count}}").jobs;
  expect(await all(job.read(Buffer.from('{"k":"a"}\n{"k":"a"}')))).toEqual([{ row: { k: "a", n: 2n } }]);
});

test("read lets go of an endless stream when the caller stops, and passes on a stream's failure", async () => {
  const [job] = compile("field_integer: n").jobs;
  let isClosed = false;
  async function* endless() {
    try {
      for (;;) yield Buffer.from('{"n":1}\n'.repeat(1000));
    } finally {
      isClosed = true;
    }
  }
  for await (const result of job.read(endless())) if (result.row) break;
  await expect.poll(() => isClosed).toBe(true);

  async function* broken() {
    yield Buffer.from('{"n":1}\n');
    throw new Error("the line went dead");
  }
  await expect(all(job.read(broken()))).rejects.toThrow("the line went dead");
});

test("run delivers each row once, with the environment that it was given", async () => {
  const folder = workspace({
    "job.yaml":
      "source: {type: file, path: in.jsonl}\nfield_integer: n\nsinks: [{type: file, path: $<env.NAME>.jsonl}]",
    "in.jsonl": '{"n":1}\n{"n":"x"}\n',
  });
  const job = loadJob(join(folder, "job.yaml"), { env: { NAME: "out" } });
  expect(await job.run({ log() {} })).toEqual({ status: 3, read: 2, kept: 1, filtered: 0, rejected: 1 });
  expect(await job.run({ log() {} })).toMatchObject({ read: 0 });
  expect(readFileSync(join(folder, "out.jsonl"), "utf8")).toBe('{"n":1}\n');
});

const SHOP = `source: {type: file, path: in.jsonl}
lookups: {names: {file: names.csv, key: sku, fields: {name: string}}}
field_integer: id
tables:
  orders: {checks: {positive: id > 0}}
  items: {unnest: items, fields: {sku: string, name: {expr: names(sku).name}}}
  count: {aggregate: {measures: {n: count}}}
sinks: [{type: file, path: $<table.name>.jsonl}]`;
const ORDERS = ['{"id": 1, "items": [{"sku": "a"}, {"sku": "b"}]}', '{"id": -1}'];

function shop() {
  const folder = workspace({
    "shop.yaml": SHOP,
    "names.csv": "sku,name\na,Apple\n",
    "in.jsonl": `${ORDERS.join("\n")}\n`,
  });
  return loadJob(join(folder, "shop.yaml"));
}

test("each table has its own schema, and converts by itself", async () => {
  const job = shop();
  expect(job.tables.map(({ name, schema }) => [name, schema.length])).toEqual([
    ["orders", 1],
    ["items", 3],
    ["count", 1],
  ]);
  expect(() => job.schema).toThrow("pick one of orders, items, count with job.table(name)");
  expect(() => job.convert(ORDERS[0])).toThrow("several tables");
  expect(() => job.table("item")).toThrow('no table "item"');
  await expect(job.emit("json")).rejects.toThrow("several tables");
  expect((await job.emit("ddl")).match(/CREATE TABLE/g)).toHaveLength(3);
  expect(await job.table("items").emit("typescript")).toContain("interface Row");

  expect(ORDERS.map((record) => job.table("orders").convert(record))).toMatchObject([
    { row: { id: 1n } },
    { rejected: { column: "positive" } },
  ]);
  expect(ORDERS.map((record) => job.table("items").convert(record))).toEqual([
    {
      rows: [
        { id: 1n, sku: "a", name: "Apple" },
        { id: 1n, sku: "b", name: null },
      ],
    },
    { filtered: true },
  ]);
  expect(await all(job.table("count").read(Buffer.from(ORDERS.join("\n"))))).toEqual([{ row: { n: 2n } }]);
});

test("one read, or one run, serves all tables and tells them apart", async () => {
  const job = shop();
  const results = await all(job.read(Buffer.from(`${ORDERS.join("\n")}\n`)));
  expect(
    results.map(({ table, row, rejected }) => [table, row ? (row.sku ?? row.id ?? row.n) : rejected.line]),
  ).toEqual([
    ["orders", 2],
    ["orders", 1n],
    ["items", "a"],
    ["items", "b"],
    ["count", 2n],
  ]);
  expect(await job.run({ log() {} })).toMatchObject({
    read: 2,
    tables: { orders: { kept: 1, rejected: 1 }, items: { filtered: 1 } },
  });
});
