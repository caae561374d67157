import type { Job } from "../compile.ts";
import { targetOf } from "./targets.ts";

/** The specs as they were at some commit. */
export interface History {
  /** What the user called that commit. */
  readonly ref: string;
  readonly jobs: readonly Job[];
  /** The files that did not compile then. */
  readonly broken: ReadonlySet<string>;
  /** Whether a file still exists, but is not among those being checked. Its jobs have then not moved anywhere. */
  readonly isElsewhere: (file: string) => boolean;
}

export function tableKeys({ plan }: Job): string[] {
  const targets = plan.sinks.map((sink) => targetOf(plan, sink));
  return targets.filter(({ isTable }) => isTable).map(({ address }) => JSON.stringify(address));
}

/** Surest first. A job keeps at least one of these through a move or a new name. */
const LIKENESSES: ((job: Job) => string[])[] = [
  ({ plan }) => [`${plan.file}\0${plan.name}`],
  ({ plan }) => [plan.name],
  tableKeys,
  ({ plan }) => [plan.file],
  ({ plan }) => [JSON.stringify([plan.source?.options, plan.schema])],
];

/** What each job was before, unless it is new. */
export function predecessors(history: History, jobs: readonly Job[]): Map<Job, Job> {
  const pairs = new Map<Job, Job>();
  const unpaired = new Set(history.jobs.filter(({ plan }) => !history.isElsewhere(plan.file)));
  for (const keysOf of LIKENESSES) {
    const candidates = new Map([...unpaired].reverse().flatMap((old) => keysOf(old).map((key) => [key, old] as const)));
    for (const job of jobs.filter((job) => !pairs.has(job))) {
      const old = keysOf(job)
        .map((key) => candidates.get(key))
        .find((candidate) => candidate && unpaired.has(candidate));
      if (!old) continue;
      pairs.set(job, old);
      unpaired.delete(old);
    }
  }
  return pairs;
}
