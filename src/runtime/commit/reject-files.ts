import type { Job } from "../job/job.ts";
import type { JobTable } from "../job/table.ts";
import { RejectWriter } from "../state/reject-writer.ts";
import type { Staged } from "../state/staged.ts";
import type { Store } from "../state/store.ts";

/** A session's writers of rejects, one for each kind. */
export class RejectFiles {
  readonly records: RejectWriter;
  readonly reread: RejectWriter;
  readonly parked: RejectWriter;
  /** The sinks write these, and only their expiry is part of a commit. */
  private readonly refused: RejectWriter;
  private readonly whole: RejectWriter | undefined;

  constructor({ plan, tables, source }: Job, store: Store) {
    // A backfill with --input makes a whole result too, but the live job's rejects are not its to drop.
    const replacing = tables.filter(({ write }) => write.kind === "replace");
    const ownsAll = replacing.some(({ shownAs }) => shownAs === undefined);
    const mode = ownsAll ? "replace" : source ? "append" : "replay";
    this.records = new RejectWriter(store, "records", plan.rejects, mode);
    this.reread = new RejectWriter(store, "reread", plan.rejects, mode);
    this.parked = new RejectWriter(store, "parked", plan.rejects, mode);
    this.refused = new RejectWriter(store, "refused", plan.rejects, mode);
    if (replacing.length > 0) this.whole = new RejectWriter(store, "whole", plan.rejects, "replace");
  }

  /** What counts against the spool's limit. */
  get weight(): number {
    return this.writers(true).reduce((sum, { weight }) => sum + weight, 0);
  }

  /** Where a table's records go, or the rows that a service has refused. */
  writerFor({ write }: JobTable, kind: "records" | "reread" | "refused"): RejectWriter {
    return (write.kind === "replace" && this.whole) || this[kind];
  }

  stage(withResults: boolean): Staged[] {
    return this.writers(withResults).map((writer) => writer.stage());
  }

  private writers(withResults: boolean): RejectWriter[] {
    const { records, reread, parked, refused, whole } = this;
    return [records, reread, parked, refused, ...(withResults && whole ? [whole] : [])];
  }
}
