/** Types a call: picks its form, coerces its arguments, and tries what can be tried of it offline. */
import { quote } from "../../base/wording.ts";
import * as kernel from "../../kernel/api/index.ts";
import { constantText, raised } from "../../kernel/functions/values.ts";
import { scratch } from "../../kernel/memory/heap.ts";
import { zoneNamed } from "../../kernel/time/zone.ts";
import type { ScalarType } from "../../kernel/types.ts";
import { parseLiteral } from "../../kernel/values/literal.ts";
import { definitionOf } from "../../plan/expressions/calls.ts";
import { type Form, type KernelName, type Parameter, ZONE } from "../../plan/expressions/definition.ts";
import {
  convert,
  type Expr,
  fixedText,
  type FunctionName,
  isLiteral,
  JOB_ZONE,
  ORDERED_TYPES,
  partsOf,
  text,
  TIME_TYPES,
  type Typed,
} from "../../plan/expressions/expr.ts";
import { readParameter, spellForm, sqlTypeName } from "../../plan/expressions/types.ts";
import type { Code } from "../../spec/diagnostics/codes.ts";
import { suggest } from "../../spec/diagnostics/near.ts";
import type { Site } from "../../spec/site.ts";
import { bestMatch, isArrayOfLiterals, isSameType, isUntyped, matchesByType, partIn } from "./signatures.ts";

/** A typed value, and where it was written. */
export interface Operand {
  readonly expr: Expr;
  readonly site: Site;
  /** The zone in which a string literal is read as a timestamp. Default: UTC. */
  readonly zone?: string;
}

const FAULT_CODES: Partial<Record<string, Code>> = {
  pattern: "bad-pattern",
  format: "bad-time-format",
  zone: "unknown-zone",
};

const isZone = (parameter?: Parameter): boolean => typeof parameter === "object" && parameter.prepare === ZONE.prepare;
const stringIn = (expr: Expr): string | undefined => (expr.kind === "text" ? expr.text : undefined);
/** The text of a literal of any type, unless it holds a variable. */
export const spellingOf = (expr: Expr): string | undefined => (isLiteral(expr) ? fixedText(partsOf(expr)) : undefined);

/** A call that makes one of these of strings is as good as a literal. Others may take long, or need a library. */
const PARSED_TYPES = [...TIME_TYPES, "json", "bytes"];

/** Undefined once a mistake is reported. */
export function typeCall(
  name: FunctionName,
  operands: readonly Operand[],
  site: Site,
  isSafe = false,
): Expr | undefined {
  const { forms = [] } = definitionOf(name);
  const match = bestMatch(
    forms,
    operands.map(({ expr }) => expr),
  );
  if (!match) {
    const texts = name === "CONCAT" || name === "join" ? asTexts(operands) : undefined;
    return texts ? typeCall(name, texts, site, isSafe) : reportMismatch(name, operands, site);
  }
  const { form, parameters, types, gives } = match;
  const args = operands.flatMap((operand, index) => coerce(operand, types[index]) ?? []);
  if (args.length < operands.length) return undefined;
  const literals = args.map(stringIn);
  for (const [index, parameter] of parameters.entries()) {
    const literal = literals[index];
    if (typeof parameter === "string" || literal === undefined) continue;
    const fault = faultOf(parameter.prepare, () => [literal]);
    const code = FAULT_CODES[parameter.name] ?? "bad-constant";
    if (fault) return operands[index].site.report(code, `${quote(literal)} cannot be used: ${fault}`);
  }
  const fault = form.fault?.(args.map(spellingOf));
  if (fault) return site.report("bad-constant", fault);
  const unread = !isSafe && PARSED_TYPES.includes(gives.type) && faultOnStrings(form, args, operands[0].zone);
  return unread
    ? site.report("bad-constant", `${name} cannot read this text: ${unread}`)
    : callOf(name, form, gives, args, isSafe);
}

/** Joining texts casts any other scalar to a string. */
function asTexts(operands: readonly Operand[]): Operand[] | undefined {
  const isScalar = ({ expr }: Operand): boolean =>
    !expr.repeated && (isUntyped(expr) || ORDERED_TYPES.some((type) => type === expr.type));
  if (!operands.every(isScalar) || operands.every(({ expr }) => expr.type === "string")) return undefined;
  return operands.map((operand) => ({ ...operand, expr: typeCast(operand, { type: "string" }, operand.site) as Expr }));
}

function callOf(name: FunctionName, form: Form, gives: Typed, args: readonly Expr[], isSafe: boolean): Expr {
  const zone = isZone(form.takes[args.length]) ? [JOB_ZONE] : [];
  const index = definitionOf(name).forms?.indexOf(form);
  return { ...gives, kind: "call", name, form: index, args: [...args, ...zone], ...(isSafe && { isSafe }) };
}

const runKernel = (name: KernelName, args: readonly unknown[]): unknown =>
  (kernel[name] as (...args: unknown[]) => unknown)(...args);

/** The error that a kernel function raises. */
function faultOf(name: KernelName, args: () => unknown[]): string | undefined {
  const { top } = scratch;
  runKernel(name, args());
  const { reason, value } = raised;
  [scratch.top, raised.reason] = [top, null];
  return reason === null ? undefined : value ? `it ${reason}` : reason;
}

