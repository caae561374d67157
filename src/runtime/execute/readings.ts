import { sourceType } from "../../connectors/registry.ts";
import type { SourceSpec } from "../../plan/options.generated.ts";
import type { Job } from "../job/job.ts";
import type { KnownTable } from "../job/table.ts";
import { tablesOf, type Target } from "../job/target.ts";
import { checkpointsIn, checkpointsOf } from "../state/checkpoints.ts";
import type { State } from "../state/store.ts";
import { begun, positions } from "../state/tables.ts";
import { leadingTable } from "./table-ids.ts";

/** One pass over the source. */
export interface Reading {
  /** Where it goes on from. Without one, it reads everything and keeps no position. */
  readonly checkpoint: number | undefined;
  readonly options: SourceSpec;
  readonly fromNow: boolean;
  readonly served: readonly Target[];
  /** The table whose records count as the job's. */
  readonly leader: KnownTable | undefined;
}

/** Each input is read for its own tables. Files that stand in for the source are read for all. */
export function planReadings(job: Job, state: State, targets: readonly Target[], source: SourceSpec): Reading[] {
  if (job.inputs.size === 0) return readingsOf(job, state, targets, source, checkpointsIn(state));
  return [...job.inputs].flatMap(([input, own]) => {
    const served = targets.filter(({ table }) => table.input === input);
    return readingsOf(job, state, served, own, checkpointsOf(state, input));
  });
}

/**
 * One reading for each group of targets that have got equally far. The tables that replace need the whole input: they
 * join a reading that starts at its beginning, as that of a first run does, or else have one of their own.
 */
function readingsOf(
  job: Job,
  state: State,
  targets: readonly Target[],
  source: SourceSpec,
  checkpoints: readonly number[],
): Reading[] {
  const { from } = job.options;
  const isFresh = checkpoints.every((each) => begun(each, source.type).in(state).size === 0);
  const fromNow = from === "now" && isFresh && source.type !== "stdin";
  const options =
    from === "beginning" && source.type === "file"
      ? { ...source, start: "beginning" as const, pos_file: undefined }
      : source;
  const first = leadingTable(state, tablesOf(targets));
  const leader = first.replaces && job.appends ? undefined : first;
  const appending = targets.filter(({ table }) => !table.replaces);
  const replacing = targets.filter(({ table }) => table.replaces);
  const checkpointOf = (target: Target): number => (sourceType(source).replayable ? target : appending[0]).checkpoint;
  const readings = Array.from(new Set(appending.map(checkpointOf)), (checkpoint) => {
    return {
      checkpoint,
      options,
      fromNow,
      leader,
      served: appending.filter((target) => checkpointOf(target) === checkpoint),
    };
  });
  if (replacing.length === 0) return readings;

  const startsLate = fromNow || (options.type === "file" && (options.start === "end" || !!options.pos_file));
  const whole = readings.find(({ checkpoint }) => positions(checkpoint, source.type).in(state).size === 0);
  if (whole && !startsLate) {
    whole.served.push(...replacing);
    return readings;
  }
  const everything = source.type === "file" ? { ...source, snapshot: true } : source;
  return [...readings, { checkpoint: undefined, options: everything, fromNow: false, leader, served: replacing }];
}
