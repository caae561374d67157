// Random expressions, made from the forms that functions declare.
import { type Definition, type Form, IMPLIED_ZONE } from "../../../src/plan/expressions/definition.ts";
import * as FUNCTIONS from "../../../src/plan/expressions/functions.ts";
import { readParameter, sqlTypeName } from "../../../src/plan/expressions/types.ts";
import type { Random } from "../../support/random.ts";
import { draw, SAMPLES } from "./samples.ts";

export interface Expression {
  readonly sql: string;
  /** The function's, or "" for a column or a literal. */
  readonly name: string;
  readonly operands: readonly Expression[];
}

export interface Signature {
  readonly name: string;
  readonly operator?: string;
  readonly form: Form;
}

const SCALARS = Object.keys(SAMPLES.values);
const TYPES = [...SCALARS, ...SCALARS.map((type) => `${type}[]`)];
/** Types that may stand where another is wanted, if only as literals. */
const COERCED = {
  float: ["integer", "numeric", "bignumeric"],
  numeric: ["integer", "float"],
  bignumeric: ["integer", "numeric", "float"],
  datetime: ["date"],
  "float[]": ["integer[]"],
};

const columnName = (type: string, number: number) => type.replace("[]", "s") + number;
export const COLUMNS = new Map(TYPES.flatMap((type) => [1, 2].map((number) => [columnName(type, number), type])));

const sqlType = (type: string) => sqlTypeName({ type: type.replace("[]", ""), repeated: type.endsWith("[]") });
const leaf = (sql: string): Expression => ({ sql, name: "", operands: [] });
const not = (random: Random) => random.pick(["", "", "NOT "]);

function cases(args: string[], random: Random) {
  const pairs = Array.from({ length: args.length >> 1 }, (_, at) => `WHEN ${args[2 * at]} THEN ${args[2 * at + 1]}`);
  return `${pairs.join(" ")}${random.below(4) > 0 ? ` ELSE ${args.at(-1)}` : ""} END`;
}

/** This build of ZetaSQL may never return from these on a decimal, so they are given floats. */
const FLOATS_ONLY = ["EXP", "LN", "LOG", "LOG10", "POW", "POWER"];

/** Of what is written neither as `NAME(a, b)`, nor as `a operator b` or `operator a`. */
const SPELLINGS: Record<string, (args: string[], random: Random, form: Form) => string> = {
  CAST: ([value], random, { gives }) => `${random.pick(["CAST", "CAST", "SAFE_CAST"])}(${value} AS ${sqlType(gives)})`,
  EXTRACT: ([part, value, zone]) => `EXTRACT(${part} FROM ${value}${zone ? ` AT TIME ZONE ${zone}` : ""})`,
  notEqual: ([a, b], random) => `${a} ${random.pick(["!=", "<>"])} ${b}`,
  between: ([value, low, high], random) => `${value} ${not(random)}BETWEEN ${low} AND ${high}`,
  oneOf: ([value, ...others], random) => `${value} ${not(random)}IN (${others.join(", ")})`,
  inArray: ([value, array], random) => `${value} ${not(random)}IN UNNEST(${array})`,
  is: ([value, part], random) => `${value} IS ${not(random)}${part}`,
  notDistinct: ([a, b], random) => `${a} IS ${not(random)}DISTINCT FROM ${b}`,
  like: ([value, pattern], random) => `${value} ${not(random)}LIKE ${pattern}`,
  caseWhen: (args, random) => `CASE ${cases(args, random)}`,
  caseOf: ([value, ...args], random) => `CASE ${value} ${cases(args, random)}`,
  array: (args) => `[${args.join(", ")}]`,
  element: ([array, position, how]) => `${array}[${how ? `${how}(${position})` : position}]`,
  jsonMember: ([json, name]) => `${json}[${name}]`,
  jsonElement: ([json, position]) => `${json}[${position}]`,
};
const SUBSCRIPTS = ["", "OFFSET", "ORDINAL", "SAFE_OFFSET", "SAFE_ORDINAL"];

