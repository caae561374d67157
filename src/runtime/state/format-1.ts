/** State format 1 had other names, and held pieces of its own syntax tree and hashes of them. Only this file knows those. */
import { fingerprint } from "../../base/hash.ts";
import type { Json } from "../../kernel/types.ts";
import { call, concat } from "../../plan/expressions/calls.ts";
import type { Expr, FunctionName, Template } from "../../plan/expressions/expr.ts";
import * as expr from "../../plan/expressions/expr.ts";
import type { Change } from "./store.ts";

/** A checkpoint was called a lane. A journal keeps such changes, among newer ones, until it is next rewritten. */
export function upgradeChange(change: Change): Change {
  const [table, key, value] = change;
  if (table.startsWith("lane/")) return [table.replace("lane/", "checkpoint/"), key, value];
  if (table !== "targets" || value === null) return change;
  const { lane, ...target } = value as { lane?: number };
  return [table, key, { checkpoint: lane, ...target }];
}

type Pattern = { source: string; flags: string };
type Literal = readonly ({ kind: "text"; text: string } | { kind: "env"; name: string })[];

type Condition =
  | { kind: "all" | "any"; conditions: Condition[] }
  | { kind: "not"; condition: Condition }
  | { kind: string; column: string; value?: Literal; values?: Literal[]; pattern?: Pattern };

type Transform = { kind: FunctionName; key?: Literal; pattern?: Pattern; text?: string };

/** What open windows were counted by. */
export type StoredDefinition = {
  where: Condition | null;
  explode: [field: string, by: Json, normalize: Transform[], stopwords: string[]] | null;
  measures: [kind: string, column: string | null, type: string, where: Condition | null][];
};

/** The tests that had another name. */
const TESTS = { oneOf: "in", startsWith: "starts_with", isNull: "is_null", hasElement: "contains" };

/** `lists` names the repeated columns, for which `contains` meant an element. */
export function lowerCondition(condition: Condition | null, lists: readonly string[]): Expr | undefined {
  const lower = (inner: Condition): Expr => {
    if ("condition" in inner) return expr.not(lower(inner.condition));
    if ("conditions" in inner) return expr.connect(inner.kind, inner.conditions.map(lower));
    const { kind, column, value, values = value ? [value] : [], pattern } = inner;
    const renamed = Object.entries(TESTS).find(([, old]) => old === kind)?.[0];
    const name = kind === "contains" && !lists.includes(column) ? kind : (renamed ?? kind);
    const operands = pattern ? [expr.pattern(pattern)] : values.map(lowerLiteral);
    return call(name as FunctionName, expr.column({ name: column, type: "raw" }), ...operands);
  };
  return condition ? lower(condition) : undefined;
}

export function lowerTransforms(transforms: readonly Transform[]): Expr {
  return transforms.reduce<Expr>((input, { kind, key, pattern, text }) => {
    const operands = [
      key && lowerLiteral(key),
      pattern && expr.pattern(pattern),
      text !== undefined && expr.option(text),
    ];
    return call(kind, input, ...operands.filter((operand) => !!operand));
  }, expr.element("string"));
}

function lowerLiteral(literal: Literal): Expr {
  return concat(literal.map((part) => (part.kind === "text" ? expr.text(part.text) : expr.variable(part.name))));
}

/** The hash of a job's source and its `where`. */
export function readsInFormat1(source: unknown, where: Expr | undefined): string {
  return fingerprint([source, where && oldCondition(where)]);
}

/** The hash of a sink's type, format, destination and write mode. */
export function kindInFormat1(type: string, format: unknown, destination: Template, replaces: boolean): string {
  return fingerprint([type, format, destination.map(oldPart), replaces]);
}

function oldCondition(condition: Expr): object {
  const args = expr.argsOf(condition);
  // Format 1 had no expressions, so this matches nothing that it stored.
  if (condition.kind === "computed") return { kind: condition.kind };
  if (condition.kind === "not") return { kind: "not", condition: oldCondition(args[0]) };
  if (condition.kind !== "call") return { kind: condition.kind, conditions: args.map(oldCondition) };
  const kind = TESTS[condition.name as keyof typeof TESTS] ?? condition.name;
  const [column] = expr.columnsIn(condition);
  if (kind === "matches") return { kind, column, pattern: expr.nodesIn(condition, "pattern")[0].pattern };
  const values = args.slice(1).map((value) => expr.partsOf(value).filter((part) => expr.fixedText([part]) !== ""));
  const literals = values.map((parts) => parts.map(oldPart));
  return kind === "in" ? { kind, column, values: literals } : { kind, column, value: literals[0] };
}

function oldPart(part: Expr): object {
  if (part.kind === "text") return { kind: "text", text: part.text };
  if (part.kind === "env") return { kind: "env", name: part.name };
  const [{ kind, name }] = expr.nodesIn(part, "column", "context");
  return { ...(kind === "column" ? { kind, column: name } : { kind: name }), strftime: expr.timeFormatOf(part) };
}
