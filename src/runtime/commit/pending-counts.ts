import { addToTotals } from "../job/health.ts";
import type { Job } from "../job/job.ts";
import type { KnownTable } from "../job/table.ts";
import type { Step } from "../pipeline/step.ts";
import type { Counts } from "../state/counts.ts";
import { addCounts, noCounts } from "../state/counts.ts";
import type { Staged } from "../state/staged.ts";
import type { Change, Store } from "../state/store.ts";
import { totals } from "../state/tables.ts";

/** The counts of the job, and of each table, that are not committed yet. */
export class PendingCounts {
  private ofJob = noCounts();
  private reread = noCounts();
  private readonly ofTables: Map<KnownTable, Counts>;

  constructor(
    private readonly job: Job,
    private readonly store: Store,
    tables: readonly KnownTable[],
  ) {
    this.ofTables = new Map(tables.map((table) => [table, noCounts()]));
  }

  get isEmpty(): boolean {
    return this.ofJob.read + this.ofJob.refused + this.reread.read === 0;
  }

  of(table: KnownTable): Counts {
    return this.ofTables.get(table) as Counts;
  }

  /** Records that are read again, for some of the tables, are not the job's a second time. */
  add({ counts, tables }: Step, isReread: boolean): void {
    addCounts(isReread ? this.reread : this.ofJob, counts);
    if (isReread) addCounts(this.ofJob, { guarded: counts.guarded });
    for (const [{ index }, own] of this.ofTables) addCounts(own, tables.get(index) ?? {});
  }

  addRefused(table: KnownTable): void {
    this.ofJob.refused++;
    this.of(table).refused++;
  }

  /** What was added since the last call. The counts of a table that replaces wait for its result. */
  stage(withResults: boolean): Staged {
    const { job, store, ofJob, reread } = this;
    const due = [...this.ofTables].filter(([{ replaces }]) => withResults || !replaces);
    this.ofJob = noCounts();
    this.reread = noCounts();
    for (const [table] of due) this.ofTables.set(table, noCounts());
    // A backfill with --input makes a whole result too, but the live job's counts are not its to drop.
    const accounts = [
      { key: "job", counts: ofJob, replaces: job.tables.every(({ write }) => write.kind === "replace") },
      ...due.flatMap(([{ id, shownAs, write }, counts]) =>
        shownAs === undefined ? [] : { key: id, counts, replaces: write.kind === "replace" },
      ),
    ];
    return {
      changes: () =>
        accounts.flatMap(({ key, counts, replaces }): Change[] => {
          if (replaces) return [totals.set(key, counts)];
          return counts.read + counts.refused > 0 ? [addToTotals(store, key, counts)] : [];
        }),
      committed() {
        addCounts(job.report.counts, ofJob);
        addCounts(job.report.reread, reread);
        for (const [{ name }, counts] of due) addCounts(job.report.tables.get(name) ?? noCounts(), counts);
      },
    };
  }
}
