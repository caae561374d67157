import type { Sql } from "../../base/googlesql.ts";
import type { Code } from "../../base/javascript.ts";
import type * as Kernel from "../../kernel/api/index.ts";
import type { Field, Pattern, ScalarType } from "../../kernel/types.ts";
import type { Call, Expr, Node, Template, ValueType } from "./expr.ts";

export type KernelName = keyof typeof Kernel;

/** `T` is any one type, the same throughout a form, and so is `U`. */
type TypeName = `${ScalarType | "record" | "T" | "U"}${"" | "[]"}`;

/**
 * `?` marks an argument that may be left out, and `...` one that is given once or more. A `part` such as `DAY` reaches
 * the kernel as its name, and an `interval` as two arguments: the count, and then the part.
 */
export type Parameter = `${TypeName}${"" | "?" | "..."}` | "part" | "interval" | Prepared;

/**
 * A string that the kernel works on before it is used, as a pattern is. `prepare` takes a JavaScript string, and gives
 * what the function gets or raises an error. For a literal that happens once, and `check` reports the error.
 */
export interface Prepared {
  readonly name: string;
  readonly prepare: KernelName;
  readonly isOptional?: true;
}

/** Where a call leaves it out, the job's zone is given. */
export const ZONE: Prepared = { name: "zone", prepare: "timeZone", isOptional: true };

/** The job's zone, where a call cannot name another. */
export const IMPLIED_ZONE: Prepared = { ...ZONE };

/** One signature of a function. Of those that need the fewest coercions, the first is taken. */
export interface Form {
  readonly takes: readonly Parameter[];
  /** The range of `takes` that may be given again, as in a CASE. */
  readonly repeats?: readonly [from: number, to: number];
  /** The types that its `U`, or else its `T`, may be. Default: any, and arrays too. */
  readonly only?: readonly ValueType[];
  readonly gives: TypeName | "interval";
  /** Of the record that it gives. */
  readonly fields?: readonly Field[];
  /** What its `part` or `interval` may name. */
  readonly parts?: readonly string[];
  /** A function of the kernel's values, or the code of a call. Code may use each argument once, or else `js.named`. */
  readonly run: KernelName | ((args: readonly Code[], js: JsWriter, call: Call) => Code);
  /** Without this, a null argument gives null, and `run` never sees one. With it, `run` decides what is evaluated. */
  readonly takesNulls?: true;
  /** A mistake that shows in the arguments that are literals, each given as its text. The others are undefined. */
  fault?(literals: readonly (string | undefined)[]): string | undefined;
}

/** All that Rowcast knows of a function. It has `forms`, or else it is a step: a `transform`, a `fill` or a `part`. */
export interface Definition {
  readonly forms?: readonly Form[];
  /** How it is written, as in `SUBSTR(text, position[, length])` or `a + b`. The manual lists each function that has one. */
  readonly usage?: string;
  /** A sentence or two for the manual. */
  readonly does?: string;
  /** An expression, and a literal of its type and value. A test runs it. */
  readonly example?: readonly [expression: string, result: string];
  /** Its symbol or words, if it is not called by its name. */
  readonly operator?: string;
  /** The third party's code that it needs, which only jobs that call it load. */
  readonly library?: string;

  /** The types that the first operand of a step, or of a test in the map form, may have. */
  readonly takes?: readonly ValueType[];
  /** A step's type. Default: its first operand's. */
  readonly gives?: ValueType;
  /** From text to text: the kernel's step, given the other operands. Steps that follow each other run as one. */
  transform?<Late>(args: readonly Expr<Late>[]): Transform<Late>;
  /** The steps that leave its value in `js.slot`. One that is false rejects the record. */
  fill?(args: readonly Expr[], js: ValueWriter): Code[];
  /** As a part of a template, for the kernel to render. */
  part?(args: readonly Expr[], js: JsWriter): Code;

  /** In GoogleSQL, if that is not `NAME(a, b)` or `a operator b`. */
  sql?(args: readonly Sql[], call: Call): Sql;
  /** A test's negation, where one can be written that BigQuery prunes partitions by. */
  oppositeSql?(args: readonly Sql[], call: Call): Sql | undefined;
  /** Why BigQuery cannot run it. */
  readonly notInSql?: string;

  /** A step or a test of the map form, for `explain`. With `isStage`, it leaves out the first operand, whose words come before it. */
  words?(args: readonly string[], call: Call): string;
  readonly isStage?: true;
}

/** What a function's code may ask of the converter that it goes into. */
export interface JsWriter {
  call(name: KernelName, ...values: unknown[]): Code;
  /** Evaluates `value` once, when the converter is made. */
  constant(stem: string, value: Code): Code;
  /** Evaluates `value` once for each row, for `use` to name as often as it likes. */
  named(value: Code, use: (name: Code) => Code): Code;
  /** Set by code that runs a regular expression, which must then be kept to a time limit. */
  usesPatterns: boolean;
  /** A variable of the function that is being written. */
  temporary(): Code;
  slotOf(column: Expr): Code;
  /** A constant as a string. */
  text(constant: Expr): Code;
  placeholder(value: Expr, timeFormat?: string): Code;
  template(parts: Template): Code;
}

export interface ValueWriter {
  readonly scope: JsWriter;
  readonly slot: Code;
  newSlot(): Code;
  fill(expr: Expr, slot?: Code): Code[];
  /** One step that is true where the slot has a value, and otherwise does these. */
  unlessFilled(steps: readonly Code[]): Code;
}

/** A function from text to text, as the data that the kernel runs it by. */
export type Transform<Late = never> =
  | { readonly kind: "trim" | "lower" | "upper" | "nfkc" }
  | { readonly kind: "hmac"; readonly key: readonly Node<"text" | "env", Late>[] }
  | { readonly kind: "extract"; readonly pattern: Pattern | Late }
  | { readonly kind: "replace"; readonly pattern: Pattern | Late; readonly text: string | Late };
