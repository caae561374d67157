import type { Transform } from "./definition.ts";
import { type Definition } from "./definition.ts";
import type { Expr, FunctionName, Template } from "./expr.ts";
import { text } from "./expr.ts";
import * as FUNCTIONS from "./functions.ts";

export const definitionOf = (name: FunctionName): Definition => FUNCTIONS[name];

/** A step, or a test of the map form. */
export function call<Late>(name: FunctionName, ...args: Expr<Late>[]): Expr<Late> {
  const { forms, gives } = definitionOf(name);
  return { kind: "call", type: forms ? "boolean" : (gives ?? args[0].type), name, args };
}

let named: Map<string, FunctionName> | undefined;

/** The functions that are called by name, by that name in capitals. */
export function functionNames(): ReadonlyMap<string, FunctionName> {
  const isNamed = ({ usage, operator }: Definition): boolean => usage !== undefined && operator === undefined;
  const entries = (): [string, FunctionName][] =>
    (Object.keys(FUNCTIONS) as FunctionName[])
      .filter((name) => isNamed(definitionOf(name)))
      .map((name) => [name.toUpperCase(), name]);
  return (named ??= new Map(entries()));
}

/** The parts of a template as one text. */
export function concat(parts: Template): Expr {
  if (parts.length === 0) return text("");
  return parts.length === 1 && parts[0].kind === "text" ? parts[0] : call("concat", ...parts);
}

/** The transforms that an expression ends in, first to last, and what they are applied to. */
export function transformsOf<Late>(expr: Expr<Late>): { input: Expr<Late>; steps: Transform<Late>[] } {
  const step = expr.kind === "call" && definitionOf(expr.name).transform?.(expr.args.slice(1));
  if (!step) return { input: expr, steps: [] };
  const { input, steps } = transformsOf(expr.args[0]);
  return { input, steps: [...steps, step] };
}
