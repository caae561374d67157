import type { CreateCounter, InputRows } from "./contract.ts";
import { earliestIn } from "./event-time.ts";
import { openAggregation } from "./index.ts";
import type { Part } from "./portable.ts";
import { timeColumnOf } from "./shape.ts";
import { SpillFiles } from "./spill-files.ts";

/** Where a table's whole result is computed, what each thread needs to count its own chunks. */
export interface Shared {
  readonly scratch: string;
  readonly threads: number;
  readonly aggregates: number;
}

/** A chunk's rows, for an aggregator that must see them in input order. */
export interface Rows extends InputRows {
  readonly origins: Int32Array;
}

export const createCounter: CreateCounter = async ({ plan, table, env, shared, trackOrigins }) => {
  if (shared === undefined) {
    const origins = trackOrigins();
    return { keepsRows: true, count: (rows): Rows => ({ ...rows, origins: origins().slice() }), answer() {} };
  }
  const timeColumn = timeColumnOf(table);
  const { scratch, ...sharers } = shared as Shared;
  const aggregation = await openAggregation(plan, table, env, { spills: new SpillFiles(scratch), ...sharers });
  return {
    keepsRows: false,
    count(rows) {
      const earliest = timeColumn && earliestIn(rows, timeColumn);
      aggregation.add(rows);
      return earliest;
    },
    answer: (question) => (question === "drain" ? aggregation.drain() : aggregation.rank(question as Part)),
  };
};
