/** A typed expression as GoogleSQL. */
import { identifier, type Sql, sql } from "../../base/googlesql.ts";
import { scalarType } from "../../connectors/bigquery/googlesql.ts";
import { EXIT, UserError } from "../../kernel/errors.ts";
import type { Env, ScalarType } from "../../kernel/types.ts";
import { parseLiteral } from "../../kernel/values/literal.ts";
import { definitionOf } from "../../plan/expressions/calls.ts";
import {
  type Call,
  type Expr,
  fixedText,
  type FunctionName,
  isLiteral,
  nodesIn,
  type Typed,
  typeOfField,
} from "../../plan/expressions/expr.ts";
import { canFail } from "./errors.ts";

/** Writes the spec's values. What comes from the environment becomes a parameter, so that the text may be shown. */
export class Literals {
  readonly parameters = new Map<string, string>();

  constructor(
    readonly timezone: string,
    private readonly env: Env,
  ) {}

  of(constant: Expr): Sql {
    const { type } = constant;
    const literal = nodesIn(constant, "text", "env");
    const names = literal.flatMap((part) => (part.kind === "env" ? part.name : []));
    const unset = names.find((name) => this.env[name] === undefined);
    if (unset) throw new UserError(`the environment variable ${unset} is not set`, EXIT.checkFailed);
    const text = literal.map((part) => (part.kind === "env" ? this.env[part.name] : part.text)).join("");
    if (type === "bytes") return sql`FROM_BASE64(${text})`;
    const isAsWritten = type === "string" || (type === "float" && Object.is(Number(text), -0));
    const parsed = isAsWritten ? { canonical: text } : parseLiteral(type as ScalarType, text, this.timezone);
    if ("fault" in parsed) throw new UserError(`the value of ${names.join(" and ")} ${parsed.fault}`, EXIT.checkFailed);

    let value = sql`${parsed.canonical}`;
    if (names.length > 0) {
      value = sql`@value_${this.parameters.size}`;
      this.parameters.set(value.text.slice(1), parsed.canonical);
    } else if (type === "integer" && !parsed.canonical.startsWith("-")) return sql`${BigInt(parsed.canonical)}`;
    else if (type === "boolean") return parsed.canonical === "true" ? sql`TRUE` : sql`FALSE`;
    return type === "string" ? value : sql`CAST(${value} AS ${typeSql(constant)})`;
  }
}

export function typeSql({ type, repeated, fields = [] }: Typed): Sql {
  if (repeated) return sql`ARRAY<${typeSql({ type, fields })}>`;
  if (type !== "record") return scalarType(type as ScalarType);
  return sql`STRUCT<${sql.join(fields.map((field) => sql`${identifier(field.name)} ${typeSql(typeOfField(field))}`))}>`;
}

/** Gives `value` a name within `body`, so that it is written once. It cannot be an array. */
export function named(name: string, value: Sql, body: (name: Sql) => Sql): Sql {
  return sql`(SELECT ${body(sql.raw(name))} FROM UNNEST([${value}]) AS ${sql.raw(name)})`;
}

/** Writes what depends on where an expression stands: a column, a field, an element, or a column's conversion. */
export type Leaf = (node: Expr) => Sql;

export function valueSql(expr: Expr, leaf: Leaf, literals: Literals): Sql {
  if (isLiteral(expr)) return literals.of(expr);
  switch (expr.kind) {
    case "null":
      return expr.type === "raw" ? sql`NULL` : sql`CAST(NULL AS ${typeSql(expr)})`;
    case "zone":
      return sql`${literals.timezone}`;
    case "part":
      if (!/^[A-Z_]+(\([A-Z]+\))?$/.test(expr.text)) throw new Error(`${expr.text} is no part`);
      return sql.raw(expr.text);
    case "computed":
      return operandSql(expr.args[0], leaf, literals);
    case "member":
      return sql`(${valueSql(expr.args[0], leaf, literals)}).${identifier(expr.name)}`;
    case "call":
      return callSql(expr, argumentsSql(expr, leaf, literals), literals.timezone);
    default:
      return leaf(expr);
  }
}

/** The operators whose own words or brackets set off their operands, and the whole. */
const ENCLOSING: readonly FunctionName[] = ["CAST", "EXTRACT", "array", "caseWhen", "caseOf"];

const isOpen = ({ name }: Call): boolean => definitionOf(name).operator !== undefined && !ENCLOSING.includes(name);

function operandSql(expr: Expr, leaf: Leaf, literals: Literals): Sql {
  const value = valueSql(expr, leaf, literals);
  return expr.kind === "call" && isOpen(expr) && expr.type !== "interval" ? sql`(${value})` : value;
}

export function argumentsSql(call: Call, leaf: Leaf, literals: Literals): Sql[] {
  return call.args.map((arg) => (isOpen(call) ? operandSql : valueSql)(arg, leaf, literals));
}

export function callSql(call: Call, args: readonly Sql[], zone: string): Sql {
  const { name, args: operands, isSafe } = call;
  const { sql: own, operator, notInSql } = definitionOf(name);
  if (notInSql) throw new Error(`the checker refuses \`${name}\``);
  const safe = isSafe ? sql`SAFE.` : sql``;
  const hasJobZone = operands[1]?.kind === "zone";
  if (name === "CAST" && (!hasJobZone || zone === "UTC"))
    return sql`${isSafe ? sql`SAFE_` : sql``}CAST(${args[0]} AS ${typeSql(call)})`;
  if (hasJobZone && operands[0].type === "string") {
    const timestamp = timestampSql(operands[0], args, safe);
    return name === "DATE" ? sql`${safe}DATE(${timestamp}, ${zone})` : timestamp;
  }
  // BigQuery's CAST works in UTC, but each of these types has a function of its name that takes a zone.
  if (name === "CAST") return sql`${safe}${typeSql(call)}(${sql.join(args)})`;
  if ((name === "and" || name === "or") && operands.slice(1).some((operand) => canFail(operand)))
    return inOrder(args, name === "or");
  if (own) return sql`${safe}${own(args, call)}`;
  if (operator === undefined) return sql`${safe}${sql.raw(name)}(${sql.join(args)})`;
  return args.length === 1 ? sql`${sql.raw(operator)} ${args[0]}` : sql.join(args, ` ${operator} `);
}

/** Reads text in the job's zone unless it names its own, which `TIMESTAMP(text, zone)` refuses. */
function timestampSql(operand: Expr, [text, zone]: readonly Sql[], safe: Sql): Sql {
  const local = (text: Sql): Sql => sql`${safe}TIMESTAMP(${text}, ${zone})`;
  const either = (text: Sql): Sql =>
    sql`IF(SAFE.TIMESTAMP(${text}, "UTC") IS NULL, ${safe}TIMESTAMP(${text}), ${local(text)})`;
  if (/^\d+-\d+-\d+([ T][\d:.]+)?$/.test(fixedText([operand]) ?? "")) return local(text);
  // A constant stays out of a subquery, so that BigQuery can prune partitions by it.
  return isLiteral(operand) ? either(text) : named("given", text, either);
}

/** BigQuery may evaluate the operands of AND and OR in any order, and so meet an error that we never reach. */
function inOrder(args: readonly Sql[], isOr: boolean): Sql {
  const [decisive, operator] = isOr ? [sql`TRUE`, sql`OR`] : [sql`FALSE`, sql`AND`];
  return args.reduce((first, second) =>
    named("known", first, (known) => sql`IF(${known} IS ${decisive}, ${decisive}, ${known} ${operator} ${second})`),
  );
}
