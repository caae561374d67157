import { addColumn, describeColumn, relaxColumn } from "../emit/ddl.ts";
import type { Sql } from "../emit/googlesql.ts";
import { addMaxComputeColumns } from "../emit/maxcompute.ts";
import { bigQueryTables, fixed, pathOf, withJobName } from "../emit/tables.ts";
import type { Plan, SinkPlan } from "../plan.ts";
import type { SchemaChange } from "../schema-changes.ts";

/** The statements that make these safe changes to the tables of the `live` sinks. */
export function migration(plan: Plan, live: readonly SinkPlan[], changes: readonly SchemaChange[]): string[] {
  const added = changes.filter(({ kind, path }) => kind === "add" && path.length === 1).map(({ field }) => field);
  const maxCompute = live.flatMap(({ options }) => {
    if (options.type !== "maxcompute" || added.length === 0) return [];
    const table = { project: fixed(withJobName(options.project, plan)), table: withJobName(options.table, plan) };
    return addMaxComputeColumns(table, added).text;
  });
  const onlyMaxCompute = live.length > 0 && live.every(({ options }) => options.type === "maxcompute");
  const tables = onlyMaxCompute ? [] : bigQueryTables({ ...plan, sinks: live });
  return [...tables.flatMap((table) => changes.map((change) => statement(pathOf(table), change).text)), ...maxCompute];
}

function statement(table: Sql, { kind, path, field }: SchemaChange): Sql {
  if (kind === "add") return addColumn(table, path, field);
  return kind === "relax" ? relaxColumn(table, path) : describeColumn(table, path, field.description);
}
