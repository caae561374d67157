/** Types what is written with signs and brackets: operators, arrays and subscripts. */
import { quote } from "../../base/wording.ts";
import { definitionOf } from "../../plan/expressions/calls.ts";
import type { Expr, FunctionName, Typed } from "../../plan/expressions/expr.ts";
import { sqlTypeName } from "../../plan/expressions/types.ts";
import type { Site } from "../../spec/site.ts";
import { coerce, type Operand, typeCall, typeCast } from "./calls.ts";
import { coercionCost, isUntyped } from "./signatures.ts";

export function arrayOf(operands: readonly Operand[], type: Typed | undefined, site: Site): Expr | undefined {
  const array = (of: Typed, args: readonly Expr[]): Expr => ({
    ...of,
    repeated: true,
    kind: "call",
    name: "array",
    args,
  });
  const nested = operands.find(({ expr }) => expr.repeated);
  if (nested) return nested.site.report("type-mismatch", "an array cannot hold arrays");
  if (!type) {
    const args = operands.map(({ expr }) => expr);
    return args.every(isUntyped) ? array({ type: "raw" }, args) : typeCall("array", operands, site);
  }
  const element = { type: type.type };
  const args = operands.flatMap((operand) => {
    if (coercionCost(operand.expr, element) < Infinity) return coerce(operand, element) ?? [];
    return (
      operand.site.report("type-mismatch", `an ${sqlTypeName(type)} cannot hold ${sqlTypeName(operand.expr)}`) ?? []
    );
  });
  return args.length === operands.length ? array(type, args) : undefined;
}

/** GoogleSQL refuses a bare `NULL` as their operand, since the result could only be null. */
const STRICT_OPERATORS = /^([-+*/~&|^=<>]|[!<>]=|\|\||NOT|LIKE)$/;

export function operation(name: FunctionName, operands: readonly Operand[], site: Site): Expr | undefined {
  if (name === "interval" && operands[0].expr.kind === "text") {
    const count = typeCast(operands[0], { type: "integer" }, site);
    return count && typeCall(name, [{ ...operands[0], expr: count }, operands[1]], site);
  }
  const { operator = "" } = definitionOf(name);
  const bare = operands.find(({ expr }) => expr.kind === "null" && isUntyped(expr));
  if (!bare || !STRICT_OPERATORS.test(operator)) return typeCall(name, operands, site);
  const help = { "=": "write IS NULL", "!=": "write IS NOT NULL" }[operator];
  return bare.site.report("type-mismatch", `${quote(operator)} with NULL always gives null`, help);
}

export function subscript(operands: readonly Operand[], site: Site): Expr | undefined {
  const [{ expr }, position] = operands;
  if (operands.length > 2) return typeCall("element", operands, site);
  if (expr.type === "json" && !expr.repeated)
    return typeCall(position.expr.type === "string" ? "jsonMember" : "jsonElement", operands, site);
  return typeCall("element", [...operands, { expr: { kind: "part", type: "part", text: "OFFSET" }, site }], site);
}
