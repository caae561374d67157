import type { Field } from "../../kernel/types.ts";
import { call, concat, definitionOf } from "../../plan/expressions/calls.ts";
import { column, connect, convert, type Expr, type FunctionName, not, pattern } from "../../plan/expressions/expr.ts";
import { sqlTypeName } from "../../plan/expressions/types.ts";
import type { WhereSpec } from "../../plan/options.generated.ts";
import { findColumn, hasType, type Scope } from "../../spec/scope.ts";
import type { Site } from "../../spec/site.ts";
import { checkConstant, readLiteral } from "../../spec/templates.ts";
import { coerce, type Operand } from "../expressions/calls.ts";
import { parseWritten, typeWritten } from "../expressions/checker.ts";
import type { Syntax } from "../expressions/parser.ts";
import { coercionCost } from "../expressions/signatures.ts";
import { readPattern } from "./patterns.ts";

export function readWhere(spec: WhereSpec | undefined, site: Site, scope: Scope): Expr | undefined {
  return spec === undefined ? undefined : connect("all", readEntries(spec, site, scope));
}

/** Unlike a `where`, it tells null from false. */
export function readCheck(spec: WhereSpec, site: Site, scope: Scope): Expr | undefined {
  if (typeof spec !== "string") return readWhere(spec, site, scope);
  const written = parseWritten(spec, site, scope);
  return written && typeWritten(written, scope, asCondition);
}

function asCondition(value: Operand): Expr | undefined {
  if (coercionCost(value.expr, { type: "boolean" }) < Infinity) return coerce(value, { type: "boolean" });
  return value.site.report(
    "type-mismatch",
    `a condition must be true or false, but this is ${sqlTypeName(value.expr)}`,
  );
}

/** Each side of an AND stands alone, so that it can drop a row whatever becomes of the other. */
function readExpression(source: string, site: Site, scope: Scope): Expr[] {
  const written = parseWritten(source, site, scope);
  const sides = (syntax: Syntax): Syntax[] =>
    syntax.kind === "operator" && syntax.name === "and" ? syntax.args.flatMap(sides) : [syntax];
  return written
    ? sides(written.syntax).flatMap((syntax) => typeWritten({ ...written, syntax }, scope, asCondition) ?? [])
    : [];
}

function readEntries(spec: WhereSpec, site: Site, scope: Scope): Expr[] {
  if (typeof spec === "string") return readExpression(spec, site, scope);
  return Object.entries(spec).flatMap(([key, value]): Expr | [] => {
    const here = site.at(key);
    const nested = (inner: unknown, at: Site): Expr => connect("all", readEntries(inner as WhereSpec, at, scope));
    if (key === "not") return not(nested(value, here));
    if (key === "any" || key === "all") {
      if (typeof value === "string") return nested(value, here);
      if (!Array.isArray(value)) return connect(key, readEntries(value as WhereSpec, here, scope));
      return connect(
        key,
        value.map((item, index) => nested(item, here.at(index))),
      );
    }
    const field = findColumn(scope, key, here.key, "the condition names");
    if (!field) return [];
    const test = (name: string, operand: unknown, at: Site): Expr | [] =>
      readTest(name, operand, at, field, scope) ?? [];
    if (typeof value === "string" || Array.isArray(value)) return test(Array.isArray(value) ? "in" : "eq", value, here);
    return connect(
      "all",
      Object.entries(value as object).flatMap(([name, operand]) => test(name, operand, here.at(name))),
    );
  });
}

/** The tests whose function has another name than their key. */
const FUNCTIONS: Record<string, FunctionName | undefined> = { in: "oneOf", starts_with: "startsWith" };

function readTest(key: string, operand: unknown, site: Site, field: Field, scope: Scope): Expr | undefined {
  const subject = column(field);
  if (key === "is_null") return operand ? call("isNull", subject) : not(call("isNull", subject));
  const name = key === "contains" && subject.repeated ? "hasElement" : (FUNCTIONS[key] ?? (key as FunctionName));
  const tested: Field = name === "hasElement" ? { ...field, mode: "nullable" } : field;
  if (!hasType(tested, site.key, `the test "${key}"`, definitionOf(name).takes ?? [])) return undefined;

  const constant = (text: string, at: Site): Expr => {
    const literal = readLiteral(text, at, scope.job);
    checkConstant(literal, text, at, field, scope.job.timezone);
    return convert(field.type, [concat(literal)]);
  };
  if (name === "matches") {
    const found = readPattern(operand as string, site);
    return found && call(name, subject, pattern(found));
  }
  if (name !== "oneOf") return call(name, subject, constant(operand as string, site));
  const values = (operand as string[]).map((it, index) => constant(it, site.at(index)));
  return { kind: "call", type: "boolean", name, args: [subject, ...values] };
}
