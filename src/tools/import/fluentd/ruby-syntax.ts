/** A parser for the part of Ruby that configs use in `${…}`. */

/** An operator is a call too, and so is a subscript: `a + b` calls `+` on `a`, and `a[1]` calls `[]`. */
export type Ruby = { readonly source: string } & Meaning;

type Meaning =
  | { readonly kind: "name" | "integer" | "float" | "string"; readonly text: string }
  | { readonly kind: "regexp"; readonly text: string; readonly flags: string }
  | { readonly kind: "interpolation"; readonly args: readonly Ruby[] }
  /** `args` begin with the receiver. `passesNil` is for `&.`. */
  | { readonly kind: "call"; readonly name: string; readonly args: readonly Ruby[]; readonly passesNil?: boolean };

/** Ruby that we cannot read, or cannot give the same value for. */
export class NoEquivalent extends Error {}

export function refuse(): never {
  throw new NoEquivalent();
}

/** From the loosest to the tightest. */
const OPERATORS = [/\|\|/y, /&&/y, /==|!=|=~|!~/y, /[<>]=?/y, /[-+]/y, /[*/%]/y];
const ESCAPES: Partial<Record<string, string>> = { n: "\n", t: "\t", r: "\r", s: " ", e: "\x1b" };
const MAX_LENGTH = 1000;
const MAX_NODES = 100;

export function parseRuby(code: string): Ruby {
  if (code.length > MAX_LENGTH) refuse();
  const parser = new Parser(code);
  const whole = parser.expression();
  parser.expect(/$/y);
  return whole;
}

class Parser {
  private at = 0;
  private nodes = 0;

  constructor(private readonly code: string) {}

  /** Takes what stands right here. */
  private adjoining(pattern: RegExp): RegExpExecArray | undefined {
    pattern.lastIndex = this.at;
    const match = pattern.exec(this.code) ?? undefined;
    if (match) this.at = pattern.lastIndex;
    return match;
  }

  private take(pattern: RegExp): RegExpExecArray | undefined {
    const { at } = this;
    this.adjoining(/ */y);
    return this.adjoining(pattern) ?? void (this.at = at);
  }

  expect(pattern: RegExp): RegExpExecArray {
    return this.take(pattern) ?? refuse();
  }

  private node(start: number, meaning: Meaning): Ruby {
    if (++this.nodes > MAX_NODES) refuse();
    return { ...meaning, source: this.code.slice(start, this.at).trim() };
  }

  private call(start: number, name: string, ...args: Ruby[]): Ruby {
    return this.node(start, { kind: "call", name, args });
  }

  expression(): Ruby {
    const { at } = this;
    if (++this.nodes > MAX_NODES) refuse();
    const test = this.binary(0);
    if (!this.take(/\?/y)) return test;
    const chosen = this.expression();
    this.expect(/:/y);
    return this.call(at, "?:", test, chosen, this.expression());
  }

  private binary(level: number): Ruby {
    if (level === OPERATORS.length) return this.unary();
    const { at } = this;
    let left = this.binary(level + 1);
    for (let sign; (sign = this.take(OPERATORS[level]));) left = this.call(at, sign[0], left, this.binary(level + 1));
    return left;
  }

  private unary(): Ruby {
    const { at } = this;
    const sign = this.take(/!|-(?!\d)/y);
    return sign ? this.call(at, `${sign[0]}@`, this.unary()) : this.postfix(at, this.primary());
  }

  private postfix(start: number, receiver: Ruby): Ruby {
    if (this.adjoining(/\[/y)) return this.postfix(start, this.call(start, "[]", receiver, ...this.list(/]/y)));
    const [, dot, name] = this.take(/(&?\.)([a-z_]\w*\??)/y) ?? [];
    if (!name) return receiver;
    const args = [receiver, ...(this.adjoining(/\(/y) ? this.list(/\)/y) : [])];
    return this.postfix(start, this.node(start, { kind: "call", name, args, passesNil: dot === "&." }));
  }

  private list(closing: RegExp): Ruby[] {
    if (this.take(closing)) return [];
    const items = [];
    do items.push(this.argument());
    while (this.take(/,/y));
    this.expect(closing);
    return items;
  }

  /** Only an argument may be a range. */
  private argument(): Ruby {
    const { at } = this;
    const from = this.expression();
    const dots = this.take(/\.\.\.?/y);
    if (!dots) return from;
    return this.call(at, dots[0], from, ...(this.take(/(?=[\])])/y) ? [] : [this.expression()]));
  }

  private primary(): Ruby {
    const { at } = this;
    if (this.take(/\(/y)) {
      const inner = this.expression();
      this.expect(/\)/y);
      return inner;
    }
    if (this.take(/"/y)) return this.interpolation(at);
    // A leading zero would make it octal.
    const number = this.take(/-?(?:0|[1-9](?:_?\d){0,17})(\.\d+)?(e[-+]?\d\d?)?(?!\w)/y);
    if (number)
      return this.node(at, { kind: number[1] || number[2] ? "float" : "integer", text: number[0].replaceAll("_", "") });
    const quoted = this.take(/'((?:\\.|[^'\\])*)'/y);
    if (quoted) return this.node(at, { kind: "string", text: quoted[1].replace(/\\(['\\])/g, "$1") });
    const regexp = this.take(/\/((?:\\.|[^/\\])+)\/([a-z]*)/y);
    if (regexp) return this.node(at, { kind: "regexp", text: regexp[1], flags: regexp[2] });
    return this.node(at, { kind: "name", text: this.expect(/[a-zA-Z_]\w*/y)[0] });
  }

  private interpolation(start: number): Ruby {
    const args: Ruby[] = [];
    while (!this.adjoining(/"/y)) {
      const { at } = this;
      if (this.adjoining(/#\{/y)) {
        args.push(this.expression());
        this.expect(/}/y);
      } else {
        const [written] = this.adjoining(/(?:\\.|#(?![{$@])|[^"\\#])+/y) ?? refuse();
        const text = written.replace(
          /\\(.)/g,
          (_, char: string) => ESCAPES[char] ?? (/\w/.test(char) ? refuse() : char),
        );
        args.push(this.node(at, { kind: "string", text }));
      }
    }
    const [first = this.node(start, { kind: "string", text: "" })] = args;
    return args.length < 2 && first.kind === "string" ? first : this.node(start, { kind: "interpolation", args });
  }
}
