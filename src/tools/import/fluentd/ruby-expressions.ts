/** Translates Ruby into an expression that gives the same value. */
import { matches, METHODS } from "./ruby-methods.ts";
import { NoEquivalent, parseRuby, refuse, type Ruby } from "./ruby-syntax.ts";
import { computed, isNumber, literal, NIL, operand, Reader, type Value } from "./ruby-values.ts";
import type { Path } from "./stream.ts";
import { hole, soleHole, type Text } from "./text.ts";

/** What the Ruby can see of its event. */
export interface Event {
  field(path: Path): Text;
  /** The value of Ruby that asks for the tag, the time or a variable. */
  fact(code: string): Text | undefined;
  /** Whether a field with no stated type is sure to be a string. */
  readonly hasText: (path: readonly unknown[]) => boolean;
}

/** Undefined where there is no equivalent. With `asText`, the value is as an interpolation spells it. */
export function translateRuby(
  code: string,
  event: Event,
  asText: boolean,
): { value: Text; assumptions: string[] } | undefined {
  const reader = new Reader(event.hasText);
  try {
    const value = new Translator(event, reader).value(parseRuby(code));
    return {
      value: reader.finish(asText && !value.origin ? reader.spelt(value) : value),
      assumptions: Array.from(reader.assumptions, ([source, what]) => `${source} is ${what}`),
    };
  } catch (error) {
    if (error instanceof NoEquivalent) return undefined;
    throw error;
  }
}

/** Names that are no field, though v0.12 lets a field's name stand alone. */
const NOT_FIELDS = /^([A-Z].*|record|time|tags?|tag_(parts|prefix|suffix)|self|rand|binding|not|if|unless|case|begin)$/;

type Call = Ruby & { readonly kind: "call" };

const isNilable = ({ nulls }: Value): boolean => nulls === "nil";

class Translator {
  constructor(
    private readonly event: Event,
    private readonly reader: Reader,
  ) {}

  readonly value = (ruby: Ruby): Value => {
    const { event, reader } = this;
    const known = ruby.kind === "name" || ruby.kind === "call" ? event.fact(ruby.source) : undefined;
    if (known !== undefined) return reader.read(known, ruby.source);
    switch (ruby.kind) {
      case "integer":
      case "float":
        return computed(ruby.kind, ruby.text, [], ruby.text.startsWith("-"));
      case "string":
        return computed("string", literal(ruby.text), []);
      case "interpolation": {
        const parts = ruby.args.map((part) => reader.spelt(this.value(part)));
        return computed("string", `CONCAT(${parts.map(({ sql }) => sql).join(", ")})`, parts);
      }
      case "name":
        if (ruby.text === "nil") return NIL;
        if (ruby.text === "true" || ruby.text === "false") return computed("boolean", ruby.text.toUpperCase(), []);
        return NOT_FIELDS.test(ruby.text) ? refuse() : reader.read(event.field([ruby.text]), ruby.source);
      case "call":
        return this.field(ruby) ?? this.call(ruby);
      case "regexp":
        return refuse();
    }
  };

  /** `record["a"]["b"]`, or the same with `dig`. */
  private field(ruby: Call): Value | undefined {
    const path = this.pathOf(ruby);
    return path && this.reader.read(this.event.field(path), ruby.source);
  }

  private pathOf(ruby: Ruby): Path | undefined {
    if (ruby.kind !== "call") return ruby.kind === "name" && ruby.text === "record" ? [] : undefined;
    const [receiver, ...args] = ruby.args;
    const outer =
      (ruby.name === "dig" ? args.length > 0 : ruby.name === "[]" && args.length === 1) && this.pathOf(receiver);
    const keys = args.flatMap<Path[number]>((arg) =>
      arg.kind === "string" ? arg.text : arg.kind === "integer" && !arg.text.startsWith("-") ? Number(arg.text) : [],
    );
    if (!outer || keys.length < args.length || (outer.length === 0 && typeof keys[0] === "number")) return undefined;
    // A subscript on a string takes a part of it.
    const isWhole = outer.length === 0 || this.reader.read(this.event.field(outer), "").type !== "string";
    return isWhole ? [...outer, ...keys] : undefined;
  }

