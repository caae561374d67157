import { createConverter, evaluate } from "../../compiler/converter/index.ts";
import type { PieceTests } from "../../kernel/aggregate/piece-tests.ts";
import type { Splitter } from "../../kernel/aggregate/splitter.ts";
import type { Converter } from "../../kernel/chunk.ts";
import type { Env } from "../../kernel/types.ts";
import type { Output, Plan, Table } from "../../plan/plan.ts";
import { Aggregation, type AggregationOptions } from "./portable.ts";
import { aggregateOf, havingOf, inputOf, pieceTestsOf, shapeOf } from "./shape.ts";

/** A table's aggregation in this thread, with the `input` that its converter must write. */
export async function openAggregation(
  plan: Plan,
  table: Table,
  env: Env,
  options?: Pick<AggregationOptions, "spills" | "threads" | "aggregates">,
): Promise<Aggregation & { readonly input: Output }> {
  const code = pieceTestsOf(plan, table);
  const pieceTests = code === undefined ? undefined : (evaluate(code, env) as PieceTests);
  const aggregation = new Aggregation(shapeOf(plan, table), {
    ...options,
    env,
    having: createHaving(plan, table, env),
    pieceTests,
    split: await wordSplitterOf(table),
  });
  return Object.assign(aggregation, { input: inputOf(table) });
}

export function createHaving(plan: Plan, table: Table, env: Env): Converter | undefined {
  const test = havingOf(plan, table);
  return test && createConverter(test.conversion, test.outputs, env);
}

async function wordSplitterOf(table: Table): Promise<Splitter | undefined> {
  const by = aggregateOf(table).explode?.by;
  if (by?.kind !== "words" && by?.kind !== "japanese") return undefined;
  const { createWordSplitter } = await import("../../kernel/words/index.ts");
  return createWordSplitter(by.kind === "japanese" ? by : { kind: "words" });
}
