import { type Code, join, js } from "../../base/javascript.ts";
import { definitionOf } from "../../plan/expressions/calls.ts";
import { columnsIn, type Expr, isConnective } from "../../plan/expressions/expr.ts";
import type { Scope } from "./scope.ts";

/** With `ifFailed`, a test of a column that failed, or is made from one, counts towards that outcome of the whole. */
export function conditionCode(scope: Scope, condition: Expr, ifFailed?: boolean): Code {
  if (condition.kind === "not")
    return js`!(${conditionCode(scope, condition.args[0], ifFailed === undefined ? undefined : !ifFailed)})`;
  if (isConnective(condition)) {
    const parts = condition.args.map((part) => conditionCode(scope, part, ifFailed));
    if (parts.length === 0) return js`${condition.kind === "all"}`;
    return js`(${join(parts, condition.kind === "all" ? " && " : " || ")})`;
  }
  const test = testCode(scope, condition);
  if (ifFailed === undefined) return test;
  const failed = scope.call("anyFailed", scope.constant("columns", js`${scope.inWorkingOrder(columnsIn(condition))}`));
  return js`(${failed} ? ${ifFailed} : ${test})`;
}

function testCode(scope: Scope, condition: Expr): Code {
  const test = condition.kind === "call" && definitionOf(condition.name).test;
  if (!test) throw new Error(`a ${condition.kind} is no test`);
  const [subject, ...operands] = condition.args;
  return test(scope.slotOf(subject), operands, scope, subject);
}