  private call(ruby: Call): Value {
    const { reader } = this;
    const { name, args, passesNil } = ruby;
    const [first, second, third] = args;
    if (name === "?:") return this.choice(this.test(first), this.value(second), this.value(third));
    if (name === "!@" || name === "!~") return this.test(ruby);
    if (name === "&&" || name === "||") return this.logic(ruby);
    const receiver = this.value(first);
    if (/^[=!]=$|^[<>]=?$/.test(name)) return this.comparison(name, receiver, this.value(second));
    if (/^[-+*/%]$/.test(name)) return this.arithmetic(name, receiver, this.value(second), ruby);
    if (name === "-@") return this.arithmetic("*", computed("integer", "-1", []), receiver, ruby);
    const result = (METHODS.get(name) ?? refuse())(receiver, args.slice(1), reader, this.value);
    if (!passesNil || !isNilable(receiver)) return result;
    if (result.nulls === "error" || result.type === "list") return { ...result, nulls: "nil" };
    const isNil = `${operand(reader.settle(receiver, "string"))} IS NULL`;
    return { type: result.type, sql: `IF(${isNil}, NULL, ${result.sql})`, nulls: "nil" };
  }

  /** Whether it is neither nil nor false. */
  private test(ruby: Ruby): Value {
    const { name = "", args = [] } = ruby.kind === "call" ? ruby : {};
    if (name === "&&" || name === "||") {
      const sides = args.map((side) => this.test(side));
      return computed("boolean", sides.map(operand).join(name === "&&" ? " AND " : " OR "), sides, true);
    }
    if (name === "!@" || name === "!~") {
      const inner = this.test(name === "!@" ? args[0] : { ...(ruby as Call), name: "=~" });
      return computed("boolean", `NOT ${operand(inner)}`, [inner], true);
    }
    if (name !== "=~") return this.truthOf(this.value(ruby));
    const text = this.value(args[0]);
    return this.truthOf({ ...matches(text, args[1], this.reader), nulls: text.nulls });
  }

  private truthOf(value: Value): Value {
    if (value.type === "list") refuse();
    if (value.type === "boolean")
      return isNilable(value) ? computed("boolean", `${operand(value)} IS TRUE`, [], true) : value;
    if (value.type !== "unknown") return computed("boolean", `${operand(value)} IS NOT NULL`, [], true);
    const { sql } = this.reader.settle(value, "string", 'never the string "false"');
    return computed("boolean", `IFNULL(${sql}, "false") != "false"`, [], true);
  }

  /** As values, `&&` and `||` give one of their sides. */
  private logic(ruby: Call): Value {
    const [left, right] = ruby.args.map(this.value);
    if (ruby.name === "&&") {
      if (left.type !== "boolean")
        return this.choice(
          this.truthOf(left.type === "unknown" ? this.reader.settle(left, "string", "never false") : left),
          right,
          NIL,
        );
      return right.type === "boolean" && !isNilable(left) && !isNilable(right) ? this.test(ruby) : refuse();
    }
    if (left.type === "nil") return right;
    if (left.type === "boolean" || right.type === "boolean") {
      const [a, b] = this.alike(left, right);
      return isNilable(b)
        ? refuse()
        : computed("boolean", `${operand(this.truthOf(a))} OR ${operand(b)}`, [this.truthOf(a), b], true);
    }
    const [one, other] = [left, right].map(({ type, origin }) =>
      type === "unknown" && origin ? soleHole(origin.text) : undefined,
    );
    if (one?.kind === "field" && other?.kind === "field" && !one.separator) {
      this.reader.assumptions.set(ruby.args[0].source, "never false");
      return this.reader.read(hole({ ...one, paths: [...one.paths, ...other.paths] }), ruby.source);
    }
    const [a, b, type] = this.alike(left, right);
    return { type, sql: `IFNULL(${a.sql}, ${b.sql})`, nulls: b.nulls };
  }

