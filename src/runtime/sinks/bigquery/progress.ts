import { plural } from "../../counts.ts";
import { SinkError } from "../sink.ts";
import type { Ledger } from "../warehouse/ledger.ts";

/** An append that was recorded before it was sent, and may have landed. It holds the rows from `next` to `until`. */
export type Append = { stream: string; offset: number; rows: number; until: number };

/** A load job that was recorded before it was sent, and may exist. It holds the rows from `next` to `until`. */
export type Load = { number: number; location?: string; until: number; recordedAt: number };

/** A delivery's memo. Rows are counted by their places in the delivery. */
export type Notes = {
  /** Every row before this one is in the table, or rejected. */
  next: number;
  append?: Append;
  load?: Load;
  /** How many job ids are used up. A delivery that has begun to use load jobs keeps to them. */
  loads: number;
  /** One of the rows from `next` to this one makes load jobs fail. */
  badRowBefore?: number;
};

export type Progress = Ledger<Notes>;

/** Only the rows of one request are in doubt, so `resolve` must neither repeat those before nor skip those after. */
export function doubtAbout(progress: Progress, until: number, table: string, why: string): SinkError {
  const { next = 0 } = progress.notes;
  const settled = { append: undefined, load: undefined };
  const outcomes = { resend: progress.memo(settled), skip: progress.memo({ ...settled, next: until }) };
  return new SinkError("doubt", `${plural(until - next, "row")} may or may not be in ${table}: ${why}`, { outcomes });
}
