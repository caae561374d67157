import { js, list } from "../../base/javascript.ts";
import type { Field } from "../../kernel/types.ts";
import { call } from "../../plan/expressions/calls.ts";
import { column, type Expr, not } from "../../plan/expressions/expr.ts";
import type { Conversion } from "../../plan/plan.ts";
import { schemaConversion } from "./index.ts";
import { Scope } from "./scope.ts";
import { factoryOf, testFunction } from "./source.ts";

const flagName = (index: number): string => `flag ${index}`;

/** Stands for a part of a condition that the converter has decided for the whole row, and written in this column of its batches. */
export function flagTest(index: number): Expr {
  return not(call("isNull", column({ name: flagName(index), type: "string" })));
}

/** The text of `(kernel, env) => PieceTests`, for conditions that name only the piece and the flags in `columns`. */
export function generatePieceTests(
  job: Conversion,
  piece: Field,
  columns: readonly number[],
  conditions: readonly Expr[],
): string {
  const flagFields = columns.map((index): Field => ({ name: flagName(index), type: "string", mode: "nullable" }));
  const scope = new Scope(schemaConversion(job, [piece, ...flagFields]));
  const tests = list(conditions.map((condition) => testFunction(scope, condition)));
  const flags = columns.map((index) => ({ column: index, slot: scope.column(flagName(index)).slot }));
  const { slot } = scope.column(piece.name);
  return factoryOf(scope, js`{ slot: ${slot}, flags: ${flags}, usesPatterns: ${scope.usesPatterns}, tests: ${tests} }`)
    .text;
}
