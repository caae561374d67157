import { dirname } from "node:path";
import { quote } from "../../base/wording.ts";
import type { CheckedJob } from "../../compiler/checker/job.ts";
import { alterTable } from "../../connectors/bigquery/ddl.ts";
import { bigQueryTables, pathOf } from "../../connectors/bigquery/declared-tables.ts";
import { mayCoincide, placeOf } from "../../connectors/places.ts";
import { sinkType } from "../../connectors/registry.ts";
import { parseDuration } from "../../kernel/units.ts";
import { type Expr, isConnective } from "../../plan/expressions/expr.ts";
import { isFixed } from "../../plan/placeholders.ts";
import type { CheckedPlan, CheckedTable, SinkPlan } from "../../plan/plan.ts";
import { onlyTable } from "../../plan/queries.ts";
import type { SchemaChange } from "../../plan/schema-changes.ts";
import { listOf, type Site } from "../../spec/site.ts";
import { spell, spellOption } from "../spell.ts";
import { compareHashing, reportBreak, reportSchemaBreaks } from "./breaks.ts";
import { type History, predecessors, tableKeys } from "./history.ts";

/** Reports what the jobs' changes would do to live tables, and returns the DDL that the safe ones need. */
export function checkAgainst(history: History, jobs: readonly CheckedJob[]): string[] {
  const pairs = predecessors(history, jobs);
  const writers = new Map(history.jobs.flatMap((old) => tableKeys(old).map((key) => [key, old] as const)));
  const statements = jobs.flatMap((job) => {
    const old = pairs.get(job);
    if (old) {
      compareMeaning(old, job);
      compareCursor(old, job);
      compareConditions(old, job);
      compareHashing(old, job);
    } else if (history.broken.has(job.plan.file)) {
      job.site.report("not-compared", `this spec does not compile at ${history.ref}, so its changes were not checked`);
    }
    // A table that another job used to write is just as live.
    const own = old ? tableKeys(old) : [];
    const others = tableKeys(job).flatMap((key) => (own.includes(key) ? [] : (writers.get(key) ?? [])));
    return [...new Set([...(old ? [old] : []), ...others])].flatMap((earlier) => compareTables(earlier, job));
  });
  return [...new Set(statements)];
}

function compareMeaning({ plan: old }: CheckedJob, { plan, site }: CheckedJob): void {
  const afresh = "so it starts without its progress, and may deliver its input again";
  if (old.name !== plan.name) {
    const help = `to keep its progress, write "name: ${old.name}"`;
    site
      .at("name")
      .report("job-renamed", `the job ${quote(old.name)} is now named ${quote(plan.name)}, ${afresh}`, help);
  } else if (dirname(old.file) !== dirname(plan.file)) {
    site.report(
      "job-renamed",
      `the job ${quote(plan.name)} is in another folder, ${afresh}`,
      "move its state from .rowcast too, or run it with --state",
    );
  }
  const [oldZone, zone] = [old, plan].map(({ timezone }) => spellOption(timezone));
  if (oldZone !== zone) {
    const message = `the time zone changes from ${oldZone} to ${zone}, so the same record may get another time or destination`;
    site.at("timezone").report("timezone-changed", message);
  }
  const [before, after] = [old, plan].map((version) => version.sinks.map((sink) => placeOf(version, sink).label));
  const left = old.sinks.filter((_, index) => !after.includes(before[index]));
  plan.sinks.forEach((sink, index) => {
    const former = before.includes(after[index]) ? undefined : (left.find(({ name }) => name === sink.name) ?? left[0]);
    if (!former) return;
    const here = ["table", "path", "prefix", "key"].map((key) => site.at("sinks", index, key)).find(({ node }) => node);
    const message = `rows went to ${before[old.sinks.indexOf(former)]}, and now go to ${after[index]}`;
    (here ?? site.at("sinks", index)).report(
      "destination-changed",
      message,
      "the rows written so far stay where they are",
    );
  });
}

function compareCursor(old: CheckedJob, job: CheckedJob): void {
  const [before, after] = [old, job].map(({ plan }) => plan.source?.options);
  if (before?.type !== "sql" || after?.type !== "sql") return;
  for (const option of ["cursor", "key"] as const) {
    const [was, is] = [before, after].map((options) => listOf(options[option]).join(", ") || "the default");
    if (was === is) continue;
    const message = `the ${option} changes from ${was} to ${is}, so the job's saved position may not fit`;
    const help = 'the job then stops until "rowcast reset", which reads every row again';
    job.site.at("source", option).report("cursor-changed", message, help);
  }
}

