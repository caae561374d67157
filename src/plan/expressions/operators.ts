/** Comparisons, logic, choices and arrays: what works on any type. */
import { type Sql, sql } from "../../base/googlesql.ts";
import { type Code, join, js, list } from "../../base/javascript.ts";
import { SCALAR_TYPES } from "../../kernel/types.ts";
import type { Definition, Form, JsWriter } from "./definition.ts";
import { type Expr, isLiteral, ORDERED_TYPES, type Typed } from "./expr.ts";
import { sqlTypeName } from "./types.ts";

const COMPARABLE = [...ORDERED_TYPES, "bytes"] as const;

const isText = ({ type }: Typed): boolean => ["string", "bytes", "json", "geography"].includes(type);
const bare = (text: string): string => (/^[\w.:+-]+$/.test(text) ? text : JSON.stringify(text));

// Comparisons. The map form of a condition is lowered to these too, and `takes` says what it may test.

function comparison(operator: string, code: Code, opposite: string, does: string): Definition {
  const isEquality = operator.length === 1 ? operator === "=" : operator === "!=";
  const run: Form["run"] = ([a, b], scope, { args }) => {
    if (!isText(args[0])) return js`(${a} ${code} ${b})`;
    return isEquality
      ? js`(${scope.call("equalTexts", a, b)} ${code} true)`
      : js`(${scope.call("compareTexts", a, b)} ${code} 0)`;
  };
  return {
    operator,
    usage: `a ${operator} b`,
    does,
    example: [`'a' ${operator} 'b'`, /[<!]/.test(operator) ? "TRUE" : "FALSE"],
    forms: [{ takes: ["T", "T"], only: COMPARABLE, gives: "boolean", run }],
    takes: isEquality ? SCALAR_TYPES : ORDERED_TYPES,
    // NaN fails a comparison and its opposite alike.
    oppositeSql: ([a, b], { args }) => (args[0].type === "float" ? undefined : sql`${a} ${sql.raw(opposite)} ${b}`),
    words: ([column, value]) => `${column} ${operator} ${bare(value)}`,
  };
}

export const eq: Definition = comparison("=", js`===`, "!=", "Equal. Text is compared byte for byte.");
export const notEqual: Definition = comparison("!=", js`!==`, "=", "Not equal. It may be written `<>`.");
export const lt: Definition = comparison("<", js`<`, ">=", "Less. Text is ordered by code point.");
export const lte: Definition = comparison("<=", js`<=`, ">", "Less or equal.");
export const gt: Definition = comparison(">", js`>`, "<=", "Greater.");
export const gte: Definition = comparison(">=", js`>=`, "<", "Greater or equal.");

export const between: Definition = {
  operator: "BETWEEN",
  usage: "a [NOT] BETWEEN low AND high",
  does: "Whether `low <= a AND a <= high`.",
  example: ["404 BETWEEN 400 AND 499", "TRUE"],
  forms: [{ takes: ["T", "T", "T"], only: COMPARABLE, gives: "boolean", run: "isBetween", takesNulls: true }],
  sql: ([value, low, high]) => sql`${value} BETWEEN ${low} AND ${high}`,
};

export const oneOf: Definition = {
  operator: "IN",
  usage: "a [NOT] IN (b, …)",
  does: "Whether it equals one of them. If it does not and one is null, the result is null.",
  example: ["'GET' IN ('GET', 'HEAD')", "TRUE"],
  forms: [
    {
      takes: ["T", "T..."],
      only: COMPARABLE,
      gives: "boolean",
      takesNulls: true,
      run: ([value, ...others], scope, { args }) =>
        args.slice(1).every(isLiteral)
          ? scope.call(
              isText(args[0]) ? "isInTexts" : "isInSet",
              value,
              scope.constant("set", scope.call(isText(args[0]) ? "setOfTexts" : "setOf", list(others))),
            )
          : scope.call("isAmong", value, list(others)),
    },
  ],
  takes: SCALAR_TYPES,
  sql: ([value, ...others]) => (others.length === 0 ? sql`FALSE` : sql`${value} IN (${sql.join(others)})`),
  words: ([column, ...values]) => `${column} in (${values.map(bare).join(", ")})`,
};

