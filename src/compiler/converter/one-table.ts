import type { Setting } from "../../kernel/settings/settings.ts";
import { lookupsCalledIn } from "../../plan/needs.ts";
import type { Plan, Table } from "../../plan/plan.ts";
import { hashesInput, sinksOf } from "../../plan/queries.ts";

/** The job as if it had only this table. What another table hashes is still never quoted or kept. */
export function forTable<Late extends Setting>(plan: Plan<Late>, table: Table<Late>): Plan<Late> {
  const sinks = sinksOf(plan, table);
  const called = lookupsCalledIn([table, sinks]);
  const alone = { ...plan, tables: [table], sinks, lookups: plan.lookups?.filter(({ name }) => called.has(name)) };
  return hashesInput(plan) && !hashesInput(alone) ? { ...alone, rejects: { ...plan.rejects, raw: false } } : alone;
}
