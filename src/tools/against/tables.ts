/** Which table of a job was which before. */
import { quote } from "../../base/wording.ts";
import type { CheckedJob } from "../../compiler/checker/job.ts";
import { placeOf } from "../../connectors/places.ts";
import type { CheckedTable } from "../../plan/plan.ts";
import { isOneTable, sinksOf } from "../../plan/queries.ts";
import { tableSite } from "../../spec/column-sites.ts";
import { pairUp } from "./history.ts";

/** One table of one version of a job. */
export interface JobTable extends CheckedJob {
  readonly table: CheckedTable;
}

export const tablesOf = (job: CheckedJob): JobTable[] => job.plan.tables.map((table) => ({ ...job, table }));

/** What a message calls a table. */
export function titleOf({ plan, table }: JobTable): string {
  return isOneTable(plan) ? "the job" : `the table ${quote(table.name)}`;
}

/** Follows the name of a part of the table in a message. */
export function ofTable(version: JobTable): string {
  return isOneTable(version.plan) ? "" : ` of ${titleOf(version)}`;
}

/** Standard output tells no table from another. */
function placesOf({ plan, table }: JobTable): string[] {
  return sinksOf(plan, table).flatMap((sink) => (sink.options.type === "stdout" ? [] : placeOf(plan, sink).label));
}

/** Surest first. */
const LIKENESSES: ((version: JobTable) => string[])[] = [
  ({ table }) => [table.name],
  placesOf,
  ({ table }) => [JSON.stringify([table.unnest, table.schema])],
];

/** What each table was before, unless it is new. Reports those that have another name, or are gone. */
export function pairTables(old: CheckedJob, job: CheckedJob): Map<CheckedTable, JobTable> {
  const [before, after] = [tablesOf(old), tablesOf(job)];
  if (isOneTable(old.plan) && isOneTable(job.plan)) return new Map([[after[0].table, before[0]]]);
  const isAlone = before.length === 1 && after.length === 1;
  const pairs = isAlone ? new Map([[after[0], before[0]]]) : pairUp(before, after, LIKENESSES);
  const heirs = new Map([...pairs].map(([heir, former]) => [former, heir.table.name]));
  const tables = job.site.at("tables").key;
  for (const former of before) {
    const heir = heirs.get(former);
    const places = placesOf(former);
    const loss = places.length > 0 ? `, so its rows no longer go to ${places.join(" or ")}` : "";
    if (isOneTable(old.plan)) {
      const fate =
        heir === undefined ? `none of them is the table that it was${loss}` : `the table that it was is ${quote(heir)}`;
      const help = `"generate" now makes a folder for each table, and "convert" needs --table where there are several`;
      tables.report("tables-added", `the job now has "tables", and ${fate}`, help);
    } else if (heir === undefined) {
      tables.report(
        "table-removed",
        `${titleOf(former)} is removed${loss}`,
        "the rows written so far stay where they are",
      );
    } else if (heir !== former.table.name) {
      const help = "$<table.name> follows the name, and so do --table and the generated files";
      tableSite(job.site, heir).key.report("table-renamed", `${titleOf(former)} is now named ${quote(heir)}`, help);
    }
  }
  return new Map([...pairs].map(([heir, former]) => [heir.table, former]));
}