export const inArray: Definition = {
  operator: "IN UNNEST",
  usage: "a [NOT] IN UNNEST(array)",
  does: "Whether it equals one of the elements.",
  example: ["3 IN UNNEST([1, 2])", "FALSE"],
  forms: [{ takes: ["T", "T[]"], only: COMPARABLE, gives: "boolean", run: "isAmong", takesNulls: true }],
  sql: ([value, array]) => sql`${value} IN UNNEST(${array})`,
};

const isRun: Form["run"] = ([value], _, { args: [, part] }) =>
  js`(${value} === ${part.kind === "part" && /TRUE|FALSE/.test(part.text) ? part.text === "TRUE" : null})`;

export const is: Definition = {
  operator: "IS",
  usage: "a IS [NOT] NULL, TRUE or FALSE",
  does: "Whether it is that value. The result is never null.",
  example: ["NULL IS NOT TRUE", "TRUE"],
  forms: [
    { takes: ["T", "part"], parts: ["NULL"], gives: "boolean", run: isRun, takesNulls: true },
    { takes: ["boolean", "part"], parts: ["TRUE", "FALSE", "UNKNOWN"], gives: "boolean", run: isRun, takesNulls: true },
  ],
};

export const notDistinct: Definition = {
  operator: "IS NOT DISTINCT FROM",
  usage: "a IS [NOT] DISTINCT FROM b",
  does: "As `!=` and `=`, but null equals null, and the result is never null.",
  example: ["1 IS DISTINCT FROM NULL", "TRUE"],
  forms: [{ takes: ["T", "T"], only: COMPARABLE, gives: "boolean", run: "isNotDistinct", takesNulls: true }],
};

function extreme(name: string, result: string, run: "greatest" | "least"): Definition {
  return {
    usage: `${name}(a, …)`,
    does: `The ${run} of them, or null if one is null.`,
    example: [`${name}(3, 10, 7)`, result],
    forms: [{ takes: ["T..."], only: COMPARABLE, gives: "T", run: (args, scope) => scope.call(run, list(args)) }],
  };
}

export const GREATEST: Definition = extreme("GREATEST", "10", "greatest");
export const LEAST: Definition = extreme("LEAST", "3", "least");

// Logic

/** One operand that is `decisive` settles the result, and those after it are not evaluated. */
function connective(decisive: boolean): Form {
  const run = (args: readonly Code[], scope: JsWriter): Code => {
    const names = args.map(() => scope.temporary());
    const settles = args.map((arg, index) => js`(${names[index]} = ${arg}) === ${decisive}`);
    const unknown = names.map((name) => js`${name} === null`);
    return js`(${join(settles, " || ")} ? ${decisive} : ${join(unknown, " || ")} ? null : ${!decisive})`;
  };
  return { takes: ["boolean", "boolean..."], gives: "boolean", run, takesNulls: true };
}

export const and: Definition = {
  operator: "AND",
  usage: "a AND b",
  does: "False if one is false, and otherwise null if one is null. It stops at the first that is false.",
  example: ["NULL AND FALSE", "FALSE"],
  forms: [connective(false)],
};

export const or: Definition = {
  operator: "OR",
  usage: "a OR b",
  does: "True if one is true, and otherwise null if one is null. It stops at the first that is true.",
  example: ["NULL OR TRUE", "TRUE"],
  forms: [connective(true)],
};

export const negation: Definition = {
  operator: "NOT",
  usage: "NOT a",
  does: "The opposite. That of null is null, so a `where` drops the row.",
  example: ["NOT 1 = 2", "TRUE"],
  forms: [{ takes: ["boolean"], gives: "boolean", run: ([value]) => js`(!${value})` }],
};

