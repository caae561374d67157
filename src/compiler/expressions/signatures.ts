/** GoogleSQL's coercions, and which form of a function fits its arguments. */
import type { Field } from "../../kernel/types.ts";
import { type Form, IMPLIED_ZONE, type Parameter } from "../../plan/expressions/definition.ts";
import {
  type Expr,
  isLiteral,
  TIME_TYPES,
  type Typed,
  typeOf,
  typeOfField,
  type ValueType,
} from "../../plan/expressions/expr.ts";
import { readParameter } from "../../plan/expressions/types.ts";

/** Each coerces to those after it. */
const WIDENINGS: readonly (readonly ValueType[])[] = [
  ["integer", "numeric", "bignumeric", "float"],
  ["date", "datetime"],
];
/** To coerce all the literals of a call is better than to coerce one other argument. */
const COSTS = { literal: 10, other: 1e6 };

export function isSameType(a: Typed, b: Typed): boolean {
  const [ours, theirs] = [a.fields ?? [], b.fields ?? []];
  const isSameField = (field: Field, index: number): boolean =>
    field.name === theirs[index].name && isSameType(typeOfField(field), typeOfField(theirs[index]));
  return a.type === b.type && a.repeated === b.repeated && ours.length === theirs.length && ours.every(isSameField);
}

/** `NULL`, or an array with no other element, which takes the type that its place asks for. */
export const isUntyped = ({ type }: Typed): boolean => type === "raw";

export function isArrayOfLiterals(expr: Expr): expr is Expr & { readonly args: readonly Expr[] } {
  if (expr.kind !== "call" || expr.name !== "array") return false;
  // Without a literal in it, an array has a type only if that was written.
  return (
    isUntyped(expr) || (expr.args.some(isLiteral) && expr.args.every((arg) => arg.kind === "null" || isLiteral(arg)))
  );
}

/** Infinity where there is no coercion. */
export function coercionCost(expr: Expr, to: Typed): number {
  if (isSameType(expr, to)) return 0;
  if (isUntyped(expr) && (to.repeated || !expr.repeated)) return to.type === "integer" ? 0 : 1;
  if (expr.repeated && to.repeated && isArrayOfLiterals(expr))
    return Math.max(
      COSTS.literal,
      ...expr.args.map((arg) => (arg.kind === "null" ? 0 : coercionCost(arg, { type: to.type }))),
    );
  if (expr.repeated || to.repeated) return Infinity;
  const order = WIDENINGS.find((types) => types.includes(expr.type) && types.includes(to.type));
  const distance = order ? order.indexOf(to.type) - order.indexOf(expr.type) : 0;
  if (!isLiteral(expr)) return distance > 0 ? COSTS.other + distance : Infinity;
  const isExact = expr.type === "float" && (to.type === "numeric" || to.type === "bignumeric");
  const isTime = expr.type === "string" && TIME_TYPES.includes(to.type);
  return distance > 0 || isExact || isTime ? COSTS.literal + Math.abs(distance) : Infinity;
}

export interface Match {
  readonly form: Form;
  /** For each argument that was given. */
  readonly parameters: readonly Parameter[];
  readonly types: readonly Typed[];
  readonly gives: Typed;
  readonly cost: number;
}

/** The forms that fit, whatever their parts, and coerce the fewest arguments other than literals. The cheapest comes first. */
export function matchesByType(forms: readonly Form[], args: readonly Expr[]): Match[] {
  const matches = forms.flatMap((form) => matchOf(form, args) ?? []).filter(({ cost }) => cost < Infinity);
  const coercions = ({ cost }: Match): number => Math.floor(cost / COSTS.other);
  return matches.sort((a, b) => a.cost - b.cost).filter((match) => coercions(match) === coercions(matches[0]));
}

export function bestMatch(forms: readonly Form[], args: readonly Expr[]): Match | undefined {
  return matchesByType(forms, args).find(({ form }) => args.every((arg) => allowsPart(form, arg)));
}

