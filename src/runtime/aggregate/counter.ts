import { createConverter } from "../../compiler/converter/index.ts";
import type { Converted, Converter } from "../../kernel/chunk.ts";
import type { Counter, CreateCounter } from "./contract.ts";
import { earliestIn } from "./event-time.ts";
import { openAggregation } from "./index.ts";
import type { Part } from "./portable.ts";
import { inputOf, timeColumnOf } from "./shape.ts";
import { SpillFiles } from "./spill-files.ts";

/** Where a job's whole result is computed, what each thread needs to count its own chunks. */
export interface Shared {
  readonly scratch: string;
  readonly threads: number;
}

/** A chunk's rows, for an aggregator that must see them in input order. */
export interface Rows extends Pick<Converted, "bytes" | "pieces"> {
  readonly origins: Int32Array;
}

export const createCounter: CreateCounter = async ({ plan, table, env, shared }) => {
  const converter = createConverter(plan, [inputOf(table)], env);
  if (shared === undefined) return passRowsOn(converter);
  const timeColumn = timeColumnOf(table);
  const { scratch, threads } = shared as Shared;
  const aggregation = await openAggregation(plan, table, env, { spills: new SpillFiles(scratch), threads });
  return {
    count(chunk) {
      const { bytes, pieces, ...counts } = converter.convert(chunk, () => undefined);
      const partial = timeColumn && earliestIn({ bytes, pieces }, timeColumn);
      aggregation.add({ bytes, pieces });
      return { ...counts, partial };
    },
    answer: (question) => (question === "drain" ? aggregation.drain() : aggregation.rank(question as Part)),
  };
};

function passRowsOn(converter: Converter): Counter {
  const origins = converter.trackOrigins(0);
  return {
    count(chunk) {
      const { bytes, pieces, ...counts } = converter.convert(chunk, (size) => new Uint8Array(size));
      const partial: Rows = { bytes, pieces, origins: origins().slice() };
      return { ...counts, partial };
    },
    answer: () => undefined,
  };
}
