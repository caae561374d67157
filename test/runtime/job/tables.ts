import { appendFileSync } from "node:fs";
import { expect } from "vitest";
import { jsonLines } from "../../support/cli.ts";
import { fileSink, fileSource, jobFolder, records } from "../../support/job.ts";

export const minute = (count: number) => new Date(Date.UTC(2024, 0, 1, 0, count)).toISOString().replace(".000", "");
/** One record a minute. */
export const timed = (from: number, to: number) => records(from, to, (id) => ({ t: minute(id) }));
export const record = (id: number, more: object) => records(id, id + 1, () => ({ t: minute(id), ...more }));
export const counting = { measures: { n: "count" } };
export const total = { aggregate: counting };
export const windowed = (size = "10m") => ({ aggregate: { window: { field: "t", size, grace: "0s" }, ...counting } });
export const following = { ...fileSource, follow: true };
export const refusal = (words: string) => ({ status: 1, stderr: expect.stringContaining(words) });

export function jobOf(tables: object | undefined, input: string, more: object = {}) {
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
