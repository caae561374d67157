import type { CheckedJob } from "../../compiler/checker/job.ts";
import { placeOf } from "../../connectors/places.ts";
import type { CheckedTable } from "../../plan/plan.ts";
import { sinksOf } from "../../plan/queries.ts";

/** The specs as they were at some commit. */
export interface History {
  /** What the user called that commit. */
  readonly ref: string;
  readonly jobs: readonly CheckedJob[];
  /** The files that did not compile then. */
  readonly broken: ReadonlySet<string>;
  /** Whether a file still exists, but is not among those being checked. Its jobs have then not moved anywhere. */
  readonly isElsewhere: (file: string) => boolean;
}

/** The live tables that a job writes to, or that one of its tables does. */
export function tableKeys({ plan, table }: CheckedJob & { readonly table?: CheckedTable }): string[] {
  const targets = (table ? sinksOf(plan, table) : plan.sinks).map((sink) => placeOf(plan, sink));
  return targets.filter(({ isTable }) => isTable).map(({ address }) => JSON.stringify(address));
}

/** Surest first. A job keeps at least one of these through a move or a new name. */
const LIKENESSES: ((job: CheckedJob) => string[])[] = [
  ({ plan }) => [`${plan.file}\0${plan.name}`],
  ({ plan }) => [plan.name],
  tableKeys,
  ({ plan }) => [plan.file],
  ({ plan }) => [JSON.stringify([plan.source?.options, plan.tables.map(({ schema }) => schema)])],
];

/** What each job was before, unless it is new. */
export function predecessors(history: History, jobs: readonly CheckedJob[]): Map<CheckedJob, CheckedJob> {
  return pairUp(
    history.jobs.filter(({ plan }) => !history.isElsewhere(plan.file)),
    jobs,
    LIKENESSES,
  );
}

/** Maps each of `after` to one of `before` with which it shares a key, by the first likeness that gives one. */
export function pairUp<One>(
  before: readonly One[],
  after: readonly One[],
  likenesses: readonly ((one: One) => string[])[],
): Map<One, One> {
  const pairs = new Map<One, One>();
  const unpaired = new Set(before);
  for (const keysOf of likenesses) {
    const candidates = new Map([...unpaired].reverse().flatMap((old) => keysOf(old).map((key) => [key, old] as const)));
    for (const one of after.filter((one) => !pairs.has(one))) {
      const old = keysOf(one)
        .map((key) => candidates.get(key))
        .find((candidate) => candidate && unpaired.has(candidate));
      if (!old) continue;
      pairs.set(one, old);
      unpaired.delete(old);
    }
  }
  return pairs;
}
