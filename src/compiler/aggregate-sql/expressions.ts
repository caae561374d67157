import { type Sql, sql } from "../../base/googlesql.ts";
import { scalarType } from "../../connectors/bigquery/googlesql.ts";
import { EXIT, UserError } from "../../kernel/errors.ts";
import type { Env, Field, ScalarType } from "../../kernel/types.ts";
import { parseLiteral } from "../../kernel/values/literal.ts";
import { definitionOf } from "../../plan/expressions/calls.ts";
import { type Call, columnsIn, type Expr, isConnective, isLiteral, nodesIn } from "../../plan/expressions/expr.ts";

/** A value in a query. */
export interface Operand {
  readonly value: Sql;
  readonly type: Field["type"];
  /** What a null stands for. */
  readonly fallback?: Sql;
}

/** Writes the spec's values. What comes from the environment becomes a parameter, so that the text may be shown. */
export class Literals {
  readonly parameters = new Map<string, string>();

  constructor(
    private readonly timezone: string,
    private readonly env: Env,
  ) {}

  of(constant: Expr): Sql {
    const { type } = constant;
    const literal = nodesIn(constant, "text", "env");
    const names = literal.flatMap((part) => (part.kind === "env" ? part.name : []));
    const unset = names.find((name) => this.env[name] === undefined);
    if (unset) throw new UserError(`the environment variable ${unset} is not set`, EXIT.checkFailed);
    const text = literal.map((part) => (part.kind === "env" ? this.env[part.name] : part.text)).join("");
    const parsed = type === "string" ? { canonical: text } : parseLiteral(type as ScalarType, text, this.timezone);
    if ("fault" in parsed) throw new UserError(`the value of ${names.join(" and ")} ${parsed.fault}`, EXIT.checkFailed);

    let value = sql`${parsed.canonical}`;
    if (names.length > 0) {
      value = sql`@value_${this.parameters.size}`;
      this.parameters.set(value.text.slice(1), parsed.canonical);
    }
    return type === "string" ? value : sql`CAST(${value} AS ${scalarType(type as ScalarType)})`;
  }
}

/** `leaf` writes what depends on where the expression stands: a column, a field or an element. */
export function valueSql(expr: Expr, leaf: (node: Expr) => Sql, literals: Literals): Sql {
  if (isLiteral(expr)) return literals.of(expr);
  // The checker and `readColumn` see to it that the table has the value in its type already.
  if (expr.kind === "convert") return valueSql(expr.args[0], leaf, literals);
  if (expr.kind !== "call") return leaf(expr);
  return callSql(
    expr,
    expr.args.map((arg) => valueSql(arg, leaf, literals)),
  );
}

function callSql(call: Call, args: readonly Sql[]): Sql {
  const written = definitionOf(call.name).sql?.(args, call);
  if (!written) throw new Error(`the checker refuses \`${call.name}\``);
  return written;
}

/**
 * True where the condition holds, and otherwise false or null, so it must not be negated. A test of a null fails, and
 * its `not` holds. Each `not` is carried down to the tests, since BigQuery prunes partitions only by bare comparisons.
 */
export function conditionSql(condition: Expr, operandOf: (column: string) => Operand, literals: Literals): Sql {
  function write(condition: Expr, negated: boolean): Sql {
    if (condition.kind === "not") return write(condition.args[0], !negated);
    if (isConnective(condition)) {
      const all = (condition.kind === "all") !== negated;
      const parts = condition.args.map((inner) => write(inner, negated));
      return parts.length === 0 ? sql`${all}` : sql`(${sql.join(parts, all ? " AND " : " OR ")})`;
    }
    if (condition.kind !== "call") throw new Error(`a ${condition.kind} is no test`);
    if (condition.name === "ne") return write({ ...condition, name: "eq" }, !negated);
    const test = (subject: Sql): Sql => {
      const args = condition.args.map((arg) => valueSql(arg, () => subject, literals));
      if (!negated) return callSql(condition, args);
      return definitionOf(condition.name).oppositeSql?.(args, condition) ?? sql`NOT (${callSql(condition, args)})`;
    };
    const operand = operandOf(columnsIn(condition)[0]);
    if (condition.name === "isNull") return test(filled(operand));
    const { value, fallback } = operand;
    if (fallback) return sql`(${test(value)} OR ${value} IS NULL AND ${test(fallback)})`;
    return negated ? sql`(${test(value)} OR ${value} IS NULL)` : test(value);
  }
  return write(condition, false);
}

export function filled({ value, fallback }: Operand): Sql {
  return fallback ? sql`IFNULL(${value}, ${fallback})` : value;
}

export const NOT_WHITESPACE = String.raw`[^\t-\r\p{Z}\x{85}]+`;

/** Null comes last in both directions. NaN is the greatest float, where BigQuery makes it the least. */
export function ordering({ value, type }: Operand, descending = false): Sql {
  const direction = sql.raw(`${descending ? "DESC" : "ASC"}`);
  const terms = type === "float" ? [sql`IS_NAN(${value})`, value] : [value];
  return sql.join([sql`${value} IS NULL`, ...terms.map((term) => sql`${term} ${direction}`)]);
}

const DAY = 86_400;

/** Gives `value` a name within `body`, so that it is written once. */
function named(name: string, value: Sql, body: (name: Sql) => Sql): Sql {
  return sql`(SELECT ${body(sql.raw(name))} FROM UNNEST([${value}]) AS ${sql.raw(name)})`;
}

/** The rule of the kernel's `windowStarts`, in epoch seconds. */
export function windowStart(timestamp: Sql, size: number, zone: string): Sql {
  const time = sql`UNIX_SECONDS(${timestamp})`;
  const origin = size % (7 * DAY) === 0 ? 4 * DAY : 0;
  const floor = (at: Sql): Sql => sql`${at} - MOD(MOD(${at} - ${origin}, ${size}) + ${size}, ${size})`;
  const offsetAt = (at: Sql): Sql =>
    sql`(UNIX_SECONDS(TIMESTAMP(DATETIME(TIMESTAMP_SECONDS(${at}), ${zone}))) - ${at})`;
  if (zone === "UTC") return sql`TIMESTAMP_SECONDS(${floor(time)})`;
  return named("shift", offsetAt(time), (offset) => {
    const localStart = (by: Sql): Sql => floor(sql`${time} + ${by}`);
    if (size >= DAY) return sql`TIMESTAMP(DATETIME(TIMESTAMP_SECONDS(${localStart(offset)})), ${zone})`;
    const startUnder = (by: Sql): Sql => sql`(${localStart(by)} - ${by})`;
    // Where the clocks changed since the window began, it began by the earlier offset.
    return named("earlier", offsetAt(startUnder(offset)), (earlier) =>
      named("start", startUnder(earlier), (start) => {
        const tooLate = sql`${earlier} != ${offset} AND ${offsetAt(start)} = ${offset}`;
        return sql`TIMESTAMP_SECONDS(${start} - IF(${tooLate}, ${size}, 0))`;
      }),
    );
  });
}
