import { appendFileSync, readdirSync, readFileSync, statSync } from "node:fs";
import { expect, test } from "vitest";
import { until } from "../../support/cli.ts";
import { fileSink, fileSource, jobFolder } from "../../support/job.ts";

test("a replay sends mended records only where they are missing, and retires them", async () => {
  const job = jobFolder(
    {
      source: { type: "file", path: "in.csv", format: "csv" },
      sinks: [fileSink("out.jsonl"), fileSink("raw.log", { format: "raw" })],
    },
    { "in.csv": Buffer.from("note,id\na,1\nb,2.5\nc,\xff\n", "latin1") },
  );
  await job.run();
  expect(await job.rejects()).toMatchObject([
    { source: "in.csv", line: 3, offset: 12, column: "id", raw: "b,2.5" },
    { line: 4, raw_base64: Buffer.from("c,\xff", "latin1").toString("base64") },
  ]);
  expect(statSync(job.stateFile("rejects/1.records")).mode & 0o777).toBe(0o600);
  const raw = job.text("raw.log");
  job.edit({ fields: { id: "float" } });
  for (let turn = 0; turn < 2; turn++) {
    expect((await job.command("rejects", "--replay")).status).toBe(3);
    expect(job.ids()).toEqual([1, 2.5]);
    expect(job.text("raw.log")).toBe(raw);
    expect(await job.rejects()).toMatchObject([{ source: "in.csv", line: 4 }]);
    expect(readdirSync(job.stateFile("rejects"))).toHaveLength(1);
  }
});

test("without raw records, a reject holds none of its input and outlasts a replay", async () => {
  const job = jobFolder({ rejects: { raw: false } }, { "in.jsonl": '{"id":[],"card":"4111"}\n' });
  await job.run();
  expect(readFileSync(job.stateFile("rejects/1.records"), "utf8")).not.toContain('4111\\"');
  expect((await job.command("rejects", "--replay")).stderr).toContain("raw record was not kept");
  expect(await job.rejects()).toMatchObject([{ line: 1, column: "id" }]);
});

test("rejects are removed once they are older than `keep`", async () => {
  const job = jobFolder({ rejects: { keep: "50ms" } }, { "in.jsonl": "bad\n" });
  await job.run();
  await until(async () => (await job.rejects()).length === 0);
  await job.run();
  expect(readdirSync(job.stateFile("rejects"))).toEqual([]);
});

test("a target that is away during a replay gets the mended rows once it is back", async () => {
  const both = [fileSink("out.jsonl"), fileSink("away.jsonl", { name: "away" })];
  const job = jobFolder({ sinks: both }, { "in.jsonl": '{"id":1}\n{"id":2.5}\n' });
  await job.run();
  job.edit({ fields: { id: "float" }, sinks: both.slice(0, 1) });
  await job.command("rejects", "--replay");
  expect([await job.rejects(), (await job.status()).rejects]).toEqual([[], 0]);
  job.edit({ sinks: both });
  expect((await job.run()).stderr).toContain("replayed while sink away was away");
  await job.command("rejects", "--replay");
  expect([job.ids(), job.ids("away.jsonl")]).toEqual([
    [1, 2.5],
    [1, 2.5],
  ]);
  expect(readdirSync(job.stateFile("rejects"))).toEqual([]);
});

test("a replayed record counts once in its window, whichever targets were away", async () => {
  const both = [fileSink("out.jsonl"), fileSink("away.jsonl", { name: "away" })];
  const job = jobFolder(
    {
      source: { ...fileSource, follow: true },
      fields: { id: "integer", at: "timestamp" },
      aggregate: { window: { field: "at", size: "1h" }, measures: { rows: "count" } },
      sinks: both,
    },
    { "in.jsonl": '{"id":2.5,"at":"2024-03-01T09:00:00Z"}\n' },
  );
  await job.run("--once");
  for (const sinks of [both.slice(0, 1), both]) {
    job.edit({ fields: { id: "float", at: "timestamp" }, sinks });
    await job.command("rejects", "--replay");
  }
  appendFileSync(job.path("in.jsonl"), '{"id":3,"at":"2024-03-01T12:00:00Z"}\n');
  await job.run("--once");
  expect(job.text("out.jsonl")).toBe('{"window_start":"2024-03-01T09:00:00Z","rows":1}\n');
});