/** Our own functions are in lower case. `ne` is the map form's alone, and an interval is only ever an argument. */
export const SIGNATURES: Signature[] = Object.entries<Definition>(FUNCTIONS)
  .filter(([name, { operator }]) => (operator || name === name.toUpperCase()) && name !== "ne" && name !== "interval")
  .flatMap(([name, { forms = [], operator }]) => forms.map((form) => ({ name, operator, form })))
  .filter(({ form }) => form.takes.every((it) => !/record|geography/.test(readParameter(it).type)))
  .filter(({ name, form }) => !FLOATS_ONLY.includes(name) || form.gives === "float");

export function literal(random: Random, type: string): string {
  if (!type.endsWith("[]")) return draw(random, SAMPLES.values[type]);
  const elements = Array.from({ length: random.below(5) }, () => literal(random, type.slice(0, -2)));
  return `${elements.length === 0 || random.below(4) === 0 ? sqlType(type) : ""}[${elements.join(", ")}]`;
}

/** What `T` must be for a form to give `type`: "" where it is free, and undefined where it cannot. */
function bindingFor({ gives, only, takes }: Form, type: string): string | undefined {
  if (!gives.startsWith("T")) return gives === type ? "" : undefined;
  if (gives === "T[]") return type.endsWith("[]") ? type.slice(0, -2) : undefined;
  if (takes.includes("T[]") && type.endsWith("[]")) return undefined;
  return !only || takes.includes("U") || only.includes(type) ? type : undefined;
}

interface Manner {
  /** How many calls may nest in the arguments. */
  readonly depth: number;
  /** The chance that an argument is NULL or of a type that coerces, and that it is of any type at all. */
  readonly coerced: number;
  readonly wrong: number;
}

export function randomCall(random: Random, signature: Signature, manner: Manner, bound = ""): Expression {
  const { name, operator, form } = signature;
  if (SAMPLES.calls[name] && manner.wrong === 0 && random.below(3) === 0 && manner.coerced > 0)
    return { ...leaf(draw(random, SAMPLES.calls[name])), name };
  const allowed = SCALARS.filter((type) => form.only?.includes(type) ?? true);
  const variables = { T: bound || random.pick(allowed), U: random.pick(allowed) };
  const operands: Expression[] = [];

  function operand(type: string, position: number): string {
    const suited = SAMPLES.arguments[`${name}.${name === "CAST" ? form.gives : position}.${type}`];
    if (suited && random.below(4) > 0) return disguised(random, draw(random, suited));
    operands.push(randomExpression(random, type, manner));
    const { sql, name: inner } = operands.at(-1);
    if (FLOATS_ONLY.includes(name)) return `CAST(${sql} AS FLOAT64)`;
    const isBare = !operator || (inner === "" && !sql.startsWith("-")) || /^[A-Z]/.test(inner);
    return isBare ? sql : `(${sql})`;
  }

  const args = parametersOf(random, signature).map((parameter, position) => {
    if (typeof parameter !== "string") {
      const samples = SAMPLES.prepared[parameter.prepare] ?? SAMPLES.prepared[parameter.name];
      if (!samples) throw new Error(`there are no samples for the ${parameter.name} of ${name}`);
      return name === "ROUND" ? draw(random, samples) : disguised(random, draw(random, samples));
    }
    const parts = form.parts ?? SUBSCRIPTS;
    const part = () => random.pick(form.parts && random.fraction() < manner.wrong ? ["DAY", "HOUR", "YEAR"] : parts);
    if (parameter === "part") return part();
    if (parameter === "interval") return `INTERVAL ${operand("integer", position)} ${part()}`;
    const { type, repeated } = readParameter(parameter);
    return operand((variables[type] ?? type) + (repeated ? "[]" : ""), position);
  });

  if (SPELLINGS[name]) return { name, operands, sql: SPELLINGS[name](args, random, form) };
  if (operator) return { name, operands, sql: args.length > 1 ? args.join(` ${operator} `) : `${operator} ${args[0]}` };
  const isSafe = manner.coerced > 0 && random.below(8) === 0;
  return { name, operands, sql: `${isSafe ? "SAFE." : ""}${name}(${args.join(", ")})` };
}

