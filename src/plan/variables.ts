import { isSetting, settingVariables } from "../kernel/settings/settings.ts";
import type { Expr } from "./expressions/expr.ts";
import type { CheckedPlan } from "./plan.ts";

/** The variables that any part of a plan names, in settings and expressions. */
export function variablesIn(value: unknown): string[] {
  if (typeof value !== "object" || value === null) return [];
  if (isSetting(value)) return settingVariables(value);
  const node = value as Expr;
  return node.kind === "env" ? [node.name] : [...new Set(Object.values(value).flatMap(variablesIn))];
}

/** The variables that it takes to make a job's rows, wherever the records come from and the rows go. */
export function rowVariables(plan: CheckedPlan): string[] {
  return variablesIn({ ...plan, sinks: [], tests: [] });
}
