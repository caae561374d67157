import type { ContextValue } from "../../kernel/run/program.ts";
import { isSetting, type Setting } from "../../kernel/settings/settings.ts";
import { type Field, type Path, type Pattern, SCALAR_TYPES, type ScalarType } from "../../kernel/types.ts";
import type * as FUNCTIONS from "./functions.ts";

/** `raw` is a value as the record has it, before a column gives it a type, or a `NULL` that has none yet. */
export type ValueType = ScalarType | "record" | "raw" | "pattern" | "part" | "interval";

export const TIME_TYPES: readonly ValueType[] = ["timestamp", "datetime", "date", "time"];
export const ORDERED_TYPES = SCALAR_TYPES.filter((type) => !["json", "geography", "bytes"].includes(type));

export interface Typed {
  readonly type: ValueType;
  readonly repeated?: true;
  /** Of a record. */
  readonly fields?: readonly Field[];
}

/**
 * A typed expression: all that a spec computes, whichever way it was written. A node's operands are its `args`, so a
 * walk needs to know only the kinds that it looks for. `Late` is what may stand for a value until the plan is bound.
 */
export type Expr<Late = Setting> = Typed &
  (
    | { readonly kind: "null" }
    | { readonly kind: "text"; readonly text: string }
    /** Read when the converter is made, so that no plan holds its value. */
    | { readonly kind: "env"; readonly name: string }
    /** A time format or a replacement, which the kernel prepares once. */
    | { readonly kind: "option"; readonly text: string | Late }
    | { readonly kind: "pattern"; readonly pattern: Pattern | Late }
    /** The record's field that has this name once its path is flattened. */
    | { readonly kind: "field"; readonly name: string; readonly ofElement?: true }
    /** Only in the list of an `each` does it hold `[*]`. With `ofElement`, it starts at the element of an `unnest`. */
    | { readonly kind: "path"; readonly path: Path | Late; readonly ofElement?: true }
    /** The members of the record, or of the element, that no other column reads. */
    | { readonly kind: "remainder"; readonly ofElement?: true }
    | { readonly kind: "context"; readonly name: ContextValue | "unnest.index" }
    /** A top-level column, or a column inside it. Columns never use each other in a circle. */
    | { readonly kind: "column"; readonly name: string; readonly members?: readonly string[] }
    /** What was written in GoogleSQL, as `text`. */
    | { readonly kind: "computed"; readonly text: string; readonly args: readonly Expr<Late>[] }
    /** A member of a record that is computed, or the record that a lookup has for a key. */
    | { readonly kind: "member" | "lookup"; readonly name: string; readonly args: readonly Expr<Late>[] }
    /** A bare word, such as `DAY`. */
    | { readonly kind: "part"; readonly text: string }
    /** The job's time zone. */
    | { readonly kind: "zone" }
    /** The element at hand of an `each`, or the piece at hand of an `explode`. */
    | { readonly kind: "element" }
    /** Reads its first operand as its own type. The others are time formats, to be tried in order. */
    | { readonly kind: "convert"; readonly args: readonly Expr<Late>[]; readonly onError: OnError }
    /** The list of what its second operand makes of each element of its first, without the nulls. */
    | { readonly kind: "each"; readonly args: readonly Expr<Late>[]; readonly onError: OnError }
    /** These are never null: a condition that is null does not hold. */
    | { readonly kind: Connective; readonly args: readonly Expr<Late>[] }
    /** `form` is an index into the function's, by default 0. With `isSafe`, its own error gives null. */
    | {
        readonly kind: "call";
        readonly name: FunctionName;
        readonly args: readonly Expr<Late>[];
        readonly form?: number;
        readonly isSafe?: true;
      }
  );

export type OnError = "reject" | "set_null";
export type Connective = "all" | "any" | "not";
export type FunctionName = keyof typeof FUNCTIONS;
export type Node<Kind extends Expr["kind"], Late = Setting> = Expr<Late> & { readonly kind: Kind };
export type Call<Late = Setting> = Node<"call", Late>;

/** The parts of a destination's name. They stay apart, since each value is checked before it goes into a name. */
export type Template = readonly Expr[];

export const NULL: Expr<never> = { kind: "null", type: "raw" };
export const JOB_ZONE: Expr<never> = { kind: "zone", type: "string" };

export const text = (text: string): Expr<never> => ({ kind: "text", type: "string", text });
export const variable = (name: string): Expr<never> => ({ kind: "env", type: "string", name });
export const element = (type: ValueType): Expr<never> => ({ kind: "element", type });

export function path<Late extends Setting = never>(path: Path | Late): Expr<Late> {
  return { kind: "path", type: "raw", path };
}

export function option<Late extends Setting = never>(text: string | Late): Expr<Late> {
  return { kind: "option", type: "string", text };
}

export function pattern<Late extends Setting = never>(pattern: Pattern | Late): Expr<Late> {
  return { kind: "pattern", type: "pattern", pattern };
}

export function context(name: Node<"context">["name"]): Expr<never> {
  if (name === "unnest.index") return { kind: "context", type: "integer", name };
  return { kind: "context", type: name === "ingest_time" || name === "source.time" ? "timestamp" : "string", name };
}

