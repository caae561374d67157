import { sourceType } from "../../connectors/registry.ts";
import type { SourceSpec } from "../../plan/options.generated.ts";
import type { Job } from "../job/job.ts";
import type { Target } from "../job/target.ts";
import { checkpointsIn } from "../state/checkpoints.ts";
import type { State } from "../state/store.ts";
import { begun, positions } from "../state/tables.ts";

/** One pass over the source. */
export interface Reading {
  /** Where it goes on from. Without one, it reads everything and keeps no position. */
  readonly checkpoint: number | undefined;
  readonly options: SourceSpec;
  readonly fromNow: boolean;
  readonly served: readonly Target[];
}

/**
 * One reading for each group of targets that have got equally far. The tables that replace need the whole input: they
 * join a reading that starts at its beginning, as that of a first run does, or else have one of their own.
 */
export function planReadings(job: Job, state: State, targets: readonly Target[], source: SourceSpec): Reading[] {
  const { from } = job.options;
  const isFresh = checkpointsIn(state).every((each) => begun(each, source.type).in(state).size === 0);
  const fromNow = from === "now" && isFresh && source.type !== "stdin";
  const options =
    from === "beginning" && source.type === "file"
      ? { ...source, start: "beginning" as const, pos_file: undefined }
      : source;
  const appending = targets.filter(({ table }) => !table.replaces);
  const replacing = targets.filter(({ table }) => table.replaces);
  const checkpointOf = (target: Target): number => (sourceType(source).replayable ? target : appending[0]).checkpoint;
  const readings = Array.from(new Set(appending.map(checkpointOf)), (checkpoint) => {
    return { checkpoint, options, fromNow, served: appending.filter((target) => checkpointOf(target) === checkpoint) };
  });
  if (replacing.length === 0) return readings;

  const startsLate = fromNow || (options.type === "file" && (options.start === "end" || !!options.pos_file));
  const whole = readings.find(({ checkpoint }) => positions(checkpoint, source.type).in(state).size === 0);
  if (whole && !startsLate) {
    whole.served.push(...replacing);
    return readings;
  }
  const everything = source.type === "file" ? { ...source, snapshot: true } : source;
  return [...readings, { checkpoint: undefined, options: everything, fromNow: false, served: replacing }];
}