/** The error of a call whose arguments are all string literals. */
function faultOnStrings({ takes, run }: Form, args: readonly Expr[], zone = "UTC"): string | undefined {
  const literals = args.flatMap((arg) => stringIn(arg) ?? []);
  if (typeof run !== "string" || literals.length < args.length) return undefined;
  const valueOf = (literal: string, index: number): unknown => {
    const parameter = takes[index];
    return typeof parameter === "object" ? runKernel(parameter.prepare, [literal]) : constantText(literal);
  };
  return faultOf(run, () => [...literals.map(valueOf), ...(isZone(takes[args.length]) ? [zoneNamed(zone)] : [])]);
}

function reportMismatch(name: FunctionName, operands: readonly Operand[], site: Site): undefined {
  const { forms = [], operator } = definitionOf(name);
  const called = operator === undefined ? name : /\w/.test(operator) ? operator : quote(operator);
  const args = operands.map(({ expr }) => expr);
  const withAnyPart = matchesByType(forms, args).map(({ form }) => form);
  const wrong = operands.find(({ expr }) => partIn(expr) !== undefined);
  if (wrong && withAnyPart.length > 0) {
    const part = partIn(wrong.expr) as string;
    const types = args.filter((arg) => partIn(arg) === undefined).map(sqlTypeName);
    const help = suggest(part, new Set(withAnyPart.flatMap(({ parts = [] }) => parts)));
    return wrong.site.report(
      "type-mismatch",
      `${called} cannot use ${part} with ${[...new Set(types)].join(" and ")}`,
      help,
    );
  }
  const given = args.length === 0 ? "no arguments" : `(${args.map(sqlTypeName).join(", ")})`;
  const message = `${called} cannot take ${given}`;
  if (name === "subtract" && args.every(({ type }) => TIME_TYPES.includes(type)))
    return site.report("type-mismatch", message, `write ${sqlTypeName(args[0])}_DIFF(a, b, part)`);
  const only = forms.find((form) => form.only)?.only?.map((type) => sqlTypeName({ type }));
  const signatures = [...new Set(forms.map(spellForm))].join("; ");
  const isMixed =
    args.some((arg) => arg.type === "string") && args.some((arg) => arg.type !== "string" && !isUntyped(arg));
  const help = `it takes ${signatures}${only ? `, with one type among ${only.join(", ")}` : ""}${isMixed ? ". CAST changes a value's type" : ""}`;
  return site.report("type-mismatch", message, help);
}

/** Makes a coercion that `coercionCost` allows. */
export function coerce(operand: Operand, to: Typed): Expr | undefined {
  const { expr, site } = operand;
  if (isSameType(expr, to)) return expr;
  if (!to.repeated || !isArrayOfLiterals(expr)) return typeCast(operand, to, site);
  const { repeated: _, ...element } = to;
  const args = expr.args.flatMap((arg) => coerce({ ...operand, expr: arg }, element) ?? []);
  return args.length === expr.args.length ? { ...to, kind: "call", name: "array", args } : undefined;
}

/** As in `NUMERIC '1.5'`, which unlike a cast is never rounded. */
export function typeLiteral(operand: Operand, type: ScalarType, site: Site): Expr | undefined {
  const literal = stringIn(operand.expr);
  const fault = literal !== undefined && literalFault(type, literal);
  if (fault) return operand.site.report("bad-constant", `${quote(literal)} is no ${sqlTypeName({ type })}: ${fault}`);
  return type === "json" ? typeCall("PARSE_JSON", [operand], site) : typeCast(operand, { type }, site);
}

function literalFault(type: ScalarType, literal: string): string | undefined {
  if (type === "json") return faultOf("parseJson", () => [constantText(literal)]);
  const parsed = type === "numeric" || type === "bignumeric" ? parseLiteral(type, literal, "UTC") : undefined;
  return parsed && "fault" in parsed ? `it ${parsed.fault}` : undefined;
}

export function typeCast(operand: Operand, to: Typed, site: Site, isSafe = false): Expr | undefined {
  const { expr } = operand;
  if (isSameType(expr, to)) return expr;
  if (expr.kind === "null" && (isUntyped(expr) || !to.repeated)) return { ...to, kind: "null" };
  if (isUntyped(expr) && to.repeated) return coerce(operand, to);
  const digits = to.repeated ? undefined : spellingOf(expr);
  const isExact = to.type === "numeric" || to.type === "bignumeric";
  if (digits !== undefined && expr.type === "integer" && (isExact || to.type === "float"))
    return convert(to.type, [text(digits)]);
  // A literal such as 0.1 is exact as a decimal, since it is read from its digits.
  if (digits !== undefined && expr.type === "float" && isExact)
    return typeCast({ ...operand, expr: text(digits) }, to, site, isSafe);

  const form = definitionOf("CAST").forms?.find(
    ({ takes, gives }) => gives === to.type && readParameter(takes[0]).type === expr.type,
  );
  if (!form || expr.repeated || to.repeated)
    return site.report("type-mismatch", `there is no CAST from ${sqlTypeName(expr)} to ${sqlTypeName(to)}`);
  const fault = !isSafe && faultOnStrings(form, [expr], operand.zone);
  if (fault)
    return operand.site.report("bad-constant", `${quote(stringIn(expr) ?? "")} is no ${sqlTypeName(to)}: ${fault}`);
  return callOf("CAST", form, to, [expr], isSafe);
}