// Choices, which evaluate only what they choose

/** Tests and results take turns, and the last is the result where no test holds. */
function choose<Written>(
  args: readonly Written[],
  branch: (test: Written, then: Written, otherwise: Written) => Written,
): Written {
  let result = args[args.length - 1];
  for (let at = args.length - 3; at >= 0; at -= 2) result = branch(args[at], args[at + 1], result);
  return result;
}

const conditional: Form = {
  takes: ["boolean", "T", "T"],
  gives: "T",
  takesNulls: true,
  run: (args) => js`(${choose(args, (test, then, otherwise) => js`${test} === true ? ${then} : ${otherwise}`)})`,
};

function casesSql(args: readonly Sql[]): Sql {
  const cases = [...args.slice(0, -1), sql`ELSE ${args[args.length - 1]}`];
  return sql`${choose(cases, (test, then, otherwise) => sql`WHEN ${test} THEN ${then} ${otherwise}`)} END`;
}

export const IF: Definition = {
  usage: "IF(condition, a, b)",
  does: "`a` if the condition is true, and otherwise `b`.",
  example: ["IF(503 >= 500, 'error', 'ok')", "'error'"],
  forms: [conditional],
};

export const caseWhen: Definition = {
  operator: "CASE",
  usage: "CASE WHEN condition THEN a … [ELSE b] END",
  does: "The result of the first condition that is true.",
  example: ["CASE WHEN 404 >= 500 THEN 'server' WHEN 404 >= 400 THEN 'client' END", "'client'"],
  forms: [{ ...conditional, repeats: [0, 2] }],
  sql: (args) => sql`CASE ${casesSql(args)}`,
};

export const caseOf: Definition = {
  operator: "CASE",
  usage: "CASE value WHEN other THEN a … [ELSE b] END",
  does: "The result of the first that the value equals.",
  example: ["CASE 'ja' WHEN 'en' THEN 1 WHEN 'ja' THEN 2 ELSE 0 END", "2"],
  forms: [
    {
      takes: ["U", "U", "T", "T"],
      repeats: [1, 3],
      only: COMPARABLE,
      gives: "T",
      takesNulls: true,
      run: ([value, ...cases], scope) =>
        scope.named(value, (name) =>
          choose(cases, (other, then, otherwise) => js`${scope.call("isEqual", name, other)} ? ${then} : ${otherwise}`),
        ),
    },
  ],
  sql: ([value, ...cases]) => sql`CASE ${value} ${casesSql(cases)}`,
};

const firstValue: Form["run"] = (args) => js`(${join(args, " ?? ")})`;

export const IFNULL: Definition = {
  usage: "IFNULL(a, b)",
  does: "`a`, or `b` if that is null.",
  example: ["IFNULL(NULL, 'other')", "'other'"],
  forms: [{ takes: ["T", "T"], gives: "T", run: firstValue, takesNulls: true }],
};

export const COALESCE: Definition = {
  usage: "COALESCE(a, …)",
  does: "The first that is not null.",
  example: ["COALESCE(NULL, 2, 3)", "2"],
  forms: [{ takes: ["T..."], gives: "T", run: firstValue, takesNulls: true }],
};

export const NULLIF: Definition = {
  usage: "NULLIF(a, b)",
  does: "`a`, or null if it equals `b`.",
  example: ["NULLIF('-', '-')", "CAST(NULL AS STRING)"],
  forms: [{ takes: ["T", "T"], only: COMPARABLE, gives: "T", run: "unlessEqual", takesNulls: true }],
};

// Arrays

const arrayRun = (args: readonly Code[], scope: JsWriter, { args: elements }: { args: readonly Expr[] }): Code =>
  elements.every(isLiteral) ? scope.constant("array", list(args)) : list(args);

