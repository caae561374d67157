import { isDeepStrictEqual } from "node:util";
import type { Counts } from "../state/counts.ts";
import { addCounts, noCounts } from "../state/counts.ts";
import type { Change, Store } from "../state/store.ts";
import type { SourceHealth } from "../state/tables.ts";
import { deliveredRows, health, incident, totals } from "../state/tables.ts";
import type { Job } from "./job.ts";

const GAPS_KEPT = 20;

/** The change, if any, that brings the stored health up to date. */
export function updateHealth(store: Store, update: SourceHealth): Change[] {
  const before = health.in(store).get("job") ?? {};
  const after = JSON.parse(JSON.stringify({ ...before, ...update })) as SourceHealth;
  return isDeepStrictEqual(before, after) ? [] : [health.set("job", after)];
}

export function recordGap(job: Job, store: Store, message: string): void {
  const { gaps = [], gapCount = 0 } = health.in(store).get("job") ?? {};
  job.report.gaps++;
  job.log("warn", `gap: ${message}`, { event: "gap" });
  store.mention(
    updateHealth(store, { gaps: [...gaps, incident(job.mask(message))].slice(-GAPS_KEPT), gapCount: gapCount + 1 }),
  );
}

/** Says why the job is not reading, or with null that it is again. */
export function recordTrouble(job: Job, store: Store, message: string | null): void {
  const trouble = message === null ? undefined : job.mask(message);
  if (trouble === job.report.trouble) return;
  job.report.trouble = trouble;
  job.log(trouble ? "warn" : "info", trouble ?? "reading again");
  store.mention(updateHealth(store, { trouble: trouble === undefined ? undefined : incident(trouble) }));
}

/** `key` is "job", or a table's id. */
export function addToTotals(store: Store, key: string, counts: Partial<Counts>): Change {
  return totals.set(key, addCounts({ ...(totals.in(store).get(key) ?? noCounts()) }, counts));
}

export function addToDelivered(store: Store, target: string, rows: number): Change {
  return deliveredRows.set(target, (deliveredRows.in(store).get(target) ?? 0) + rows);
}
