import { type Code, join, js } from "../../base/javascript.ts";
import { columnsIn, type Expr, isConnective, nodesIn } from "../../plan/expressions/expr.ts";
import type { Scope } from "./scope.ts";
import { valueCode } from "./values.ts";

/** With `ifFailed`, a test of a column that failed, or is made from one, counts towards that outcome of the whole. */
export function conditionCode(scope: Scope, condition: Expr, ifFailed?: boolean): Code {
  if (condition.kind === "not")
    return js`!(${conditionCode(scope, condition.args[0], ifFailed === undefined ? undefined : !ifFailed)})`;
  if (isConnective(condition)) {
    const parts = condition.args.map((part) => conditionCode(scope, part, ifFailed));
    if (parts.length === 0) return js`${condition.kind === "all"}`;
    return js`(${join(parts, condition.kind === "all" ? " && " : " || ")})`;
  }
  const test = testCode(scope, condition, ifFailed ?? false);
  if (ifFailed === undefined) return test;
  const fields = nodesIn(condition, "field").map(({ name }) => name);
  const reads = scope.constant("columns", js`${[...scope.inWorkingOrder(columnsIn(condition)), ...fields]}`);
  return js`(${scope.call("anyFailed", reads)} ? ${ifFailed} : ${test})`;
}

/** Only what is written in GoogleSQL can raise an error, which rejects the record and gives `ifRaised`. */
function testCode(scope: Scope, test: Expr, ifRaised: boolean): Code {
  return scope.evaluation("test", () => {
    const value = valueCode(scope, test);
    return test.kind === "computed"
      ? scope.call("holds", value, test.text, scope.mayQuote(test), ifRaised)
      : js`${value} === true`;
  });
}

/** A statement that rejects the row for which a rule is false. */
export function checkCode(scope: Scope, name: string, condition: Expr): Code {
  const value = (): Code =>
    condition.kind === "computed" ? valueCode(scope, condition) : conditionCode(scope, condition);
  return js`${scope.evaluation("check", () => scope.call("enforce", name, value(), scope.mayQuote(condition)))};`;
}
