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

const isNothing = ({ error, value }: Answer) => !!error || ["null", "[]"].includes(JSON.stringify(value));

const isNear = (a: unknown, b: unknown) =>
  typeof a === "number" && typeof b === "number" && Math.abs(a - b) <= Math.abs(b) * 2 ** -50;

/** A string or a NULL that stands for a time, with nothing to say of which type. */
const UNTYPED = /(?<!IF\(TRUE)(^|\(|, |FROM |[+-] )'\d{4}-|(^|\(|FROM |[+-] )NULL\b/;

/** Each reason, with a test of whether it is the one. */
export const KNOWN_DIFFERENCES: Record<string, (it: Disagreement) => boolean> = {
  "AND and OR stop at the operand that decides, and either may be the one to meet an error first": (it) =>
    (it.name === "and" || it.name === "or") &&
    [it.ours, it.theirs].some(({ error, isRefusal }) => error !== undefined && !isRefusal) &&
    [it.ours, it.theirs].some(({ value }) => typeof value === "boolean"),
  "a bad constant, pattern, format, path or zone is refused by `check`, and does not wait for a row": ({
    ours,
    theirs,
  }) => !!ours.isRefusal && /^bad-constant|cannot be used/.test(ours.error) && isNothing(theirs),
  "the last bit of a float's power or logarithm is up to the maths library": ({ name, ours, theirs }) =>
    /^(EXP|LN|LOG|LOG10|POW|POWER)$/.test(name) && isNear(ours.value, theirs.value),
  "a float is rounded exactly, where ZetaSQL may be out in the last bit": ({ name, ours, theirs }) =>
    /^(ROUND|TRUNC)$/.test(name) && isNear(ours.value, theirs.value),
  "the largest float rounds to itself at any place after the point, where ZetaSQL may overflow": ({ ours, theirs }) =>
    Math.abs(ours.value as number) === Number.MAX_VALUE && /overflow in function: (ROUND|TRUNC)/.test(theirs.error),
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
  "a JSON path need not be a literal": ({ theirs }) => /^JSONPath must be a string literal/.test(theirs.error),
  "a column reads JSON's own null as null, so a repeated one cannot hold it": ({ ours, theirs }) =>
    ours.type === "json[]" && /cannot hold null/.test(ours.error) && (theirs.value as unknown[])?.includes(null),
  "a bad regular expression or JSON path is an error even where there is nothing to search": ({ ours, theirs }) =>
    /regular expression (is not valid|that extracts)|JSON path is not/.test(ours.error) &&
    ["null", "[]"].includes(JSON.stringify(theirs.value)),
  "a subscript takes a bare NULL for an array, and not for JSON": ({ sql, theirs }) =>
    /^\(?NULL\)?\[/.test(sql) && theirs.type === "json",
  "a bare string or NULL is whichever type of time suits the rest of the call": ({ name, sql, ours, theirs }) =>
    /_(ADD|SUB|DIFF|TRUNC)$|^(EXTRACT|add|subtract|FORMAT_\w+)$/.test(name) &&
    UNTYPED.test(sql) &&
    (!!theirs.isRefusal || (ours.type !== theirs.type && (theirs.value ?? null) === null)),
  "`DATE` of a string that is no timestamp passes `check` after SAFE., and gives null": ({ ours, theirs }) =>
    /^Could not cast literal .* to type TIMESTAMP/s.test(theirs.error) && ours.value === null,
  "a part that a type lacks is refused by `check`, and does not wait for a row": ({ ours, theirs }) =>
    /^type-mismatch: \S+ cannot use [A-Z]/.test(ours.error) && isNothing(theirs),
  "a format element that a type lacks is an error, and is not copied out as text": ({ name, ours, theirs }) =>
    name.startsWith("FORMAT_") &&
    /%(?:E[\d*]?)?[A-Za-z]/.test(String(theirs.value)) &&
    (/has nothing for the element/.test(ours.error) || ours.value === null),
  "a huge number is no part of a date or a time, where ZetaSQL takes its last 32 bits": ({ name, sql, row, ours }) =>
    /^(DATE|DATETIME|TIME)$/.test(name) &&
    /(?<![\d.])\d{10}|<</.test(sql + JSON.stringify(row)) &&
    (/does not exist|years run from/.test(ours.error) || (sql.startsWith("SAFE.") && ours.value === null)),
  "a null time and an interval give null, however long the interval": ({ name, ours, theirs }) =>
    /^(add|subtract)$/.test(name) && ours.value === null && /^(int64 overflow|Interval field)/.test(theirs.error),
  "an interval may count milliseconds and microseconds, as in BigQuery": ({ ours, theirs }) =>
    !ours.isRefusal && /Invalid interval datetime field M(ICRO|ILLI)SECOND/.test(theirs.error),
  "a date that is taken as a datetime has hours, minutes and seconds too": ({ name, ours, theirs }) =>
    /^(DATETIME|TIMESTAMP)_(ADD|SUB|TRUNC)$/.test(name) &&
    ours.type === "datetime" &&
    !!theirs.isRefusal &&
    /does not support the (HOUR|MINUTE|\w*SECOND) date part/.test(theirs.error),
  "a timestamp has an ISO year even where its zone takes it past the year 9999": ({ name, sql, ours, theirs }) =>
    name.endsWith("_TRUNC") &&
    sql.includes("ISOYEAR") &&
    !ours.error &&
    /^Invalid date value: 2932897/.test(theirs.error),
};
