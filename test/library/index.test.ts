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
