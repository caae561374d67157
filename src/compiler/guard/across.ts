import { relative, dirname } from "node:path";
import type { Job } from "../compile.ts";
import type { SinkPlan } from "../plan.ts";
import { quote } from "../quote.ts";
import { schemaChanges } from "../schema-changes.ts";
import { partitioningOf, targetOf } from "./targets.ts";

/** Finds what is wrong only when jobs are seen side by side. */
export function checkAcross(jobs: readonly Job[]): void {
  const named = new Map<string, Job>();
  const tables = new Map<string, { job: Job; sink: SinkPlan }>();
  for (const job of jobs) {
    const { plan, site } = job;
    // Some file systems ignore case, and a job's name is a folder's.
    const namesake = named.get(plan.name.toLowerCase());
    if (!namesake) named.set(plan.name.toLowerCase(), job);
    else
      site
        .at("name")
        .report(
          "duplicate-job",
          `the job at ${placeOf(namesake, job)} is also named ${quote(plan.name)}`,
          'give one of them another "name"',
        );

    const written = new Set<string>();
    plan.sinks.forEach((sink, index) => {
      const { label, address, isTable } = targetOf(plan, sink);
      const key = JSON.stringify(address);
      const here = site.at("sinks", index, "type");
      const rows = JSON.stringify([
        key,
        sink.destination.filter(({ kind }) => kind !== "text"),
        sink.where,
        sink.encoding,
        "endpoint" in sink.options && sink.options.endpoint,
      ]);
      if (written.has(rows)) here.report("duplicate-sink", `an earlier sink writes the same rows to ${label}`);
      written.add(rows);

      const first = isTable ? tables.get(key) : undefined;
      if (isTable && !first) tables.set(key, { job, sink });
      const difference = first && differenceBetween(first.job, first.sink, job, sink);
      if (!first || !difference) return;
      const message = `the job at ${placeOf(first.job, job)} also writes to ${label}, and compared with it, ${difference}`;
      here.report("schema-conflict", message, 'share the columns through "extends", or use another table');
    });
  }
}

function differenceBetween(first: Job, firstSink: SinkPlan, second: Job, secondSink: SinkPlan): string | undefined {
  const change = schemaChanges(first.plan.schema, second.plan.schema).find(({ kind }) => kind !== "describe");
  if (change) return change.kind === "remove" ? `${quote(change.path.join("."))} is missing` : change.message;
  const [before, after] = [firstSink, secondSink].map(partitioningOf);
  return before === after ? undefined : `the partitioning is ${after} in place of ${before}`;
}

function placeOf({ site }: Job, seenFrom: Job): string {
  const { file, start } = site.place;
  return `${relative(dirname(seenFrom.plan.file), file.path)}:${file.lineAt(start).number}`;
}
