/** A Ruby value, as the GoogleSQL that gives it. */
import { sql as quoting } from "../../../base/googlesql.ts";
import { refuse } from "./ruby-syntax.ts";
import { bounded, type ExprHole, hole, isPlain, NULL, soleHole, type Text } from "./text.ts";

export interface Value extends Pick<ExprHole, "sql" | "nulls"> {
  /** A `list` holds strings. An `unknown` is a field of JSON, which is read as whatever its use suggests. */
  readonly type: ExprHole["type"] | "list" | "nil" | "unknown";
  /** Whether it needs brackets to be an operand. */
  readonly isOpen?: boolean;
  /** Set where it is a value of the record as it stands, with the Ruby that names it. */
  readonly origin?: { readonly text: Text; readonly source: string };
}

export const NIL: Value = { type: "nil", sql: "NULL", nulls: "nil" };

export const isNumber = ({ type }: Value): boolean => type === "integer" || type === "float" || type === "number";
export const operand = ({ sql, isOpen }: Value): string => (isOpen ? `(${sql})` : sql);
export const columnType = (type: ExprHole["type"]): string => (type === "number" ? "float" : type);

/** A string literal, in which a spec sees no placeholder. */
export function literal(text: string): string {
  const canBeRaw = text.includes("\\") && !/[^ -~]|"|\$[<{$]|\\$/.test(text);
  return canBeRaw ? `r"${text}"` : quoting`${text}`.text.replace(/\$(?=[<{$])/g, "\\x24");
}

/** What Ruby works out from `args`, raising an error if one is nil. */
export function computed(type: Value["type"], sql: string, args: readonly Value[], isOpen = false): Value {
  return { type, sql: bounded(sql), isOpen, nulls: args.every(({ nulls }) => nulls === "never") ? "never" : "error" };
}

/** Gives the values of one expression their columns, and keeps what had to be assumed about them. */
export class Reader {
  /** What each unknown value is taken to be, by its Ruby. */
  readonly assumptions = new Map<string, string>();
  private wantsIntegers = false;
  private readonly uses: ExprHole["uses"][number][] = [];

  /** `hasText` says whether a field with no stated type is sure to be a string. */
  constructor(private readonly hasText: (path: readonly unknown[]) => boolean) {}

  read(text: Text, source: string): Value {
    if (text === NULL) return NIL;
    const origin = { text, source };
    if (isPlain(text)) return { type: "string", sql: literal(text), nulls: "never", origin };
    const what = soleHole(text);
    if (what?.kind === "expr") return { ...this.column(text, what.type), nulls: what.nulls, origin };
    // Only the event's time comes here with a cast.
    const cast = source.endsWith(".to_i") ? "integer" : source.endsWith(".to_f") ? "float" : "string";
    if (what?.kind !== "field") return { ...this.column(text, cast), origin };
    const type = what.type ?? (what.paths.every(this.hasText) ? "string" : "unknown");
    if (type === "unknown") return { type, sql: "", nulls: "nil", origin };
    const isUsable = type === "string" || type === "integer" || type === "float" || type === "boolean";
    return isUsable ? { ...this.column(text, type), origin } : refuse();
  }

  private column(value: Text, type: ExprHole["type"]): Value {
    const use = { value, type: columnType(type) };
    const index = this.uses.findIndex((other) => other.value === value && other.type === use.type);
    return { type, sql: `\x01${index < 0 ? this.uses.push(use) - 1 : index}\x01`, nulls: "nil" };
  }

  /** An unknown value is read as `type`, on the assumption that it is `what`. Any other stays as it is. */
  settle(value: Value, type: ExprHole["type"], what?: string): Value {
    if (value.type !== "unknown" || !value.origin) return value;
    if (what) this.assumptions.set(value.origin.source, what);
    return this.column(value.origin.text, type);
  }

  string(value: Value): Value {
    const settled = this.settle(value, "string", "a string");
    return settled.type === "string" ? settled : refuse();
  }

  number(value: Value): Value {
    if (this.wantsIntegers && value.type === "unknown") return this.integer(value);
    const settled = this.settle(value, "number", "a number of at most 15 digits");
    return isNumber(settled) ? settled : refuse();
  }

  integer(value: Value): Value {
    const settled = this.settle(value, "integer", "an integer");
    return settled.type === "integer" ? settled : refuse();
  }

  /** What `translate` gives if each unknown number is an integer. */
  withIntegers(translate: () => Value): Value {
    if (this.wantsIntegers) refuse();
    this.wantsIntegers = true;
    const value = translate();
    this.wantsIntegers = false;
    return value;
  }

  /** An unknown value, read as the kind of thing that `other` is. */
  like(value: Value, other: Value): Value {
    if (value.type !== "unknown") return value;
    if (other.type === "boolean") return this.settle(value, "boolean", "true or false");
    return isNumber(other) ? this.number(value) : this.string(value);
  }

  /** Ruby's `to_s`. */
  spelt(value: Value): Value {
    if (value.type === "nil") return { type: "string", sql: '""', nulls: "never" };
    // Whether a `number` ends in ".0" depends on the record.
    if (value.type === "list" || value.type === "number") refuse();
    let text = this.settle(value, "string", "no array or object");
    if (value.type === "float") text = this.column(this.finish({ ...value, origin: undefined }), "string");
    else if (text.type !== "string") text = computed("string", `CAST(${value.sql} AS STRING)`, []);
    if (value.nulls !== "nil") return { ...text, nulls: value.nulls, origin: undefined };
    return { type: "string", sql: `IFNULL(${text.sql}, "")`, nulls: "never" };
  }

  /** The value as a record holds it. */
  finish({ type, sql, nulls, origin }: Value): Text {
    if (type === "nil") return NULL;
    if (origin) return origin.text;
    if (type === "list" || type === "unknown") refuse();
    return hole({ kind: "expr", type, sql, nulls, uses: this.uses });
  }
}
