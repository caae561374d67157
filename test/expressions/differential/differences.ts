// Where Rowcast is meant to differ from ZetaSQL.
import type { Result } from "./outcomes.ts";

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

export const KNOWN_DIFFERENCES: Record<string, (it: Disagreement) => boolean> = {
  "AND and OR stop at the operand that decides, and either may be the one to meet an error first": (it) =>
    (it.name === "and" || it.name === "or") &&
    [it.ours, it.theirs].some(({ error, isRefusal }) => error !== undefined && !isRefusal) &&
    [it.ours, it.theirs].some(({ value }) => typeof value === "boolean"),
};
