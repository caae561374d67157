import { identifier, type Sql, sql } from "../../base/googlesql.ts";
import type { Field } from "../../kernel/types.ts";
import { definitionOf } from "../../plan/expressions/calls.ts";
import { columnsIn, type Expr, isConnective, isLiteral, type Node } from "../../plan/expressions/expr.ts";
import { canFail } from "./errors.ts";
import { argumentsSql, callSql, type Leaf, type Literals, named, valueSql } from "./values.ts";

/** A value in a query. */
export interface Operand {
  readonly value: Sql;
  readonly type: Field["type"];
  /** What a null stands for. */
  readonly fallback?: Sql;
}

/** For an expression whose only leaves are columns. */
export function columnLeaf(operandOf: (column: string) => Operand): Leaf {
  return (node) => {
    const { name, members = [] } = node as Node<"column">;
    return sql.join([filled(operandOf(name)), ...members.map(identifier)], ".");
  };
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
      if (parts.length < 2) return parts[0] ?? sql`${all}`;
      if (!condition.args.slice(1).some((inner) => canFail(inner)))
        return sql`(${sql.join(parts, all ? " AND " : " OR ")})`;
      // Only a CASE is sure to stop at the part that decides.
      const cases = parts.map((part) =>
        all ? sql`WHEN (${part}) IS NOT TRUE THEN FALSE` : sql`WHEN ${part} THEN TRUE`,
      );
      return sql`CASE ${sql.join(cases, " ")} ELSE ${all} END`;
    }
    if (condition.kind === "computed")
      return writtenTestSql(condition.args[0], negated, columnLeaf(operandOf), literals);
    if (condition.kind !== "call") throw new Error(`a ${condition.kind} is no test`);
    if (condition.name === "ne") return write({ ...condition, name: "eq" }, !negated);
    const test = (subject: Sql): Sql => {
      const args = argumentsSql(condition, () => subject, literals);
      const plain = callSql(condition, args, literals.timezone);
      return negated ? (definitionOf(condition.name).oppositeSql?.(args, condition) ?? sql`NOT (${plain})`) : plain;
    };
    const operand = operandOf(columnsIn(condition)[0]);
    if (condition.name === "isNull") return test(filled(operand));
    const { value, fallback } = operand;
    if (fallback) return sql`(${test(value)} OR ${value} IS NULL AND ${test(fallback)})`;
    return negated ? sql`(${test(value)} OR ${value} IS NULL)` : test(value);
  }
  return write(condition, false);
}

/** A test in GoogleSQL. With `negated`, it is true where the test is false or null. */
function writtenTestSql(test: Expr, negated: boolean, leaf: Leaf, literals: Literals): Sql {
  const isOpposed = test.kind === "call" && test.name === "negation" && !negated;
  const inner = isOpposed ? test.args[0] : test;
  if (inner.kind === "call" && (isOpposed || negated) && definitionOf(inner.name).oppositeSql) {
    const args = argumentsSql(inner, leaf, literals);
    const opposite = definitionOf(inner.name).oppositeSql?.(args, inner);
    const nulls = args.filter((_, at) => negated && !isLiteral(inner.args[at])).map((arg) => sql`${arg} IS NULL`);
    if (opposite) return sql`(${sql.join([opposite, ...nulls], " OR ")})`;
  }
  const value = sql`(${valueSql(test, leaf, literals)})`;
  return negated ? sql`${value} IS NOT TRUE` : value;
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
