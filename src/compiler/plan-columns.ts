import type { Aggregate, Column, Condition, Plan } from "./plan.ts";

/** The columns that an aggregate's result depends on. */
export function usedColumns(plan: Plan, { explode, groupBy, measures, window }: Aggregate): Column[] {
  const afterExplode = [
    ...groupBy,
    window?.field,
    ...measures.flatMap((measure) => ("column" in measure ? measure.column : [])),
    ...measures.flatMap((measure) => testsIn(measure.where).map(({ column }) => column)),
  ].filter((name) => name !== explode?.as);
  const names = new Set([...afterExplode, explode?.field, ...testsIn(plan.where).map(({ column }) => column)]);
  return plan.columns.filter(({ name, mode }) => names.has(name) || mode === "required");
}

/** The type of what an aggregate calls `name`, which may be the exploded piece. */
export function typeIn(plan: Plan, name: string): Column["type"] {
  const explode = plan.aggregate?.explode;
  if (explode?.as === name && explode.by.kind !== "elements") return "string";
  const field = explode?.as === name ? explode.field : name;
  return (plan.columns.find((column) => column.name === field) as Column).type;
}

export function testsIn(condition: Condition | undefined): Extract<Condition, { column: string }>[] {
  if (!condition) return [];
  if ("column" in condition) return [condition];
  return condition.kind === "not" ? testsIn(condition.condition) : condition.conditions.flatMap(testsIn);
}
