import { spellInteger } from "../functions/canonical.ts";
import { collision, locate } from "../json/locate.ts";
import { skipSpace } from "../json/scan.ts";
import { bytes } from "../memory/heap.ts";
import { ABSENT, BARE, fill, NULL, slots, START } from "../memory/slots.ts";
import { fail, failure } from "./columns.ts";
import { toArray } from "./containers.ts";
import type { Outputs } from "./outputs.ts";
import type { ProgramTable, Steps, Unnest } from "./program.ts";
import { rejectRecord, restoreVerdict, savedVerdict, verdict } from "./verdict.ts";

/** What becomes of a record. The job's outcome is the greatest of its tables'. */
export const FILTERED = 0;
export const KEPT = 1;
export const REJECTED = 2;

const NOWHERE: number[] = [];

const isPresent = ({ slot }: { slot: number }): boolean => slots[slot] !== ABSENT;

/** Makes one table's rows of the record in hand. Where it rejects that, the cause is in `verdict`. */
export class Table {
  readonly index: number;
  /** By outcome. */
  readonly counts = new Int32Array(3);
  /** The raw outputs that took the last record that was rejected. */
  writtenTo = NOWHERE;
  /** What no element has had so far. */
  unseen: Unnest["located"];
  private readonly steps: Steps;
  private readonly unnest: Unnest | null;
  private readonly reads: ReadonlySet<string>;

  constructor(
    { index, steps, unnest, reads }: ProgramTable,
    readonly outputs: Outputs,
  ) {
    this.index = index;
    this.steps = steps;
    this.unnest = unnest;
    this.unseen = unnest?.located ?? [];
    this.reads = new Set(reads);
  }

  readsAny(labels: readonly string[]): boolean {
    return labels.some((label) => this.reads.has(label));
  }

  take(): number {
    if (this.steps() === false) return this.drop();
    if (this.unnest !== null) return this.takeElements(this.unnest);
    return verdict.rejected === true ? this.spare() : this.deliver();
  }

  /** For a record that has no values, and so can only be copied. */
  takeUnread(isCopied: boolean): number {
    if (verdict.rejected === false) return this.deliver();
    return this.reject(isCopied ? this.outputs.writeRejected() : NOWHERE);
  }

  drop(): number {
    return verdict.isFinal === true ? this.reject(NOWHERE) : FILTERED;
  }

  private deliver(): number {
    return this.outputs.writeRow() === true ? KEPT : this.reject(this.outputs.writeRejected());
  }

  private spare(): number {
    const writtenTo = this.outputs.writeRejected();
    if (verdict.isFinal || !this.outputs.canSpare(writtenTo)) return this.reject(writtenTo);
    return writtenTo.length > 0 ? KEPT : FILTERED;
  }

  private reject(writtenTo: number[]): number {
    this.writtenTo = writtenTo;
    return REJECTED;
  }

  private takeElements({ label, slot, keys, indexSlot, quotesValues, steps }: Unnest): number {
    const { outputs } = this;
    if (!toArray(slot) && !fail(slot, label, quotesValues)) rejectRecord(failure.column, failure.reason);
    else if (!verdict.failed.has(label)) {
      const ofRecord = savedVerdict();
      let rows = 0;
      outputs.hold();
      let at = slots[slot] <= NULL ? 0 : skipSpace(slots[slot + START] + 1);
      for (let index = 0; at > 0 && bytes[at] !== 93; index++) {
        at = skipSpace(locate(keys, at));
        if (bytes[at] === 44) at = skipSpace(at + 1);
        if (this.unseen.some(isPresent))
          this.unseen = this.unseen.filter(
            (one) => !this.unseen.some((other) => other.column === one.column && isPresent(other)),
          );
        if (collision.column !== null) {
          rejectRecord(collision.column, collision.reason);
          for (const column of collision.columns) verdict.failed.add(column);
        }
        if (indexSlot !== null) {
          const { start, end } = spellInteger(index);
          fill(indexSlot, BARE, start, end);
        }
        if (!steps() || (verdict.rejected && outputs.canSpare(NOWHERE))) restoreVerdict(ofRecord);
        else if (!verdict.rejected && outputs.addRow()) rows++;
        else return this.refuseElement(index, ofRecord.rejected);
      }
      outputs.release();
      return rows > 0 ? KEPT : this.drop();
    }
    return this.reject(NOWHERE);
  }

  private refuseElement(index: number, isOfRecord: boolean): number {
    this.outputs.discard();
    if (!isOfRecord) verdict.reason += ` (in element ${index} of ${this.unnest?.label})`;
    return this.reject(NOWHERE);
  }
}