/** Each place that can have a `where`, by its owner. */
function conditionsOf(plan: CheckedPlan): Map<string, [path: (string | number)[], where?: Expr]> {
  const { where, aggregate } = onlyTable(plan);
  const conditions: ReturnType<typeof conditionsOf> = new Map([["the job", [[], where]]]);
  plan.sinks.forEach(({ name, where }, index) => conditions.set(`the sink ${quote(name)}`, [["sinks", index], where]));
  for (const { name, where } of aggregate?.measures ?? [])
    conditions.set(`the measure ${quote(name)}`, [["aggregate", "measures", name], where]);
  return conditions;
}

/** The same for conditions that differ only in their order. */
function canonical(condition: Expr): string {
  if (isConnective(condition)) return `${condition.kind}(${condition.args.map(canonical).sort()})`;
  if (condition.kind !== "call" || condition.name !== "oneOf") return spell(condition);
  const [column, ...values] = condition.args.map(spell);
  return `${column} in ${JSON.stringify(values.sort())}`;
}

function compareConditions(old: CheckedJob, job: CheckedJob): void {
  const earlier = conditionsOf(old.plan);
  for (const [owner, [path, where]] of conditionsOf(job.plan)) {
    const former = earlier.get(owner)?.[1];
    if (!earlier.has(owner) || (former && canonical(former)) === (where && canonical(where))) continue;
    const [was, is] = [former, where].map((condition) =>
      condition ? `the rows where ${spell(condition)}` : "every row",
    );
    const help = "a job that appends does not go back over the records that it has read";
    job.site.at(...path, "where").report("where-changed", `${owner} took ${was}, and now takes ${is}`, help);
  }
}

function compareTables(old: CheckedJob, job: CheckedJob): string[] {
  const [before, after] = [old, job].map(({ plan }) =>
    plan.sinks
      .map((sink, index) => ({ sink, index, target: placeOf(plan, sink) }))
      .filter(({ target }) => target.isTable),
  );
  const live = after.flatMap(({ sink, index, target }) => {
    const former =
      before.find((it) => it.target.label === target.label) ?? before.find((it) => mayCoincide(it.target, target));
    if (former) compareLayout(former.sink, sink, job.site.at("sinks", index), old, job);
    return former ? [sink] : [];
  });
  // Rows that all go to new tables break nothing. A job with no table sink may feed one through `schema` or a file.
  if (after.length > 0 && before.length > 0 && live.length === 0) return [];
  const table = onlyTable(job.plan);
  if (table.schema.length === 0) return [];
  return migration(job.plan, table, live, reportSchemaBreaks(old, job));
}

function compareLayout(former: SinkPlan, sink: SinkPlan, site: Site, old: CheckedJob, job: CheckedJob): void {
  const [before, after] = [placeOf(old.plan, former).partitioning, placeOf(job.plan, sink).partitioning];
  if (before !== after) {
    const message = `the partitioning changes from ${before} to ${after}, which a live table cannot do`;
    reportBreak(old, job, "partition", {
      code: "partition-changed",
      site: site.at("partition"),
      message,
      help: "write to a new table",
    });
  }
  if (former.options.type !== "bigquery" || sink.options.type !== "bigquery") return;
  const versions = [former.options, sink.options];
  const [was, is] = versions.map(({ cluster }) => listOf(cluster).join(", ").toLowerCase() || "none");
  if (was !== is)
    site
      .at("cluster")
      .report("cluster-changed", `the clustering changes from ${was} to ${is}, which applies only to new rows`);
  const [kept, keeps] = versions.map(({ partition }) =>
    isFixed(partition?.expire) ? parseDuration(partition.expire) : Infinity,
  );
  if (keeps < kept) {
    const message = `BigQuery will delete the partitions that are older than ${sink.options.partition?.expire}`;
    site.at("partition", "expire").report("expiry-shortened", message);
  }
}

/** The statements that make these safe changes to the tables of the `live` sinks. */
export function migration(
  plan: CheckedPlan,
  table: CheckedTable,
  live: readonly SinkPlan[],
  changes: readonly SchemaChange[],
): string[] {
  const own = live.flatMap(({ options }) => sinkType(options).migration?.(options, plan, changes) ?? []);
  const allHaveOwn = live.length > 0 && live.every(({ options }) => sinkType(options).migration);
  const tables = allHaveOwn ? [] : bigQueryTables({ ...plan, sinks: live }, table);
  return [...tables.flatMap((one) => alterTable(pathOf(one), changes).map(({ text }) => text)), ...own];
}
