/** Decides where each target that appends goes on from. */
import { sourceType } from "../../connectors/registry.ts";
import { EXIT, UserError } from "../../kernel/errors.ts";
import type { SourceSpec } from "../../plan/options.generated.ts";
import type { Job } from "../job/job.ts";
import type { KnownTable } from "../job/table.ts";
import type { ResolvedSink } from "../job/target.ts";
import { areLevel, checkpointsIn, clearCheckpoint, copyCheckpoint, hasProgress } from "../state/checkpoints.ts";
import type { Change, State } from "../state/store.ts";
import { tableIdOf } from "../state/table-names.ts";
import type { TargetRecord } from "../state/tables.ts";
import { results, totals } from "../state/tables.ts";
import { leadingTable } from "./table-ids.ts";

export type StoredTarget = readonly [id: string, record: TargetRecord];

/** A sink, and the target that it was in the last run, if any. */
export interface Match {
  readonly sink: ResolvedSink;
  readonly table: KnownTable;
  readonly stored: StoredTarget | undefined;
}

export interface Choice {
  readonly checkpoints: Map<Match, number>;
  /** For the targets that are away, where theirs is a new one. */
  readonly parked: Map<StoredTarget, number>;
  readonly changes: Change[];
}

export function chooseCheckpoints(
  job: Job,
  state: State,
  all: readonly Match[],
  absent: readonly StoredTarget[],
): Choice {
  const choice: Choice = { checkpoints: new Map(), parked: new Map(), changes: [] };
  const matches = all.filter(({ table }) => !table.replaces);
  if (matches.length === 0) return choice;
  const away = absent.filter(([, { replaces }]) => !replaces);
  const kept = matches.flatMap(({ stored }) => (stored ? stored[1] : []));
  const known = kept.map(({ checkpoint }) => checkpoint);
  // First the targets that stay, then those that have just gone, then the rest, the latest first.
  const gone = away.map(([, record]) => record);
  const records = [...kept, ...gone.filter((record) => !record.away), ...gone.toReversed()];
  const placeOf = ({ id }: KnownTable): number | undefined =>
    records.find((record) => tableIdOf(record) === id)?.checkpoint;
  const leader = leadingTable(state, [...new Set(matches.map(({ table }) => table))]);
  const own = placeOf(leader) ?? records.at(0)?.checkpoint ?? 1;

  const newcomers = matches.filter(({ stored }) => !stored);
  const behind = newcomers.length > 0 && [own, ...known].some((checkpoint) => hasProgress(state, checkpoint));
  if (behind && totals.in(state).has("job")) {
    const hasWindows = ({ table }: Match): boolean => table.aggregate !== undefined && placeOf(table) !== undefined;
    requireFrom(job, newcomers, newcomers.filter(hasWindows));
  } else if (job.options.from === undefined) refuseToRepeatResult(state, newcomers, absent);
  if (!canReadAgain(job)) return { ...choice, checkpoints: new Map(matches.map((match) => [match, own])) };

  let lastCheckpoint = Math.max(own, ...checkpointsIn(state));
  const beginning = behind && job.options.from === "beginning" ? ++lastCheckpoint : undefined;
  const joined = (checkpoint: number): number =>
    [own, ...known].find((other) => areLevel(state, other, checkpoint)) ?? checkpoint;
  for (const match of matches) {
    const { table, stored } = match;
    // A table's targets share its windows, and so their place.
    const place = (table.aggregate && placeOf(table)) ?? stored?.[1].checkpoint;
    choice.checkpoints.set(match, place === undefined ? (beginning ?? joined(placeOf(table) ?? own)) : joined(place));
  }

  // A target that is away keeps its place, while the others go on. Only its table's windows take it along.
  const moving = [...choice.checkpoints.values()];
  const copies = new Map<number, number>();
  for (const target of away) {
    const [, record] = target;
    const { checkpoint } = record;
    const windowed = matches.find(({ table }) => table.aggregate && table.id === tableIdOf(record));
    if (windowed && placeOf(windowed.table) === checkpoint) {
      choice.parked.set(target, choice.checkpoints.get(windowed) as number);
    } else if (moving.includes(checkpoint)) {
      if (!copies.has(checkpoint)) copies.set(checkpoint, ++lastCheckpoint);
      choice.parked.set(target, copies.get(checkpoint) as number);
    }
  }
  const inUse = [...moving, ...away.map((target) => choice.parked.get(target) ?? target[1].checkpoint)];
  const unused = [...new Set(records.map(({ checkpoint }) => checkpoint))].filter((each) => !inUse.includes(each));
  const changes = [
    ...[...copies].flatMap(([from, to]) => copyCheckpoint(state, from, to)),
    ...unused.flatMap((checkpoint) => clearCheckpoint(state, checkpoint)),
  ];
  return { ...choice, changes };
}

/** Whether targets that are not equally far on can each be served by a reader of their own. */
function canReadAgain({ plan, source }: Job): boolean {
  const own = (plan.source?.options as SourceSpec | undefined) ?? source;
  return own !== undefined && sourceType(own).replayable;
}

function refuseToRepeatResult(state: State, newcomers: readonly Match[], absent: readonly StoredTarget[]): void {
  const former = absent.filter(([id, { away }]) => !away && results.in(state).get(id)?.ofSource);
  const changed = newcomers.find(({ table }) => former.some(([, record]) => tableIdOf(record) === table.id));
  if (!changed) return;
  const { shownAs } = changed.table;
  throw new UserError(
    `${shownAs === undefined ? "this job" : `table ${shownAs}`} used to replace its result, and now appends, so its ` +
      "sinks would get again what they hold. Run once with `--from now` to add only what comes next, or empty them " +
      "and run once with `--from beginning`",
    EXIT.checkFailed,
  );
}

function namesOf(matches: readonly Match[]): string {
  return `${matches.length === 1 ? "sink" : "sinks"} ${matches.map(({ sink }) => sink.label).join(", ")}`;
}

/** `windowed` are the newcomers whose table has been counting windows. */
function requireFrom(job: Job, newcomers: readonly Match[], windowed: readonly Match[]): void {
  const { from } = job.options;
  if (from === undefined) {
    throw new UserError(
      `this job has progress, and the target of ${namesOf(newcomers)} is new to it. Run once with \`--from beginning\` to send ` +
        "it everything, or with `--from now` to send it only what has not been read yet. No other target gets a row twice",
      EXIT.checkFailed,
    );
  }
  if (from !== "beginning") return;
  if (windowed.length > 0) {
    throw new UserError(
      `closed windows cannot be made again for ${namesOf(windowed)} alone. Use \`--from now\`, or \`rowcast reset\` to start over`,
      EXIT.checkFailed,
    );
  }
  if (canReadAgain(job)) return;
  job.log("warn", `this source cannot be read again, so ${namesOf(newcomers)} starts with what arrives from now on`);
}
