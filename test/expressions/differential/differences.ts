// Where Rowcast is meant to differ from ZetaSQL.
import type { Result } from "./outcomes.ts";
import { TEXT_DIFFERENCES } from "./text-samples.ts";
import { TIME_DIFFERENCES } from "./time-samples.ts";

/** One side's answer for one row. A refusal is an error too. */
type Answer = Result & { readonly type?: string; readonly isRefusal?: true };

/** The smallest part of an expression on which the two disagree. */
export interface Disagreement {
  readonly name: string;
  readonly sql: string;
  readonly zone: string;
  /** The columns that it reads. */
  readonly row: Record<string, unknown>;
  readonly ours: Answer;
  readonly theirs: Answer;
}

/** Each reason, with a test of whether it is the one. */
export type Differences = Record<string, (it: Disagreement) => boolean>;

const isNear = (a: unknown, b: unknown) =>
  typeof a === "number" && typeof b === "number" && Math.abs(a - b) <= Math.abs(b) * 2 ** -50;

export const KNOWN_DIFFERENCES: Differences = {
  "AND and OR stop at the operand that decides, and either may be the one to meet an error first": (it) =>
    (it.name === "and" || it.name === "or") &&
    [it.ours, it.theirs].some(({ error, isRefusal }) => error !== undefined && !isRefusal) &&
    [it.ours, it.theirs].some(({ value }) => typeof value === "boolean"),
  "a bad constant, pattern, format, path or zone is refused by `check`, and does not wait for a row": ({
    ours,
    theirs,
  }) =>
    !!ours.isRefusal && /^bad-constant|cannot be used/.test(ours.error) && (!!theirs.error || theirs.value === null),
  "the last bit of a float's power or logarithm is up to the maths library": ({ name, ours, theirs }) =>
    /^(EXP|LN|LOG|LOG10|POW|POWER)$/.test(name) && isNear(ours.value, theirs.value),
  "a bare NULL may stand for an array, or for bytes that are shifted": ({ sql, ours, theirs }) =>
    !ours.isRefusal &&
    /\bNULL\b/.test(sql) &&
    /(was|type) NULL|^Bitwise op|argument of RANGE_BUCKET/.test(theirs.error),
  "an array of literals coerces wherever its elements would": ({ sql, ours, theirs }) =>
    !ours.isRefusal &&
    /(?<![\w)\]])\[/.test(sql) &&
    /^No matching signature.*argument types: [^.]*ARRAY<(INT64|FLOAT64|STRING|DATE|\w*NUMERIC)>/.test(theirs.error),
  "a float literal that is out of range is refused, where ZetaSQL reads infinity": ({ ours, theirs }) =>
    /out of range for FLOAT64/.test(ours.error) && theirs.value === "Infinity",
  ...TEXT_DIFFERENCES,
  ...TIME_DIFFERENCES,
};
