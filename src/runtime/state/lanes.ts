import { isDeepStrictEqual } from "node:util";
import type { Change, State } from "./store.ts";
import { lanePrefix, targets } from "./tables.ts";

function tablesOf(state: State, lane: number): string[] {
  return state.tableNames().filter((name) => name.startsWith(lanePrefix(lane)));
}

function contentsOf(state: State, lane: number): Map<string, ReadonlyMap<string, unknown>> {
  return new Map(tablesOf(state, lane).map((name) => [name.slice(lanePrefix(lane).length), state.entries(name)]));
}

export function hasProgress(state: State, lane: number): boolean {
  return tablesOf(state, lane).some((name) => name.endsWith("/position"));
}

export function areLevel(state: State, a: number, b: number): boolean {
  return a === b || isDeepStrictEqual(contentsOf(state, a), contentsOf(state, b));
}

export function copyLane(state: State, from: number, to: number): Change[] {
  return [...contentsOf(state, from)].flatMap(([name, entries]) =>
    Array.from(entries, ([key, value]): Change => [lanePrefix(to) + name, key, value]),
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
