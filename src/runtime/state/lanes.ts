import { isDeepStrictEqual } from "node:util";
import type { Change, State } from "./store.ts";
import { lanePrefix, targets } from "./tables.ts";

function tablesOf(state: State, lane: number): string[] {
  return state.tableNames().filter((name) => name.startsWith(lanePrefix(lane)));
}

export function hasProgress(state: State, lane: number): boolean {
  return tablesOf(state, lane).some((name) => name.endsWith("/position"));
}

/** Whether two lanes have got equally far, whatever their entries under the `ignored` keys. */
export function areLevel(state: State, a: number, b: number, ignored: readonly string[]): boolean {
  const placeOf = (lane: number): Map<string, unknown> =>
    new Map(
      copyLane(state, lane, 0).flatMap(([table, key, value]) =>
        ignored.includes(key) ? [] : [[`${table}/${key}`, value]],
      ),
    );
  return a === b || isDeepStrictEqual(placeOf(a), placeOf(b));
}

export function copyLane(state: State, from: number, to: number): Change[] {
  return tablesOf(state, from).flatMap((name) =>
    Array.from(state.entries(name), ([key, value]): Change => [
      name.replace(lanePrefix(from), lanePrefix(to)),
      key,
      value,
    ]),
  );
}

/** Forgets a lane's progress, in all sources or in one. */
export function clearLane(state: State, lane: number, source?: string): Change[] {
  return tablesOf(state, lane)
    .filter((name) => source === undefined || name.startsWith(`${lanePrefix(lane)}${source}/`))
    .flatMap((name) => Array.from(state.entries(name).keys(), (key): Change => [name, key, null]));
}

export function lanesIn(state: State): number[] {
  return [...new Set(Array.from(targets.in(state).values(), ({ lane }) => lane))];
}
