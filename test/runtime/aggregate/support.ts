import { bindPlan } from "../../../src/compiler/bind-plan.ts";
import { createConverter } from "../../../src/compiler/converter/index.ts";
import { createAggregator } from "../../../src/runtime/aggregate/aggregator.ts";
import { createCounter } from "../../../src/runtime/aggregate/counter.ts";
import { openAggregation } from "../../../src/runtime/aggregate/index.ts";
import { inputOf } from "../../../src/runtime/aggregate/shape.ts";
import { planOf } from "../../support/plan.ts";

/** An aggregation that has counted the chunks, each a list of lines. */
export async function counted(plan, chunks, options = {}) {
  const aggregation = await openAggregation(plan, plan.tables[0], {}, options);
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

/** The aggregator as a job drives it, with a stored state to go back to. */
export function windowsOf(spec, folder, state = new Map(), env = {}) {
  const plan = bindPlan(planOf(spec), env);
  const warnings = [];
  const converter = createConverter(plan, [inputOf(plan.tables[0])], env);
  const opened = Promise.all([
    createAggregator({
      plan,
      table: plan.tables[0],
      env,
      appends: true,
      folder,
      state,
      threads: 1,
      aggregates: 1,
      warn: (message) => warnings.push(message),
    }),
    createCounter({ plan, table: plan.tables[0], env, trackOrigins: () => converter.trackOrigins(0) }),
  ]);
  return opened.then(([windows, counter]) => ({
    warnings,
    close: () => windows.close(),
    add(records, id = "log") {
      const chunk = { bytes: Buffer.from(`${records.join("\n")}\n`), context: {} };
      const late = windows.absorb(counter.count(converter.convert(chunk)), { id });
      return late.map(({ line }) => records[line]);
    },
    async commit({ lost = false, now = undefined } = {}) {
      const { rows, changes } = windows.checkpoint(now);
      let text = "";
      for await (const block of rows) text += Buffer.from(block);
      const entries = Object.entries(JSON.parse(JSON.stringify(changes())));
      if (lost) return "";
      for (const [key, value] of entries) state.set(key, value);
      windows.committed();
      return text;
    },
  }));
}