export const array: Definition = {
  operator: "[…]",
  usage: "[a, …]",
  does: "An array. `ARRAY<INT64>[]` names the type of its elements.",
  example: ["[1, 2.5]", "[1.0, 2.5]"],
  forms: [{ takes: ["T..."], gives: "T[]", run: arrayRun, takesNulls: true }],
  sql: (args, call) => sql`${sql.raw(call.type === "record" ? "" : sqlTypeName(call))}[${sql.join(args)}]`,
};

export const element: Definition = {
  operator: "a subscript",
  usage: "array[OFFSET(n)]",
  does: "An element, counted from 0, as with `array[n]`. `ORDINAL` counts from 1. Past the end is an error, and with `SAFE_OFFSET` and `SAFE_ORDINAL` null.",
  example: ["['a', 'b'][SAFE_OFFSET(1)]", "'b'"],
  forms: [{ takes: ["T[]", "integer", "part"], gives: "T", run: "elementAt" }],
  sql: ([array, position, how]) => sql`${array}[${how}(${position})]`,
};

export const ARRAY_LENGTH: Definition = {
  usage: "ARRAY_LENGTH(array)",
  does: "How many elements it has.",
  example: ["ARRAY_LENGTH(['a', 'b'])", "2"],
  forms: [{ takes: ["T[]"], gives: "integer", run: ([array]) => js`(${array}).length` }],
};

/** Only an argument, which reaches its function as a count and a part. */
export const interval: Definition = {
  operator: "INTERVAL",
  forms: [{ takes: ["integer", "part"], gives: "interval", run: ([count]) => count }],
  sql: ([count, part]) => sql`INTERVAL ${count} ${part}`,
};

export const plus: Definition = {
  operator: "+",
  forms: [{ takes: ["T"], only: ["integer", "float", "numeric", "bignumeric"], gives: "T", run: ([value]) => value }],
};

// Tests that only the map form has

const testOf = (run: Form["run"], takesNulls?: true): Form[] => [
  { takes: ["T", "T"], gives: "boolean", run, takesNulls },
];

/** Unlike `!=`, it holds of null. */
export const ne: Definition = {
  ...notEqual,
  usage: undefined,
  forms: testOf((args, scope) => js`(!${scope.call("isEqual", ...args)})`, true),
};

export const contains: Definition = {
  takes: ["string"],
  forms: testOf((args, scope) => js`(${scope.call("bytePosition", ...args)} > 0)`),
  sql: ([value, text]) => sql`STRPOS(${value}, ${text}) > 0`,
  words: ([column, text]) => `${column} contains ${bare(text)}`,
};

/** Of a repeated column. */
export const hasElement: Definition = {
  takes: ORDERED_TYPES,
  forms: testOf("hasElement"),
  sql: ([elements, value]) => sql`${value} IN UNNEST(${elements})`,
  words: ([column, value]) => `${column} contains ${bare(value)}`,
};

export const startsWith: Definition = {
  takes: ["string"],
  forms: testOf("hasPrefix"),
  sql: ([value, text]) => sql`STARTS_WITH(${value}, ${text})`,
  words: ([column, text]) => `${column} starts with ${bare(text)}`,
};

export const matches: Definition = {
  takes: ["string"],
  forms: testOf("matches"),
  notInSql: "BigQuery's regular expressions are not JavaScript's",
  words: ([column, pattern]) => `${column} matches ${pattern}`,
};

/** An empty list counts as null. */
export const isNull: Definition = {
  takes: [...SCALAR_TYPES, "record"],
  forms: testOf(
    (_, scope, { args: [column] }) => scope.call(column.repeated ? "isEmptyList" : "isNullAt", scope.slotOf(column)),
    true,
  ),
  sql: ([value], { args }) => (args[0].repeated ? sql`ARRAY_LENGTH(${value}) = 0` : sql`${value} IS NULL`),
  oppositeSql: ([value], { args }) => (args[0].repeated ? sql`ARRAY_LENGTH(${value}) > 0` : sql`${value} IS NOT NULL`),
  words: ([column]) => `${column} is null`,
};
