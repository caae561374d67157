import type { Parser } from "../formats/format.ts";
import { ABSENT, NULL, slots } from "../slots.ts";
import { fillWithInstant, timeRule } from "../values/time.ts";
import type { ChunkContext } from "../chunk.ts";
import { failure, setText } from "./columns.ts";
import type { Router } from "./router.ts";

/** What the code generator makes of a job. The driver runs it over chunks. */
export interface Program {
  readonly parser: Parser;
  /** Each slot that the parser fills, and its column. */
  readonly located: readonly { readonly slot: number; readonly column: string }[];
  /** Slots from the first column's up to here belong to the job. */
  readonly slotsEnd: number;
  /** The slots of the `$<source.…>` and `$<ingest_time>` that templates use. */
  readonly contextSlots: Partial<Record<ContextValue, number>>;
  readonly hasColumns: boolean;
  /** False where columns only filter and route raw records, which then need not have any of them. */
  readonly writesColumns: boolean;
  readonly usesPatterns: boolean;
  readonly nulled: Map<string, number>;
  /** Converts every column, and calls `rejectColumn` for each that fails. */
  convert(): void;
  where(): boolean;
  /** The slots that `where` reads. */
  readonly whereSlots: readonly number[];
  readonly outputs: readonly ProgramOutput[];
}

export type ContextValue = "source.path" | "source.tag" | "source.time" | "ingest_time";

export interface ProgramOutput {
  readonly where: (() => boolean) | null;
  readonly router: Router;
  /** Outputs that write the same bytes share one function. Null for raw records. */
  readonly write: ((out: number) => number) | null;
}

/** Why the record is rejected, if it is: the first cause counts. */
export const verdict = { rejected: false, column: null as string | null, reason: "", failedSlots: [] as number[] };

export function clearVerdict(): void {
  verdict.rejected = false;
  verdict.failedSlots.length = 0;
}

export function rejectRecord(column: string | null, reason: string): void {
  if (verdict.rejected) return;
  verdict.rejected = true;
  verdict.column = column;
  verdict.reason = reason;
}

/** The other columns are still converted, since they may say where a raw sink puts the rejected record. */
export function rejectColumn(slot: number): void {
  rejectRecord(failure.column, failure.reason);
  verdict.failedSlots.push(slot);
  slots[slot] = NULL;
}

const INSTANT = timeRule("timestamp", [], "UTC");

export function fillContext(wanted: Program["contextSlots"], context: ChunkContext, line: number): void {
  const { tag, times, path, ingestTime = 0 } = context;
  if (wanted["source.path"]) setText(wanted["source.path"], path);
  if (wanted["source.tag"]) setText(wanted["source.tag"], Array.isArray(tag) ? tag[line] : tag);
  if (wanted.ingest_time) fillWithInstant(wanted.ingest_time, ingestTime * 1000, INSTANT);
  if (wanted["source.time"]) {
    if (typeof times?.[line] === "number") fillWithInstant(wanted["source.time"], times[line], INSTANT);
    else slots[wanted["source.time"]] = ABSENT;
  }
}
