/** Matches the spec's tables with those that the state knows. */
import { isDeepStrictEqual } from "node:util";
import type { Job } from "../job/job.ts";
import type { JobTable, KnownTable } from "../job/table.ts";
import { noCounts } from "../state/counts.ts";
import type { Change, State } from "../state/store.ts";
import { storedTables, tableIdOf } from "../state/table-names.ts";
import { FIRST_TABLE, tableRecords, targets, totals } from "../state/tables.ts";

/**
 * A table is the one whose targets it has, whatever that was called, or else the one of its name.
 * `formerIds` gives the tables that a table's targets have belonged to.
 */
export function identifyTables(job: Job, state: State, formerIds: (table: JobTable) => string[]): KnownTable[] {
  const unclaimed = storedTables(state, job.plan);
  let lastId = Math.max(0, ...Array.from(unclaimed.keys(), Number));
  const ids = new Map<JobTable, string>();
  const rules: ((table: JobTable, id: string, name: string) => boolean)[] = [
    (table, id, name) => name === table.name && formerIds(table).includes(id),
    (table, id) => formerIds(table).includes(id),
    (table, _id, name) => name === table.name,
  ];
  for (const fits of rules) {
    for (const table of job.tables.filter((each) => !ids.has(each))) {
      const [id] = [...unclaimed].find(([id, name]) => fits(table, id, name)) ?? [];
      if (id !== undefined && unclaimed.delete(id)) ids.set(table, id);
    }
  }
  return job.tables.map((table) => ({ ...table, id: ids.get(table) ?? String(++lastId) }));
}

/** Notes the tables' names, and starts the counts of those that had none of their own. */
export function recordTables(job: Job, state: State, tables: readonly KnownTable[]): Change[] {
  const records = tableRecords.in(state);
  const counts = totals.in(state).get("job");
  const changes = tables.flatMap(({ id, name, shownAs }): Change[] => {
    if (shownAs === undefined && id === FIRST_TABLE) {
      return records.has(id) ? [tableRecords.delete(id), totals.delete(id)] : [];
    }
    if (isDeepStrictEqual({ name }, records.get(id))) return [];
    const inherits = id === FIRST_TABLE && counts && !totals.in(state).has(id);
    return [tableRecords.set(id, { name }), ...(inherits ? [totals.set(id, counts)] : [])];
  });
  // The counts of a last result are no beginning for those of all runs. Those of a table that comes back are.
  const appended = [...targets.in(state).values()].filter(({ replaces }) => !replaces);
  const beginsToAppend = job.appends && appended.every(({ away }) => away);
  if (counts && beginsToAppend && tables.some(({ write }) => write.kind === "replace")) {
    const back = tables.filter(({ id, replaces }) => !replaces && appended.some((target) => tableIdOf(target) === id));
    const before = back.length > 0 ? totals.in(state).get(leadingTable(state, back).id) : undefined;
    changes.push(totals.set("job", before ?? noCounts()));
  }
  return changes;
}

/** The oldest table that has read the most. Its records are the job's, and those that only others get are being read again. */
export function leadingTable(state: State, tables: readonly KnownTable[]): KnownTable {
  const rank = ({ id, replaces }: KnownTable): number => (replaces ? -1 : (totals.in(state).get(id)?.read ?? 0));
  return tables.toSorted((a, b) => rank(b) - rank(a) || Number(a.id) - Number(b.id))[0];
}
