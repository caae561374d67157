import type { Arena } from "./arena.ts";
import type { Reader, Writer } from "./bytes.ts";
import type { Bytes } from "./splitter.ts";

/**
 * One measure's share of a group's partial, which lies at `at` in an arena. Its result depends neither on the order of
 * the rows, nor on how they were divided among partials, nor on the order in which those were merged.
 */
export interface Measure {
  /** In bytes, a multiple of 8. */
  readonly width: number;
  /** Takes the canonical text of a value that is not null. */
  readonly add: (arena: Arena, at: number, cells: Bytes, start: number, end: number) => void;
  write(arena: Arena, at: number, out: Writer): void;
  /** Takes what `write` wrote. */
  merge(arena: Arena, at: number, partial: Reader): void;
  /** Sees each distinct value of a whole group, in order and as sortable bytes, just before `finish`. */
  observe?(arena: Arena, at: number, value: Bytes, start: number, count: number): void;
  /** Canonical text, null, or `OVERFLOW`. */
  finish(arena: Arena, at: number): Outcome;
}

export const OVERFLOW = Symbol("overflow");
export type Outcome = string | null | typeof OVERFLOW;
