import { isDeepStrictEqual } from "node:util";
import { sourceType } from "../../connectors/registry.ts";
import type { SourceSpec } from "../../plan/options.generated.ts";
import type { Change, State } from "./store.ts";
import { checkpointPrefix, positions, targets } from "./tables.ts";

function tablesOf(state: State, checkpoint: number): string[] {
  return state.tableNames().filter((name) => name.startsWith(checkpointPrefix(checkpoint)));
}

/** The types of source in which a checkpoint has a position. */
function sourcesOf(state: State, checkpoint: number): SourceSpec["type"][] {
  const types = tablesOf(state, checkpoint).map((name) => name.split("/")[2] as SourceSpec["type"]);
  return [...new Set(types)].filter((type) => positions(checkpoint, type).in(state).size > 0);
}

export function hasProgress(state: State, checkpoint: number): boolean {
  return sourcesOf(state, checkpoint).length > 0;
}

/** Whether two checkpoints have got equally far. */
export function areLevel(state: State, a: number, b: number): boolean {
  return [...sourcesOf(state, a), ...sourcesOf(state, b)].every((type) => {
    const { reach = (position) => position } = sourceType({ type });
    return a === b || isDeepStrictEqual(reach(positions(a, type).in(state)), reach(positions(b, type).in(state)));
  });
}

export function copyCheckpoint(state: State, from: number, to: number): Change[] {
  return tablesOf(state, from).flatMap((name) =>
    Array.from(state.entries(name), ([key, value]): Change => [
      name.replace(checkpointPrefix(from), checkpointPrefix(to)),
      key,
      value,
    ]),
  );
}

/** Forgets a checkpoint's progress, in all sources or in one. */
export function clearCheckpoint(state: State, checkpoint: number, source?: string): Change[] {
  return tablesOf(state, checkpoint)
    .filter((name) => source === undefined || name.startsWith(`${checkpointPrefix(checkpoint)}${source}/`))
    .flatMap((name) => Array.from(state.entries(name).keys(), (key): Change => [name, key, null]));
}

/** Those of the targets whose tables have this input. */
export function checkpointsOf(state: State, input: string | undefined): number[] {
  const records = [...targets.in(state).values()].filter((record) => record.input === input);
  return [...new Set(records.map(({ checkpoint }) => checkpoint))];
}

export function checkpointsIn(state: State): number[] {
  return [...new Set(Array.from(targets.in(state).values(), ({ checkpoint }) => checkpoint))];
}