export function typeOf({ type, repeated, fields }: Typed): Typed {
  return { type, ...(repeated && { repeated }), ...(fields && { fields }) };
}

type Declared = Pick<Typed, "type"> & {
  readonly name: string;
  readonly mode?: string;
  readonly fields?: readonly Member[];
};
type Member = Field & { readonly output?: boolean };

/** The fields that a record's value has, with nothing but their types. */
function visible(fields: readonly Member[]): Field[] {
  return fields.flatMap(({ name, type, mode, fields, output = true }) =>
    output
      ? { name, type, mode: mode === "repeated" ? mode : "nullable", ...(fields && { fields: visible(fields) }) }
      : [],
  );
}

export function typeOfField({ type, mode, fields }: Declared): Typed {
  return { type, ...(mode === "repeated" && { repeated: true }), ...(fields && { fields: visible(fields) }) };
}

export function column(field: Declared): Expr<never> {
  return { kind: "column", ...typeOfField(field), name: field.name };
}

export function convert<Late>(type: ValueType, args: readonly Expr<Late>[], onError: OnError = "reject"): Expr<Late> {
  return { kind: "convert", type, args, onError };
}

export function each<Late>(list: Expr<Late>, value: Expr<Late>, onError: OnError = "reject"): Expr<Late> {
  return { kind: "each", type: value.type, repeated: true, args: [list, value], onError };
}

export function connect<Late>(kind: Connective, args: readonly Expr<Late>[]): Expr<Late> {
  return args.length === 1 && kind !== "not" ? args[0] : { kind, type: "boolean", args };
}

export const not = <Late>(condition: Expr<Late>): Expr<Late> => connect("not", [condition]);

export function isConnective<Late>(expr: Expr<Late>): expr is Node<Connective, Late> {
  return expr.kind === "all" || expr.kind === "any" || expr.kind === "not";
}

/** The conditions that must all hold for this one to. */
export function conjunctsOf<Late>(condition: Expr<Late> | undefined): Expr<Late>[] {
  return condition?.kind === "all" ? condition.args.flatMap(conjunctsOf) : condition ? [condition] : [];
}

export const argsOf = <Late>(expr: Expr<Late>): readonly Expr<Late>[] => ("args" in expr ? expr.args : []);

/** The nodes of these kinds, each after its operands. */
export function nodesIn<Kind extends Expr["kind"], Late>(
  expr: Expr<Late> | undefined,
  ...kinds: Kind[]
): Node<Kind, Late>[] {
  const found: Node<Kind, Late>[] = [];
  const isWanted = (node: Expr<Late>): node is Node<Kind, Late> => kinds.some((kind) => kind === node.kind);
  const visit = (node: Expr<Late>): void => {
    argsOf(node).forEach(visit);
    if (isWanted(node)) found.push(node);
  };
  if (expr) visit(expr);
  return found;
}

export const columnsIn = (expr: Expr | undefined): string[] => nodesIn(expr, "column").map(({ name }) => name);

export function calls(expr: Expr | undefined, name: FunctionName): boolean {
  return nodesIn(expr, "call").some((call) => call.name === name);
}

/** Whether it is a value as the spec wrote it, which may hold variables. */
export function isLiteral(expr: Expr): boolean {
  if (expr.kind === "convert" || (expr.kind === "call" && expr.name === "concat")) return expr.args.every(isLiteral);
  return expr.kind === "text" || expr.kind === "env";
}

/** Where it reads the record, in the order in which they are tried. */
export function readsOf<Late>(expr: Expr<Late> | undefined): Node<"field" | "path", Late>[] {
  return nodesIn(expr, "field", "path");
}

/** The pieces that a text is put together from. */
export function partsOf(expr: Expr): Template {
  if (expr.kind === "convert") return partsOf(expr.args[0]);
  return expr.kind === "call" && expr.name === "concat" ? expr.args : [expr];
}

/** The format in which a part of a template spells its time. */
export function timeFormatOf(part: Expr): string | undefined {
  return part.kind === "call" && part.name === "strftime" ? fixedText(part.args.slice(1)) : undefined;
}

/** The text of a template that has nothing to fill in. */
export function fixedText(template: Template): string | undefined {
  return template.every((part) => part.kind === "text") ? template.map(({ text }) => text).join("") : undefined;
}

/** A template in one spelling, whichever it was written in. */
export function templateText(template: Template): string {
  const pieces = template.map((part) => {
    if (part.kind === "text") return part.text.replaceAll("$", "$$$$");
    if (part.kind === "env") return `$<env.${part.name}>`;
    const [{ name }] = nodesIn(part, "column", "context");
    const format = timeFormatOf(part);
    return format === undefined ? `$<${name}>` : `$<${name}.strftime('${format}')>`;
  });
  return pieces.join("");
}

/** The keys and indexes that lead to what is read. A field's name is one key, though it may stand for several. */
export function stepsOf(read: Node<"field" | "path">): (string | number)[] {
  if (read.kind === "field") return [read.name];
  if (isSetting(read.path)) return [read.path.text];
  return read.path.flatMap((step) => (step.kind === "each" ? [] : step.kind === "key" ? step.key : step.index));
}
