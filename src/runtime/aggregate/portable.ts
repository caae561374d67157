// Bundles for clusters carry this file, so it and its imports use nothing but the kernel and Node's own modules.
import { Combiner, mergeRuns } from "../../kernel/aggregate/merge.ts";
import type { PieceTests } from "../../kernel/aggregate/piece-tests.ts";
import { divide, type KeyRange, restrict } from "../../kernel/aggregate/ranges.ts";
import { MOST_PARTS } from "../../kernel/aggregate/ranking.ts";
import { type OnUntested, Result } from "../../kernel/aggregate/result.ts";
import { type Run, RunReader } from "../../kernel/aggregate/runs.ts";
import type { Admit } from "../../kernel/aggregate/slicer.ts";
import type { Splitter } from "../../kernel/aggregate/splitter.ts";
import { Store } from "../../kernel/aggregate/store.ts";
import { Tally } from "../../kernel/aggregate/tally.ts";
import type { Converted, Converter } from "../../kernel/chunk.ts";
import type { Env } from "../../kernel/types.ts";
import { cuttingOf } from "./pieces.ts";
import type { JobShape } from "./shape.ts";
import { SpillFiles } from "./spill-files.ts";

const DEFAULT_MEMORY = 128 << 20;
/** With many threads, an equal share of the default would leave them all spilling. */
const LEAST_DEFAULT_SHARE = 32 << 20;
/** Addresses are 32-bit. */
const LARGEST_SHARE = 1 << 30;
/** What each further aggregate takes in a thread besides its share, mostly for its caches of keys. */
const OVERHEAD = 8 << 20;
const LEAST_SHARE = 4 << 20;

function defaultShare(threads: number, aggregates: number): number {
  const ofThread = Math.max(LEAST_DEFAULT_SHARE, DEFAULT_MEMORY / threads);
  return Math.max(LEAST_SHARE, (ofThread - (aggregates - 1) * OVERHEAD) / aggregates);
}

export interface AggregationOptions {
  readonly env: Env;
  /** For `by: words` and `by: japanese`. Only `add` needs it. */
  readonly split?: Splitter;
  /** Made from `pieceTestsOf`. Only `add` needs it. */
  readonly pieceTests?: PieceTests;
  /** Made from `havingOf`. Only the result needs it. */
  readonly having?: Converter;
  /** Default: files in a temporary folder. */
  readonly spills?: SpillFiles;
  /** How many threads share the memory. */
  readonly threads?: number;
  /** How many aggregates share the default memory. */
  readonly aggregates?: number;
}

/** A range of the keys of all the runs, for one thread to merge and rank. It crosses threads by structured clone. */
export interface Part {
  readonly index: number;
  readonly count: number;
  readonly runs: readonly Run[];
  readonly range: KeyRange;
}

/** Has another thread's aggregation `rank` a part. */
export type Helper = (part: Part) => Promise<Run[]>;

/** One thread's share of an aggregate: rows or other threads' partials in, partials or the result out. */
export class Aggregation {
  private readonly shape: JobShape;
  private readonly options: AggregationOptions;
  private readonly spills: SpillFiles;
  private readonly budget: number;
  private readonly store: Store;
  private tally?: Tally;

  constructor(shape: JobShape, options: AggregationOptions) {
    const { memoryBytes } = shape;
    const { threads = 1, aggregates = 1 } = options;
    const share = memoryBytes === undefined ? defaultShare(threads, aggregates) : memoryBytes / threads;
    this.shape = shape;
    this.options = options;
    this.spills = options.spills ?? new SpillFiles();
    this.budget = Math.min(LARGEST_SHARE, Math.floor(share));
    this.store = new Store(shape, this.spills, this.budget);
  }

  /** Takes what a converter made for `inputOf`. */
  add({ bytes, pieces }: Pick<Converted, "bytes" | "pieces">, admit?: Admit): void {
    for (const { start, end } of pieces) this.openTally().add(bytes.subarray(start, end), admit);
  }

  /** The rows that `add` would fail on, by their numbers for `admit`, with the reasons. */
  faultsIn({ bytes, pieces }: Pick<Converted, "bytes" | "pieces">): [row: number, reason: string][] {
    return pieces.flatMap(({ start, end }) => [...this.openTally().faultsIn(bytes.subarray(start, end))]);
  }

  /** Takes one of the `entries` of another aggregation. */
  merge(key: Uint8Array, partial: Uint8Array): void {
    this.store.merge(key, partial);
  }

  /** Hands over all the partials. Runs that were spilled are named within the folder of the spills. */
  drain(): Run[] {
    return this.store.drain();
  }

  /** Hands over all the partials in the order of their keys, one for each key. Each is valid until the next. */
  *entries(): Generator<{ key: Buffer; partial: Buffer }> {
    const entry = new RunReader(this.combine(this.drain()).blocks());
    while (entry.next()) {
      const { bytes } = entry.source;
      yield { key: bytes.subarray(entry.keyStart, entry.keyEnd), partial: bytes.subarray(entry.start, entry.end) };
    }
  }

  /** The result of its own partials and those of `others`, as blocks of JSON lines. Each is valid until the next. */
  result(others: readonly Run[] = []): Iterable<Uint8Array> {
    this.store.ensureTotal();
    return this.rows(this.combine([...this.drain(), ...others]));
  }

  /** The same as `result`. Other threads share the merge where it is a long one, and ends in a ranking. */
  async *sharedResult(others: readonly Run[], helpers: readonly Helper[]): AsyncGenerator<Uint8Array> {
    const { order, window } = this.shape;
    const isLong = others.some((run) => typeof run === "string");
    if (!isLong || order.length === 0 || window || helpers.length === 0) return yield* this.result(others);
    this.store.ensureTotal();
    const runs = [...others, ...this.drain()];
    const ranges = divide(runs, this.spills, Math.min(1 + helpers.length, MOST_PARTS));
    const [own, ...parts] = ranges.map((range, index) => ({ index, count: ranges.length, runs, range }));
    const handedOver = Promise.all(parts.map((part, index) => helpers[index](part)));
    // It is thrown in its turn.
    handedOver.catch(() => {});
    const result = this.newResult(own);
    yield* result.beginPart(this.combinePart(own));
    yield* result.join((await handedOver).flat());
  }

  rank(part: Part): Run[] {
    const result = this.newResult(part);
    Array.from(result.beginPart(this.combinePart(part)));
    return result.handOver();
  }

  combine(runs: Run[]): Combiner {
    return new Combiner(this.shape, mergeRuns(runs, this.spills));
  }

  /** The result rows of the windows that start before a time. Without `onUntested`, an error in `having` is thrown. */
  rows(combiner: Combiner, before?: number, onUntested?: OnUntested): Iterable<Uint8Array> {
    return this.newResult().blocks(combiner, before, onUntested);
  }

  close(): void {
    this.spills.close();
  }

  private openTally(): Tally {
    const { shape, store, options } = this;
    const { env, split, pieceTests } = options;
    return (this.tally ??= new Tally(
      shape,
      store,
      shape.explode && { ...cuttingOf(shape.explode, env, split), pieceTests },
    ));
  }

  private combinePart({ runs, range }: Part): Combiner {
    return new Combiner(this.shape, mergeRuns(...restrict(runs, this.spills, range)));
  }

  /** The parts of a result share the memory that it would have alone. */
  private newResult({ index, count } = { index: 0, count: 1 }): Result {
    return new Result(this.shape, this.spills, Math.floor(this.budget / count), this.options.having, index);
  }
}
