import type { Setting } from "../../kernel/settings/settings.ts";
import type { Plan, Table } from "../../plan/plan.ts";
import { hashesInput, sinksOf } from "../../plan/queries.ts";

/** The job as if it had only this table. What another table hashes is still never quoted or kept. */
export function forTable<Late extends Setting>(plan: Plan<Late>, table: Table<Late>): Plan<Late> {
  const alone = { ...plan, tables: [table], sinks: sinksOf(plan, table) };
  return hashesInput(plan) && !hashesInput(alone) ? { ...alone, rejects: { ...plan.rejects, raw: false } } : alone;
}
