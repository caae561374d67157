/** The scalar part of GoogleSQL's grammar. */
import type { ScalarType } from "../../kernel/types.ts";
import { concat } from "../../plan/expressions/calls.ts";
import {
  convert,
  type Expr,
  fixedText,
  type FunctionName,
  NULL,
  text,
  type Typed,
} from "../../plan/expressions/expr.ts";
import { typeNamed } from "../../plan/expressions/types.ts";
import type { Names } from "../../spec/scope.ts";
import { TokenReader } from "./token-reader.ts";
import { type Range, SyntaxFault, type Token, tokenize } from "./tokens.ts";
import { unsupported } from "./unsupported.ts";

/** `at` is the name or the sign, at which a message about the node itself points. */
export type Syntax = Range & { readonly at: Range; readonly args: readonly Syntax[]; readonly depth: number } & Meaning;

type Meaning =
  | { readonly kind: "literal"; readonly value: Expr }
  | { readonly kind: "name" | "member" | "part"; readonly name: string }
  | { readonly kind: "call"; readonly name: string; readonly isSafe?: boolean }
  | { readonly kind: "operator"; readonly name: FunctionName }
  | { readonly kind: "cast"; readonly to: Typed; readonly isSafe?: boolean }
  | { readonly kind: "typed"; readonly type: ScalarType }
  | { readonly kind: "array"; readonly of?: Typed }
  | { readonly kind: "subscript" };

export const MAX_DEPTH = 200;
export const MAX_ARGUMENTS = 2000;

/** From the loosest to the tightest. */
const ARITHMETIC: readonly Partial<Record<string, FunctionName>>[] = [
  { "|": "bitOr" },
  { "^": "bitXor" },
  { "&": "bitAnd" },
  { "<<": "shiftLeft", ">>": "shiftRight" },
  { "+": "add", "-": "subtract" },
  { "*": "multiply", "/": "divide", "||": "join" },
];
const COMPARISONS: Partial<Record<string, FunctionName>> = {
  "=": "eq",
  "!=": "notEqual",
  "<>": "notEqual",
  "<": "lt",
  "<=": "lte",
  ">": "gt",
  ">=": "gte",
};
const SUBSCRIPTS = /^(SAFE_)?(OFFSET|ORDINAL)$/i;
const RESERVED = /^(AND|AS|BETWEEN|CASE|ELSE|END|FROM|IN|INTERVAL|IS|LIKE|NOT|OR|SELECT|THEN|WHEN)$/i;

/** What may be meant by a word that follows a whole expression. */
const TRAILERS: Partial<Record<string, string>> = {
  AS: "the column's key is its name",
  ILIKE: "write LOWER(text) LIKE 'pattern'",
  IS: "put the test before it in brackets",
};

/** Whether the grammar takes this word for itself, so that nothing can be called by it. */
export function isKeyword(word: string): boolean {
  return RESERVED.test(word) || /^(NULL|TRUE|FALSE|(SAFE_)?CAST|EXTRACT|UNNEST)$/i.test(word);
}

/** Throws a `SyntaxFault`. */
export function parseExpression(source: string, names: Names): Syntax {
  return new Parser(tokenize(source, names)).whole();
}

class Parser extends TokenReader {
  private nesting = 0;

  whole(): Syntax {
    const syntax = this.expression();
    if (this.next.kind !== "end") this.refuse("an operator", TRAILERS[this.next.text.toUpperCase()]);
    return syntax;
  }

  /** A node that ends with the last token that was taken. */
  private node(meaning: Meaning, at: Range, args: readonly Syntax[] = [], start = at.start): Syntax {
    if (args.length > MAX_ARGUMENTS) throw new SyntaxFault(at, `this has more than ${MAX_ARGUMENTS} operands`);
    const depth = 1 + Math.max(0, ...args.map((arg) => arg.depth));
    if (depth > MAX_DEPTH) this.refuseDepth(at);
    const { end } = this.tokens[this.index - 1];
    return { ...meaning, at, args, depth, start: Math.min(start, args[0]?.start ?? start), end };
  }

