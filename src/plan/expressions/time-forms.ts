/** What the functions of times share. */
import { WEEK_PARTS } from "../../kernel/functions/time-parts.ts";
import type { TimeType } from "../../kernel/time/canonical.ts";
import type { Definition, Form } from "./definition.ts";

export const CLOCK_PARTS = ["MICROSECOND", "MILLISECOND", "SECOND", "MINUTE", "HOUR"];
/** Those that an interval can count. */
export const DATE_SPANS = ["DAY", "WEEK", "MONTH", "QUARTER", "YEAR"];
/** Those that have a first day. */
export const PERIODS = [...DATE_SPANS, "ISOWEEK", "ISOYEAR", ...WEEK_PARTS];

/** One function's form for each type of time. */
export type Family = Record<TimeType, Form>;

/** The types that the function named after a type takes. Its own comes first, and so is what a string literal is. */
const TAKEN: Record<TimeType, readonly TimeType[]> = {
  date: ["date", "datetime", "timestamp"],
  datetime: ["datetime", "timestamp"],
  timestamp: ["timestamp", "datetime"],
  time: ["time"],
};

/** The function of a family that is named after `type`, as `DATE_ADD` is. */
export function member(
  family: Family,
  type: TimeType,
  usage: string,
  does: string,
  example: Definition["example"],
): Definition {
  return { usage, does, example, forms: TAKEN[type].map((taken) => family[taken]) };
}
