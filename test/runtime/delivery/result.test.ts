import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { writeFiles } from "../../support/cli.ts";
import { fileSink, fileSource, jobFolder, records } from "../../support/job.ts";

const snapshot = { ...fileSource, snapshot: true };

test("a snapshot replaces its files, and removes those that only the old result had", async () => {
  const job = jobFolder(
    { source: snapshot, sinks: [fileSink("out/$<id>.csv")] },
    { "in.jsonl": records(0, 2), "out/mine.csv": "" },
  );
  await job.run();
  writeFiles(job.folder, { "in.jsonl": records(1, 3) });
  await job.run();
  expect(readdirSync(job.path("out"))).toEqual(["1.csv", "2.csv", "mine.csv"]);
  expect(job.text("out/1.csv")).toBe("id\n1\n");
});

test("an old result stays in place of a doubtful one, and the run says why", async () => {
  const job = jobFolder(
    { source: snapshot, where: { id: { lt: 100 } } },
    { "in.jsonl": records(0, 2), "other.jsonl": records(7, 8) },
  );
  await job.run();
  const cases = [
    ["", [], 0, "no record was read"],
    [`${records(5, 6)}bad\n`, [], 3, "more rejects than max_rejects"],
    [records(5, 6), ["--input", "other.jsonl"], 0, "--replace was not given"],
  ] as const;
  for (const [input, args, status, reason] of cases) {
    writeFiles(job.folder, { "in.jsonl": input });
    expect(await job.run(...args)).toMatchObject({ status, stderr: expect.stringContaining(reason) });
    expect(job.ids()).toEqual([0, 1]);
  }
  expect(await job.rejects()).toEqual([]);
  await job.run("--input", "other.jsonl", "--replace");
  expect(job.ids()).toEqual([7]);
  writeFiles(job.folder, { "in.jsonl": records(100, 101) });
  await job.run();
  expect(job.text("out.jsonl")).toBe("");
});

test("a backfill of a job that follows keeps the live job's rejects", async () => {
  const aggregate = { measures: { count: "count" }, window: { field: "at", size: "1h" } };
  const row = '{"at":"2024-03-01T10:00:00Z"}\n';
  const spec = { source: { ...fileSource, follow: true }, fields: { at: "timestamp" }, aggregate };
  const job = jobFolder(spec, { "in.jsonl": `${row}bad\n`, "old.jsonl": row });
  expect((await job.run("--once")).stderr).toContain("windows from 2024-03-01T10:00:00Z on are still open");
  await job.run("--input", "old.jsonl");
  expect(await job.rejects()).toMatchObject([{ raw: "bad" }]);
});

test("with no old result to protect, a result is published despite its rejects", async () => {
  const aggregate = { measures: { total: { sum: "id" } } };
  const job = jobFolder(
    { aggregate, sinks: [fileSink("sum.csv"), { type: "stdout" }] },
    { "in.jsonl": `${records(0, 4)}bad\n` },
  );
  expect(await job.run()).toMatchObject({ status: 3, stdout: '{"total":6}\n' });
  expect(job.text("sum.csv")).toBe("total\n6\n");
});