  private operator(name: FunctionName, at: Range, ...args: Syntax[]): Syntax {
    return this.node({ kind: "operator", name }, at, args);
  }

  private refuseDepth(at: Range): never {
    throw new SyntaxFault(
      at,
      `the expression is nested more than ${MAX_DEPTH} levels deep`,
      "move a part to a column of its own",
    );
  }

  private nested(read: () => Syntax): Syntax {
    if (++this.nesting > MAX_DEPTH) this.refuseDepth(this.next);
    const syntax = read();
    this.nesting--;
    return syntax;
  }

  private expression(): Syntax {
    return this.nested(() => this.chain("OR", "or", () => this.chain("AND", "and", () => this.negation())));
  }

  private chain(word: string, name: FunctionName, operand: () => Syntax): Syntax {
    const args = [operand()];
    const at = this.next;
    while (this.take(word)) args.push(operand());
    return args.length === 1 ? args[0] : this.node({ kind: "operator", name }, at, args);
  }

  private negation(): Syntax {
    const at = this.take("NOT");
    return at
      ? this.operator(
          "negation",
          at,
          this.nested(() => this.negation()),
        )
      : this.comparison();
  }

  private comparison(): Syntax {
    const left = this.arithmetic();
    const at = this.next;
    const name = at.kind === "sign" ? COMPARISONS[at.text] : undefined;
    if (!name) return this.take("IS") ? this.isTest(left, at) : this.wordTest(left);
    this.index++;
    const test = this.operator(name, at, left, this.arithmetic());
    if (this.next.kind === "sign" && COMPARISONS[this.next.text])
      throw new SyntaxFault(this.next, "comparisons cannot be chained", "join them with AND, or use BETWEEN");
    return test;
  }

  private isTest(left: Syntax, at: Token): Syntax {
    let isNegated = !!this.take("NOT");
    let test;
    if (this.take("DISTINCT") && this.expect("FROM")) {
      isNegated = !isNegated;
      test = this.operator("notDistinct", at, left, this.arithmetic());
    } else {
      if (!["NULL", "TRUE", "FALSE", "UNKNOWN"].some((word) => this.sees(word))) this.refuse("NULL, TRUE or FALSE");
      test = this.operator("is", at, left, this.part());
    }
    return isNegated ? this.operator("negation", at, test) : test;
  }

  private wordTest(left: Syntax): Syntax {
    const not = this.take("NOT");
    const at = this.next;
    let test;
    if (this.take("LIKE")) {
      if (["ANY", "SOME", "ALL"].some((word) => this.sees(word)) && this.sees("(", 1))
        throw new SyntaxFault(this.next, "Rowcast's LIKE takes one pattern", "join several with OR or AND");
      test = this.operator("like", at, left, this.arithmetic());
    } else if (this.take("BETWEEN")) {
      const low = this.arithmetic();
      this.expect("AND");
      test = this.operator("between", at, left, low, this.arithmetic());
    } else if (this.take("IN")) {
      const name = this.take("UNNEST") ? "inArray" : "oneOf";
      if (!this.take("(")) this.refuse('"("', "write IN (a, b), or for an array IN UNNEST(array)");
      test = this.node({ kind: "operator", name }, at, [left, ...this.list(")", this.expression())]);
    } else return not ? this.refuse("IN, LIKE or BETWEEN") : left;
    return not ? this.operator("negation", not, test) : test;
  }

  /** Reads on while operators bind at least as tightly as those of `least`. */
  private arithmetic(least = 0): Syntax {
    for (let left = this.unary(); ;) {
      const at = this.next;
      const level = at.kind === "sign" ? ARITHMETIC.findIndex((signs) => signs[at.text]) : -1;
      if (level < least) return left;
      this.index++;
      left = this.operator(ARITHMETIC[level][at.text] as FunctionName, at, left, this.arithmetic(level + 1));
    }
  }

