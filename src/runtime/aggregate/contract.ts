import type { PositionChanges, SourceItem } from "../../connectors/common/source.ts";
import type { OnUntested } from "../../kernel/aggregate/result.ts";
import type { Converted, Reject } from "../../kernel/chunk.ts";
import type { Env, Json } from "../../kernel/types.ts";
import type { Plan, Table } from "../../plan/plan.ts";

/** What a chunk gave to the output that feeds an aggregate. */
export type InputRows = Pick<Converted, "bytes" | "pieces">;

/** An aggregate's part in one thread. Each thread that converts has one, the main thread too. */
export interface Counter {
  /** Whether its partials point to the rows and their records, which must then last until they are absorbed. */
  readonly keepsRows: boolean;
  /** Returns whatever the aggregator must see in input order, which crosses threads by structured clone. */
  count(rows: InputRows): unknown;
  /** Answers the aggregator. Both ways go by structured clone, and nothing is transferred. */
  answer(question: unknown): unknown;
}

export interface CounterSetup {
  readonly plan: Plan;
  readonly table: Table;
  readonly env: Env;
  /** The aggregator's `shared`. */
  readonly shared: unknown;
  /** The converter's, for the aggregate's input. */
  trackOrigins(): () => Int32Array;
}

export type CreateCounter = (setup: CounterSetup) => Counter | Promise<Counter>;

/** A record that was kept, and is rejected after all. */
export type LateReject = Omit<Reject, "table">;

/** Asks one thread's counter, after every chunk that it was given. */
export type AskCounter = (question: unknown) => Promise<unknown>;

/** Result rows as NDJSON, in blocks of whole rows. A block is valid until the next is asked for. */
export type ResultRows = Iterable<Uint8Array> | AsyncIterable<Uint8Array>;

/** An aggregate's part in the main thread. Its methods are never called while another is at work. */
export interface Aggregator {
  /** Cloned to every counter: a dictionary in shared memory, a folder for spills. */
  readonly shared?: unknown;
  /** Only where the table replaces, and counts by time: the earliest time of the rows so far. */
  readonly earliest?: string;
  /**
   * Takes each chunk's partial in input order.
   * Returns the kept records that are rejected after all, as late ones are.
   */
  absorb(partial: unknown, origin: SourceItem["origin"]): readonly LateReject[];
  /** Nothing more will come from this input. */
  forget(input: string): void;
  /**
   * Only where the table appends. Called before each commit, and about twice a second while the job follows. `now` is
   * the clock in milliseconds, given only while the source is live and not held up; a longer gap counts as a freeze.
   * The rows of the windows that have closed and the changes of state go into one commit.
   */
  checkpoint(now: number | undefined, onUntested?: OnUntested): { rows: ResultRows; changes(): PositionChanges };
  /** The last checkpoint is on disk. Chunks may have been absorbed since, but no other checkpoint was taken. */
  committed?(): void;
  /** Only where the table replaces: the whole result. `counters[0]` is the main thread's, and may be the only one. */
  finish(counters: readonly AskCounter[]): ResultRows;
  /** Always called, also after a failure. */
  close(): void | Promise<void>;
}

export interface AggregatorContext {
  readonly plan: Plan;
  readonly table: Table;
  readonly env: Env;
  /** True where windows are appended as they close; false where the whole result is computed at the end. */
  readonly appends: boolean;
  /** Only where the table appends: a private folder that lasts, for files that the stored state names. */
  readonly folder?: string;
  /** What `checkpoint` stored, as of the last commit. */
  readonly state: ReadonlyMap<string, Json>;
  /** The most threads that may count. */
  readonly threads: number;
  /** How many aggregates share the default memory. */
  readonly aggregates: number;
  /** Makes a private folder for spills, which is removed afterwards. Repeated calls give the same one. */
  scratch(): string;
  warn(message: string): void;
}

export type CreateAggregator = (context: AggregatorContext) => Aggregator | Promise<Aggregator>;
