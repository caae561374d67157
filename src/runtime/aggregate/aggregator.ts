import type { Run } from "../../kernel/aggregate/runs.ts";
import type { Aggregator, AggregatorContext, CreateAggregator } from "./contract.ts";
import type { Shared } from "./counter.ts";
import { openAggregation } from "./index.ts";
import type { Helper } from "./portable.ts";
import { SpillFiles } from "./spill-files.ts";

export const createAggregator: CreateAggregator = async (context) =>
  context.appends ? (await import("./windows.ts")).openWindows(context) : openWhole(context);

/** Each thread counts the chunks that it converts, in any order, and their partials meet at the end. */
async function openWhole(context: AggregatorContext): Promise<Aggregator> {
  const { plan, table, env, threads, aggregates } = context;
  const shared: Shared = { scratch: context.scratch(), threads, aggregates };
  const spills = new SpillFiles(shared.scratch);
  const aggregation = await openAggregation(plan, table, env, { spills, threads, aggregates });
  let earliest: string | undefined;
  return {
    shared,
    get earliest() {
      return earliest;
    },
    absorb(time) {
      if (typeof time === "string" && (earliest === undefined || time < earliest)) earliest = time;
      return [];
    },
    forget() {},
    checkpoint: () => ({ rows: [], changes: () => ({}) }),
    async *finish(counters) {
      // The main thread sorts its own partials while the workers sort theirs, so it is asked last.
      const runs = (await Promise.all(counters.toReversed().map((ask) => ask("drain")))) as Run[][];
      yield* aggregation.sharedResult(runs.flat(), counters.slice(1) as Helper[]);
    },
    close: () => aggregation.close(),
  };
}