  private unary(): Syntax {
    const at = this.take("-") ?? this.take("+") ?? this.take("~");
    if (!at) return this.postfix(this.primary());
    // The least integer has no positive twin.
    if (at.text === "-" && (this.next.kind === "integer" || this.next.kind === "float")) return this.number(at);
    const name = at.text === "-" ? "negate" : at.text === "+" ? "plus" : "bitNot";
    return this.operator(
      name,
      at,
      this.nested(() => this.unary()),
    );
  }

  private postfix(syntax: Syntax): Syntax {
    for (let at; (at = this.take(".") ?? this.take("["));) {
      const { next } = this;
      if (at.text === ".") {
        if (next.kind !== "word" && next.kind !== "quoted") this.refuse("a member's name");
        this.index++;
        if (this.sees("(")) throw new SyntaxFault(next, "a value has no methods", `write ${next.text}(value, …)`);
        syntax = this.node({ kind: "member", name: next.text }, next, [syntax]);
      } else {
        const how = next.kind === "word" && SUBSCRIPTS.test(next.text) && this.sees("(", 1) ? [this.part()] : [];
        const position = how.length > 0 ? this.enclosed() : this.expression();
        this.expect("]");
        syntax = this.node({ kind: "subscript" }, at, [syntax, position, ...how]);
      }
    }
    return syntax;
  }

  private enclosed(): Syntax {
    const { start } = this.expect("(");
    const inner = this.expression();
    return { ...inner, start, end: this.expect(")").end };
  }

  private list(closing: string, first?: Syntax): Syntax[] {
    const items = first ? [first] : this.sees(closing) ? [] : [this.expression()];
    while (this.take(",")) items.push(this.expression());
    this.expect(closing);
    return items;
  }

  private literal(value: Expr): Syntax {
    return this.node({ kind: "literal", value }, this.tokens[this.index++]);
  }

  /** Strings, or bytes, with only space between them are one literal. */
  private quoted(): Syntax {
    const first = this.next;
    const pieces = [first];
    while (this.tokens[++this.index].kind === first.kind && this.next.start > this.tokens[this.index - 1].end)
      pieces.push(this.next);
    const parts = pieces.flatMap((piece) => (piece.kind === "string" ? piece.parts : text(piece.text)));
    const fixed = fixedText(parts);
    const string = fixed === undefined ? concat(parts) : text(fixed);
    const value = first.kind === "bytes" ? convert("bytes", [text(btoa(fixed ?? ""))]) : string;
    return this.node({ kind: "literal", value }, first);
  }

  private number(minus?: Token): Syntax {
    const { kind, text: written, start, end } = this.tokens[this.index++];
    const at = { start: minus?.start ?? start, end };
    const digits = kind === "float" ? `${minus?.text ?? ""}${written}` : String(BigInt(written) * (minus ? -1n : 1n));
    if (kind === "float" ? !Number.isFinite(Number(digits)) : BigInt.asIntN(64, BigInt(digits)) !== BigInt(digits))
      throw new SyntaxFault(at, `this number is out of range for ${kind === "float" ? "FLOAT64" : "INT64"}`);
    return this.node({ kind: "literal", value: convert(kind === "float" ? kind : "integer", [text(digits)]) }, at);
  }

  private primary(): Syntax {
    const { next } = this;
    if (next.kind === "integer" || next.kind === "float") return this.number();
    if (next.kind === "string" || next.kind === "bytes") return this.quoted();
    if (this.sees("(")) return this.enclosed();
    if (this.sees("[") || (this.sees("ARRAY") && (this.sees("[", 1) || this.sees("<", 1)))) return this.array();
    if (this.sees("NULL")) return this.literal(NULL);
    if (this.sees("TRUE") || this.sees("FALSE"))
      return this.literal(convert("boolean", [text(next.text.toLowerCase())]));
    if (this.take("CASE")) return this.cases(next);
    if (this.take("INTERVAL")) return this.operator("interval", next, this.expression(), this.part());
    if (this.sees("SELECT")) throw new SyntaxFault(next, "an expression cannot hold a query");
    if (next.kind === "word" && RESERVED.test(next.text))
      this.refuse("a value", `if that is a column, write \`${next.text}\` in backquotes`);
    return next.kind === "word" || next.kind === "quoted" ? this.named() : this.refuse("a value");
  }

