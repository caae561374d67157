/** Common idioms that need far less work than their functions do in general. */
import { type Code, js } from "../../base/javascript.ts";
import { type Call, type Expr, fixedText, isLiteral, partsOf, text } from "../../plan/expressions/expr.ts";
import type { Scope } from "./scope.ts";

/** What to call in place of a function, with operands that are not null. */
export interface Shortcut {
  readonly args: readonly Expr[];
  run(values: Code[]): Code;
}

const literalIn = (expr: Expr | undefined): string | undefined =>
  expr && isLiteral(expr) ? fixedText(partsOf(expr)) : undefined;

export function shortcutFor(scope: Scope, call: Call): Shortcut | undefined {
  if (call.args[0]?.type !== "string" || call.isSafe) return undefined;
  return call.name === "like" ? affix(scope, call) : call.name === "element" ? onePiece(scope, call) : undefined;
}

/** `LIKE 'a%'`, `'%a'` and `'%a%'`. */
function affix(scope: Scope, { args: [value, pattern] }: Call): Shortcut | undefined {
  const [, before, part, after] = /^(%?)([^%_\\]+)(%?)$/.exec(literalIn(pattern) ?? "") ?? [];
  if (!before && !after) return undefined;
  const run = (values: Code[]): Code =>
    before && after
      ? js`(${scope.call("bytePosition", ...values)} > 0)`
      : scope.call(before ? "hasSuffix" : "hasPrefix", ...values);
  return { args: [value, text(part)], run };
}

/** `SPLIT(text, '/')[OFFSET(1)]` makes no array. */
function onePiece(scope: Scope, { args: [array, position, how] }: Call): Shortcut | undefined {
  if (array.kind !== "call" || array.name !== "SPLIT" || array.isSafe || !literalIn(array.args[1])) return undefined;
  return { args: [...array.args, position, how], run: (values) => scope.call("pieceAt", ...values) };
}
