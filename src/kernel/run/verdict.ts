/** Why the record in hand is rejected, if it is. The first cause counts. */
import { takeRaised } from "../functions/slots.ts";
import { raised } from "../functions/values.ts";
import { NULL, slots, SPARE_SLOT } from "../memory/slots.ts";
import { fail, failure } from "./columns.ts";

export interface Verdict {
  rejected: boolean;
  /** No `where` can spare it, since none is a judge of text in another encoding. */
  isFinal: boolean;
  column: string | null;
  reason: string;
  failed: Set<string>;
}

const NONE: Verdict = { rejected: false, isFinal: false, column: null, reason: "", failed: new Set() };

export const verdict: Verdict = { ...NONE, failed: new Set() };

export function clearVerdict(): void {
  verdict.rejected = verdict.isFinal = false;
  verdict.failed.clear();
}

export function savedVerdict(): Verdict {
  return verdict.rejected === true ? { ...verdict, failed: new Set(verdict.failed) } : NONE;
}

export function restoreVerdict(saved: Verdict): void {
  if (saved !== NONE) Object.assign(verdict, saved, { failed: new Set(saved.failed) });
  else if (verdict.rejected === true) clearVerdict();
}

export function rejectRecord(column: string | null, reason: string): void {
  if (verdict.rejected) return;
  verdict.rejected = true;
  verdict.column = column;
  verdict.reason = reason;
}

/** The other columns are still converted, since they may say where a raw sink puts the rejected record. */
export function rejectColumn(slot: number, column: string): void {
  rejectRecord(failure.column, failure.reason);
  verdict.failed.add(column);
  slots[slot] = NULL;
}

export function anyFailed(columns: readonly string[]): boolean {
  return verdict.rejected === true && columns.some((column) => verdict.failed.has(column));
}

function raisedReason(quotesValue: boolean): string {
  takeRaised(SPARE_SLOT);
  fail(SPARE_SLOT, "", quotesValue);
  return failure.reason;
}

/** Whether a condition, written as `text`, is true. If it raised an error, the record is rejected. */
export function holds(value: boolean | null, text: string, quotesValue: boolean, ifRaised: boolean): boolean {
  if (raised.reason === null) return value === true;
  rejectRecord(null, `in the condition ${text}: ${raisedReason(quotesValue)}`);
  return ifRaised;
}

export function enforce(rule: string, value: boolean | null, quotesValue: boolean): void {
  if (raised.reason !== null) rejectRecord(rule, `in the check ${JSON.stringify(rule)}: ${raisedReason(quotesValue)}`);
  else if (value === false) rejectRecord(rule, `the row fails the check ${JSON.stringify(rule)}`);
}
