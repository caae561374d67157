import { linkSync, mkdirSync, symlinkSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { fileSink, jobFolder, records } from "../../support/job.ts";

/** `links` maps each link to its target. */
function linkedJob(input: string, output: string, links: Record<string, string>) {
  const spec = { source: { type: "file", path: input }, sinks: [fileSink(output, { format: "ndjson" })] };
  const job = jobFolder(spec, { "in/a.jsonl": records(0, 2) });
  for (const [link, target] of Object.entries(links)) {
    mkdirSync(dirname(job.path(link)), { recursive: true });
    symlinkSync(target, job.path(link));
  }
  return job;
}

const REFUSAL = { status: 1, stderr: expect.stringContaining("through a link, so the job would read its own rows") };

test.each([
  ["the output is a link to the input", "in/a.jsonl", "out.jsonl", { "out.jsonl": "in/a.jsonl" }],
  ["the output is a link to a file that is yet to come", "in/*.jsonl", "out", { out: "in/b.jsonl" }],
  ["the output's folder is a link", "in/**/*.jsonl", "out/new/$<id>.jsonl", { out: "in" }],
  ["the input is a link to the output", "now.jsonl", "in/a.jsonl", { "now.jsonl": "in/a.jsonl" }],
  ["the input's folder is a link", "logs/*.jsonl", "in/b.jsonl", { logs: "in" }],
  ["the glob matches a link to the output", "in/*.jsonl", "out/b", { "in/b.jsonl": "../out/b" }],
  ["the glob passes through a link", "in/**/*.jsonl", "out/b.jsonl", { "in/old/more": "../../out" }],
  ["the output looks like a rotated copy of a link's target", "now", "in/a.jsonl.1", { now: "in/a.jsonl" }],
])("a job is refused where %s", async (_what, input, output, links) => {
  const job = linkedJob(input, output, links);
  expect(await job.run()).toMatchObject(REFUSAL);
  expect(job.ids("in/a.jsonl")).toEqual([0, 1]);
});

test("a job does not write to a hard link of its input", async () => {
  const job = linkedJob("in/*.jsonl", "out.jsonl", {});
  linkSync(job.path("in/a.jsonl"), job.path("out.jsonl"));
  expect(await job.run()).toMatchObject(REFUSAL);
});

test("links that do not lead the source to the output are no obstacle, circles included", async () => {
  const links = { "in/rows.txt": "../out.jsonl", "in/here": ".", "in/loop": "loop" };
  const job = linkedJob("in/**/*.jsonl", "out.jsonl", links);
  expect((await job.run()).status).toBe(0);
  expect(job.ids()).toEqual([0, 1]);
});
