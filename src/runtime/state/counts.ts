import type { Plan } from "../../plan/plan.ts";

/** `read` is `kept + filtered + rejected`. */
export interface Counts {
  read: number;
  kept: number;
  filtered: number;
  rejected: number;
  /** Rows that were rejected later: by a service, or as an aggregate's result that no destination can take. */
  refused: number;
  /** Cells that got a `'` in front, so that a spreadsheet takes them for text. Each sink's copy counts. */
  guarded?: number;
}

export function noCounts(): Counts {
  return { read: 0, kept: 0, filtered: 0, rejected: 0, refused: 0, guarded: 0 };
}

export function addCounts(sum: Counts, more: Partial<Counts>): Counts {
  for (const key of Object.keys(noCounts()) as (keyof Counts)[]) sum[key] = (sum[key] ?? 0) + (more[key] ?? 0);
  return sum;
}

export function describeCounts({ read, kept, filtered, rejected }: Counts): string {
  return `read ${read}, kept ${kept}, filtered ${filtered}, rejected ${rejected}`;
}

export function exceedsMaxRejects({ maxRejects }: Pick<Plan, "maxRejects">, rejects: number, read: number): boolean {
  return maxRejects.kind === "count" ? rejects > maxRejects.limit : rejects * 100 > maxRejects.limit * read;
}