  /** A column, a call, or a literal with its type in front. */
  private named(): Syntax {
    const first = this.tokens[this.index++];
    const to = first.kind === "word" && this.next.kind === "string" ? typeNamed(first.text) : undefined;
    if (to) return this.node({ kind: "typed", type: to }, first, [this.primary()]);
    let length = 0;
    while (this.sees(".", length) && this.tokens[this.index + length + 1].kind === "word") length += 2;
    const isCall = this.sees("(", length) && (length === 0 || /^(SAFE|NET|KEYS|AEAD|HLL_COUNT|ML)$/i.test(first.text));
    if (!isCall) return this.node({ kind: "name", name: first.text }, first);
    const words = [first, ...this.tokens.slice(this.index, (this.index += length))];
    const isSafe = length > 0 && /^SAFE$/i.test(first.text);
    const name = words.slice(isSafe ? 2 : 0).reduce((whole, word) => whole + word.text, "");
    const at = { start: words[isSafe ? 2 : 0].start, end: words[length].end };
    this.expect("(");
    if (isSafe && /^((SAFE_)?CAST|EXTRACT)$/i.test(name))
      throw new SyntaxFault(
        at,
        `SAFE. cannot stand before ${name.toUpperCase()}`,
        /CAST/i.test(name) ? "write SAFE_CAST" : undefined,
      );
    if (/^(SAFE_)?CAST$/i.test(name)) return this.cast(at, /^SAFE/i.test(name));
    if (/^EXTRACT$/i.test(name)) return this.extract(at);
    const isForeign = (this.sees("*") || this.sees("DISTINCT") || /^STRUCT$/i.test(name)) && unsupported(name);
    return this.node(
      { kind: "call", name, isSafe },
      at,
      isForeign ? this.skipArguments() : this.list(")"),
      first.start,
    );
  }

  private cast(at: Range, isSafe: boolean): Syntax {
    const value = this.expression();
    this.expect("AS");
    const to = this.type();
    if (this.sees("FORMAT"))
      throw new SyntaxFault(this.next, "Rowcast's CAST takes no FORMAT", "use a FORMAT_ or PARSE_ function");
    this.expect(")");
    return this.node({ kind: "cast", to, isSafe }, at, [value]);
  }

  private extract(at: Range): Syntax {
    const args = [this.part()];
    this.expect("FROM");
    args.push(this.expression());
    if (this.take("AT") && this.expect("TIME") && this.expect("ZONE")) args.push(this.expression());
    this.expect(")");
    return this.node({ kind: "operator", name: "EXTRACT" }, at, args);
  }

  /** A bare word, such as `DAY`. */
  private part(): Syntax {
    const at = this.next.kind === "word" ? this.tokens[this.index++] : this.refuse("a part such as DAY");
    let name = at.text.toUpperCase();
    if (name === "WEEK" && this.take("(")) {
      name += `(${this.next.kind === "word" ? this.tokens[this.index++].text.toUpperCase() : this.refuse("a weekday")})`;
      this.expect(")");
    }
    return this.node({ kind: "part", name }, at);
  }

  private array(): Syntax {
    const at = this.next;
    const of = this.sees("<", 1) && this.sees("ARRAY") ? this.type() : void this.take("ARRAY");
    this.expect("[");
    return this.node({ kind: "array", of }, at, this.list("]"));
  }

  private cases(at: Token): Syntax {
    const args = this.sees("WHEN") ? [] : [this.expression()];
    const name = args.length === 0 ? "caseWhen" : "caseOf";
    do {
      this.expect("WHEN");
      args.push(this.expression());
      this.expect("THEN");
      args.push(this.expression());
    } while (this.sees("WHEN"));
    args.push(this.take("ELSE") ? this.expression() : this.node({ kind: "literal", value: NULL }, at));
    this.expect("END");
    return this.node({ kind: "operator", name }, at, args);
  }
}