/** The parameter for each of `count` arguments, if the form takes so many. */
export function parametersFor({ takes, repeats }: Form, count: number): Parameter[] | undefined {
  const many = takes.findIndex((parameter) => readParameter(parameter).times === "...");
  const [from, to] = repeats ?? [many, many + 1];
  const parameters = [...takes];
  while (from >= 0 && parameters.length < count) parameters.splice(to, 0, ...takes.slice(from, to));
  const isEnough = parameters.slice(count).every((parameter) => readParameter(parameter).times === "?");
  return isEnough && count <= parameters.length ? parameters.slice(0, count) : undefined;
}

function matchOf(form: Form, args: readonly Expr[]): Match | undefined {
  const parameters = parametersFor(form, args.length);
  if (!parameters || parameters.includes(IMPLIED_ZONE)) return undefined;
  const wanted = parameters.map(readParameter);
  // Or else `1 / 2` would be exact.
  const lacks = (type: string): boolean =>
    wanted.some((it) => it.type === type) && !args.some((it) => it.type === type);
  if (lacks("numeric") || lacks("bignumeric")) return undefined;

  const variables = new Map(["T", "U"].map((name) => [name, commonType(name, wanted, args)]));
  const tested = variables.get(wanted.some(({ type }) => type === "U") ? "U" : "T") as Typed;
  if (form.only && (tested.repeated || !form.only.includes(tested.type))) return undefined;
  const resolve = ({ type, repeated }: { type: string; repeated: boolean }, arg?: Expr): Typed => ({
    ...(variables.get(type) ?? {
      type: type as ValueType,
      ...(type === "record" && { fields: arg?.fields ?? form.fields }),
    }),
    ...(repeated && { repeated }),
  });
  if (wanted.some(({ type, repeated }) => repeated && variables.get(type)?.repeated)) return undefined;
  const types = wanted.map((one, index) => resolve(one, args[index]));
  const cost = args.reduce((sum, arg, index) => sum + coercionCost(arg, types[index]), 0);
  const isMisplaced = args.some(
    (arg, index) =>
      (arg.type === "part" ||
        arg.type === "interval" ||
        wanted[index].type === "part" ||
        wanted[index].type === "interval") &&
      arg.type !== wanted[index].type,
  );
  return isMisplaced ? undefined : { form, parameters, types, gives: resolve(readParameter(form.gives)), cost };
}

/** The name of a `part`, or of the one in an `interval`. */
export function partIn(arg: Expr): string | undefined {
  const part = arg.kind === "call" && arg.type === "interval" ? arg.args[1] : arg;
  return part.kind === "part" ? part.text : undefined;
}

function allowsPart({ parts }: Form, arg: Expr): boolean {
  const part = partIn(arg);
  return part === undefined || !parts || parts.includes(part);
}

/** Of the types that a variable's arguments have, the one that they all coerce to best. */
function commonType(
  variable: string,
  wanted: readonly { type: string; repeated: boolean }[],
  args: readonly Expr[],
): Typed {
  const places = args.flatMap((arg, index) =>
    wanted[index].type === variable ? { arg, inArray: wanted[index].repeated } : [],
  );
  const candidates = new Map<string, Typed>();
  for (const { arg, inArray } of places) {
    const { repeated, ...element } = typeOf(arg);
    const type = {
      ...(isUntyped(arg) ? ({ type: "integer" } as const) : element),
      ...(repeated && !inArray && { repeated }),
    };
    candidates.set(JSON.stringify(type), type);
  }
  const costOf = (type: Typed): number =>
    places.reduce((sum, { arg, inArray }) => sum + coercionCost(arg, inArray ? { ...type, repeated: true } : type), 0);
  const [best] = Array.from(candidates.values(), (type) => ({ type, cost: costOf(type) })).sort(
    (a, b) => a.cost - b.cost,
  );
  return best?.type ?? { type: "integer" };
}
