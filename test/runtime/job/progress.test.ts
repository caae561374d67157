import { appendFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { compileText } from "../../../src/compiler/compile.ts";
import { runJobs } from "../../../src/runtime/run.ts";
import { fileSink, jobFolder, range, records, summaryOf } from "../../support/job.ts";

/** A bucket that has one more row each time it is read. */
vi.mock("../../../src/runtime/sources/s3/index.ts", () => ({
  async *read({ position }) {
    const next = position.get("next") ?? 0;
    yield { chunk: { bytes: Buffer.from(records(next, next + 1)), context: {} }, position: { next: next + 1 } };
  },
}));

async function afterThreeRows() {
  const job = jobFolder({}, { "in.jsonl": records(0, 3) });
  await job.run();
  return { ...job, add: (from: number, to: number) => appendFileSync(job.path("in.jsonl"), records(from, to)) };
}

test("a new target is refused until told where to start, and then catches up alone", async () => {
  const job = await afterThreeRows();
  job.add(3, 5);
  job.edit({ sinks: [fileSink("new.jsonl"), fileSink("out.jsonl")] });
  expect(await job.run()).toMatchObject({ status: 1, stderr: expect.stringMatching(/--from beginning.*--from now/) });
  expect(job.ids()).toEqual([0, 1, 2]);
  await job.run("--from", "beginning");
  job.add(5, 6);
  // Once level, the two are served by one reading again.
  expect(summaryOf(await job.run("--from", "beginning"))).toMatchObject({ read: 1 });
  expect([job.ids(), job.ids("new.jsonl")]).toEqual([range(0, 6), range(0, 6)]);
});

test("a target that was away goes on from its own place", async () => {
  const job = await afterThreeRows();
  job.edit({ sinks: [fileSink("production.jsonl")] });
  await job.run("--from", "now");
  job.add(3, 5);
  await job.run();
  job.edit({ sinks: [fileSink("production.jsonl"), fileSink("out.jsonl", { name: "staging" })] });
  job.add(5, 6);
  expect((await job.run()).status).toBe(0);
  expect([job.ids(), job.ids("production.jsonl")]).toEqual([range(0, 6), range(3, 6)]);
});

test("progress in one source is not applied to another unasked", async () => {
  const job = jobFolder();
  const run = async (bucket: string, from?) => {
    job.edit({ source: { type: "s3", bucket } });
    return (await runJobs(compileText(job.text("job.yaml"), job.path("job.yaml")).plans, { from, log() {} })).status;
  };
  expect([
    await run("first"),
    await run("moved"),
    await run("moved", "saved"),
    await run("other", "beginning"),
  ]).toEqual([0, 1, 0, 0]);
  expect(job.ids()).toEqual([0, 1, 0]);
});

test("--from now on a first run passes over what is there", async () => {
  const job = jobFolder({}, { "in.jsonl": records(0, 3) });
  await job.run("--from", "now");
  appendFileSync(job.path("in.jsonl"), records(3, 4));
  await job.run("--from", "now");
  expect(job.ids()).toEqual([3]);
});
