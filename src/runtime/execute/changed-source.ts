/** A position means something only in the data that it was reached in. */
import { fingerprint } from "../../base/hash.ts";
import { withPort } from "../../connectors/common/servers.ts";
import { sourceType } from "../../connectors/registry.ts";
import { EXIT, UserError } from "../../kernel/errors.ts";
import type { SourceSpec } from "../../plan/options.generated.ts";
import type { Job } from "../job/job.ts";
import type { KnownTable } from "../job/table.ts";
import { checkpointsIn, checkpointsOf, clearCheckpoint, copyCheckpoint, hasProgress } from "../state/checkpoints.ts";
import type { Change, State } from "../state/store.ts";
import { tableIdOf } from "../state/table-names.ts";
import { positions, sourceFingerprints, targets } from "../state/tables.ts";
import type { Match, StoredTarget } from "./choose-checkpoints.ts";

function identityOf(source: SourceSpec | undefined): string | undefined {
  const identity = source && sourceType(source).identity?.(source);
  return identity ? fingerprint(withPort(identity, source)) : undefined;
}

function changedSource(what: string): UserError {
  return new UserError(
    `${what} is not the one that the saved progress belongs to. Run once with \`--from beginning\` ` +
      "or `--from now` to start afresh in it, or with `--from saved` if it is the same data in a new place",
    EXIT.checkFailed,
  );
}

/** Notices another server, database, table or bucket under the same options. */
export function checkSources({ inputs, tables, options }: Job, state: State): Change[] {
  return [...inputs].flatMap(([input, source]) => {
    const now = identityOf(source);
    const key = input ?? source.type;
    const reader = tables.find((table) => table.input === input && !table.replaces);
    if (!reader || !now || sourceFingerprints.in(state).get(key) === now) return [];
    const change = sourceFingerprints.set(key, now);
    const checkpoints = checkpointsOf(state, input);
    if (options.from === "saved") return [change];
    if (options.from || checkpoints.every((checkpoint) => positions(checkpoint, source.type).in(state).size === 0)) {
      return [change, ...checkpoints.flatMap((checkpoint) => clearCheckpoint(state, checkpoint, source.type))];
    }
    throw changedSource(`the ${source.type} source${input ? ` of table ${reader.name}` : ""}`);
  });
}

/** Gives the targets of each table that has another `input` than before a checkpoint in that. */
export function moveToNewInputs(job: Job, state: State, matches: readonly Match[]): Change[] {
  const { from } = job.options;
  const stored = [...targets.in(state)];
  const moves = new Map<string, [StoredTarget, KnownTable]>();
  for (const { table, stored: own } of matches) {
    if (!own || table.replaces || own[1].input === table.input) continue;
    // A table's targets share its windows, also those that are away.
    const isAlike = ([, record]: StoredTarget): boolean =>
      tableIdOf(record) === table.id && record.checkpoint === own[1].checkpoint;
    for (const target of table.aggregate ? [own, ...stored.filter(isAlike)] : [own])
      moves.set(target[0], [target, table]);
  }
  const staying = stored.flatMap(([id, record]) => (moves.has(id) || record.replaces ? [] : record));
  const made = new Map<string, number>();
  let lastCheckpoint = Math.max(0, ...checkpointsIn(state));
  return [...moves.values()].flatMap(([[id, record], { input, name }]) => {
    const old = record.checkpoint;
    const now = identityOf(job.inputs.get(input));
    // The source has handed its `table` on to the job's tables, or taken it back.
    const isSame = !(input && record.input) && now && now === sourceFingerprints.in(state).get(record.input ?? "sql");
    const keepsPlace = isSame || from === "saved" || !hasProgress(state, old);
    if (!keepsPlace && !from) throw changedSource(`what table ${name} reads, or its cursor,`);
    const peers = staying.filter((other) => other.input === input);
    const peer = peers.find(({ away }) => !away) ?? peers.at(-1);
    const key = `${old} ${input}`;
    const changes: Change[] = [];
    if (!made.has(key)) {
      made.set(key, peer && !keepsPlace && from === "now" ? peer.checkpoint : ++lastCheckpoint);
      if (keepsPlace) changes.push(...copyCheckpoint(state, old, lastCheckpoint));
      if (isSame && !peer) changes.push(sourceFingerprints.set(input ?? "sql", now));
      if (!staying.some(({ checkpoint }) => checkpoint === old)) changes.push(...clearCheckpoint(state, old));
    }
    return [...changes, targets.set(id, { ...record, input, checkpoint: made.get(key) as number })];
  });
}
