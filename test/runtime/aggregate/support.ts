import { createConverter } from "../../../src/compiler/converter/index.ts";
import { openAggregation } from "../../../src/runtime/aggregate/index.ts";
import { planOf } from "../../support/plan.ts";

/** An aggregation that has counted the chunks, each a list of lines. */
export async function counted(plan, chunks, options = {}) {
  const aggregation = await openAggregation(plan, {}, options);
  const converter = createConverter(plan, [aggregation.input], {});
  for (const lines of chunks) {
    const converted = converter.convert({ bytes: Buffer.from(lines.map((line) => `${line}\n`).join("")), context: {} });
    if (converted.rejects.length > 0) throw new Error(converted.rejects[0].reason);
    aggregation.add(converted);
  }
  return aggregation;
}

export const textOf = (blocks) => Array.from(blocks, (block) => Buffer.from(block).toString()).join("");

/** JSON lines, with numbers kept as their text. */
export const exactRows = (text) =>
  text
    .replace(/"(?:[^"\\]|\\.)*"|-?\d[\d.e+-]*/g, (token) => (token[0] === '"' ? token : `"${token}"`))
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));

/** The values of each row that the spec makes of the records, which are JSON text or objects. */
export async function aggregate(spec, records) {
  const lines = records.map((record) => (typeof record === "string" ? record : JSON.stringify(record)));
  const aggregation = await counted(planOf(spec), [lines]);
  try {
    return exactRows(textOf(aggregation.result())).map(Object.values);
  } finally {
    aggregation.close();
  }
}

export function shuffled(random, items) {
  return items
    .map((item) => [random.fraction(), item])
    .sort(([a], [b]) => a - b)
    .map(([, item]) => item);
}

/** The items in order, cut at random into `parts` lists. */
export function cut(random, items, parts) {
  const ends = Array.from({ length: parts - 1 }, () => random.below(items.length + 1)).sort((a, b) => a - b);
  return [0, ...ends].map((start, index) => items.slice(start, ends[index]));
}