  /** Two values that one column could hold, and its type. */
  private alike(left: Value, right: Value): [Value, Value, Value["type"]] {
    const [a, b] = [this.reader.like(left, right), this.reader.like(right, left)];
    if (a.type === "list" || b.type === "list") refuse();
    if (a.type === b.type || a.type === "nil" || b.type === "nil") return [a, b, a.type === "nil" ? b.type : a.type];
    return isNumber(a) && isNumber(b) ? [a, b, "number"] : refuse();
  }

  private choice(test: Value, chosen: Value, otherwise: Value): Value {
    const [a, b, type] = this.alike(chosen, otherwise);
    // Where Ruby fails to decide, neither side is right.
    const sql =
      test.nulls === "never"
        ? `IF(${test.sql}, ${a.sql}, ${b.sql})`
        : `CASE ${operand(test)} WHEN TRUE THEN ${a.sql} WHEN FALSE THEN ${b.sql} END`;
    return { ...computed(type, sql, [test, a, b]), ...([a, b].some(isNilable) && { nulls: "nil" }) };
  }

  private comparison(sign: string, left: Value, right: Value): Value {
    const isEquality = sign === "==" || sign === "!=";
    if (!isEquality && left.type === "unknown" && right.type === "unknown") refuse();
    if (isEquality && right.type === "nil")
      return computed(
        "boolean",
        `${operand(this.reader.settle(left, "string"))} IS ${sign === "==" ? "" : "NOT "}NULL`,
        [],
        true,
      );
    const [a, b, type] = this.alike(left, right);
    if (a.type === "nil" || b.type === "nil" || (type === "boolean" && !isEquality)) refuse();
    if (!isEquality || ![a, b].some(isNilable))
      return computed("boolean", `${operand(a)} ${sign.replace("==", "=")} ${operand(b)}`, [a, b], true);
    return computed("boolean", `${operand(a)} IS ${sign === "==" ? "NOT " : ""}DISTINCT FROM ${operand(b)}`, [], true);
  }

  private arithmetic(sign: string, left: Value, right: Value, ruby: Call): Value {
    const { reader } = this;
    if (sign === "+" && !isNumber(left) && !isNumber(right)) {
      if (left.type === right.type && left.type === "unknown") refuse();
      const sides = [left, right].map((side) => reader.string(side));
      return computed("string", sides.map(operand).join(" || "), sides, true);
    }
    const hasFloat = left.type === "float" || right.type === "float";
    if (sign === "%" || (sign === "/" && !hasFloat)) {
      if (left.type === "number" || right.type === "number") return reader.withIntegers(() => this.call(ruby));
      const [a, b] = [left, right].map((side) => reader.integer(side));
      // Ruby rounds a quotient down, where DIV rounds it towards zero.
      const sql =
        sign === "%"
          ? `MOD(MOD(${a.sql}, ${b.sql}) + ${operand(b)}, ${b.sql})`
          : `CAST(FLOOR(CAST(${a.sql} AS BIGNUMERIC) / ${operand(b)}) AS INT64)`;
      return computed("integer", sql, [a, b]);
    }
    const [a, b] = [left, right].map((side) => reader.number(side));
    const type = hasFloat ? "float" : a.type === b.type ? a.type : "number";
    // A float that is divided by zero is infinite.
    const mayBeZero = !Number(right.sql);
    if (sign === "/" && mayBeZero) return computed(type, `IEEE_DIVIDE(${a.sql}, ${b.sql})`, [a, b]);
    return computed(type, `${operand(a)} ${sign} ${operand(b)}`, [a, b], true);
  }
}