/** A literal is worked on when the spec is checked, and anything else for each row. */
function disguised(random: Random, sql: string): string {
  return random.below(2) === 0 ? sql : `IF(TRUE, ${sql}, NULL)`;
}

function parametersOf(random: Random, { name, form: { takes, repeats } }: Signature) {
  if (name === "CAST") return takes.slice(0, 1);
  const many = takes.findIndex((parameter) => readParameter(parameter).times === "...");
  const [from, to] = repeats ?? [many, many + 1];
  const parameters = takes.filter((parameter) => parameter !== IMPLIED_ZONE);
  if (from >= 0) for (let more = random.below(3); more > 0; more--) parameters.splice(to, 0, ...takes.slice(from, to));
  while (parameters.length > 0 && readParameter(parameters.at(-1)).times === "?" && random.below(2)) parameters.pop();
  return parameters;
}

function randomExpression(random: Random, wanted: string, manner: Manner): Expression {
  let type = random.fraction() < manner.wrong ? random.pick(random.below(4) > 0 ? SCALARS : TYPES) : wanted;
  if (random.fraction() < manner.coerced) {
    if (random.below(5) === 0) return leaf("NULL");
    const asText = SAMPLES.arguments[`CAST.${type}.string`];
    if (asText && /date|time/.test(type) && random.below(2) === 0) return leaf(draw(random, asText));
    type = random.pick(COERCED[type] ?? [type]);
  }
  if (manner.depth === 0 || random.below(3) === 0)
    return leaf(random.below(3) === 0 ? literal(random, type) : columnName(type, 1 + random.below(2)));
  const fitting = SIGNATURES.filter(({ form }) => bindingFor(form, type) !== undefined);
  const name = random.pick([...new Set(fitting.map((it) => it.name))]);
  const signature = random.pick(fitting.filter((it) => it.name === name));
  return randomCall(random, signature, { ...manner, depth: manner.depth - 1 }, bindingFor(signature.form, type));
}

/** Operators with no brackets, over numbers so small that only their precedence decides the result. */
export function randomChain(random: Random): Expression {
  const chain = (most: number, term: () => string, operators: string[]) =>
    Array.from({ length: 1 + random.below(most) }, term).reduce((a, b) => `${a} ${random.pick(operators)} ${b}`);
  const term = () => random.pick(["", "", "", "- ", "~", "+"]) + (1 + random.below(5));
  const number = () => chain(4, term, ["+", "-", "*", ...random.pick([["/"], ["&", "|", "^"]])]);
  const test = () =>
    random.pick(["", "", "NOT ", "NOT NOT "]) +
    random.pick([
      () => `boolean${1 + random.below(2)}`,
      () => `boolean1 ${random.pick(["IS NOT TRUE", "IS NULL", "= boolean2", "= NOT boolean2", "= TRUE = FALSE"])}`,
      () => `${number()} ${random.pick(["=", "<", ">=", "<>", "IS DISTINCT FROM"])} ${number()}`,
      () => `${number()} ${not(random)}BETWEEN ${number()} AND ${number()}`,
      () => `${number()} ${not(random)}IN (1, ${number()})${random.pick(["", "", "", " IS TRUE", " = TRUE"])}`,
      () => `string1 || 'a' ${not(random)}LIKE '%' || 'a'`,
    ])();
  // Shifts stand apart, since they may fail, and then AND and OR may differ.
  const shifts = () => chain(5, term, ["+", "*", "&", "|", "^", "<<", ">>"]);
  return leaf(random.below(3) === 0 ? shifts() : chain(4, test, ["AND", "OR"]));
}
