import { quote } from "../../base/wording.ts";
import type { Typed } from "../../plan/expressions/expr.ts";
import { sqlTypeNames, typeNamed } from "../../plan/expressions/types.ts";
import { suggest } from "../../spec/diagnostics/near.ts";
import { SyntaxFault, type Token } from "./tokens.ts";

/** Steps through tokens, and reads the parts of the grammar that hold no expression. */
export class TokenReader {
  protected index = 0;

  constructor(protected readonly tokens: readonly Token[]) {}

  protected get next(): Token {
    return this.tokens[this.index];
  }

  protected sees(word: string, ahead = 0): boolean {
    const token = this.tokens.at(this.index + ahead);
    return (token?.kind === "word" || token?.kind === "sign") && token.text.toUpperCase() === word;
  }

  protected take(word: string): Token | undefined {
    return this.sees(word) ? this.tokens[this.index++] : undefined;
  }

  protected expect(word: string): Token {
    return this.take(word) ?? this.refuse(/\w/.test(word) ? word : `"${word}"`);
  }

  protected refuse(wanted: string, help?: string): never {
    const { next } = this;
    if (next.kind === "end") {
      // In a flow map, YAML ends a plain text at its first comma.
      const hint = wanted === '")"' ? "inside { }, put an expression that has a comma in quotes" : help;
      throw new SyntaxFault(next, `the expression ends where ${wanted} should follow`, hint);
    }
    const found = next.kind === "string" || next.kind === "bytes" ? "a string" : quote(next.text);
    throw new SyntaxFault(next, `${found} stands where ${wanted} should`, help);
  }

  /** As of `COUNT(*)`, where the mistake to report is the function. */
  protected skipArguments(): never[] {
    for (let open = 1; open > 0 && this.next.kind !== "end"; this.index++)
      open += this.sees("(") ? 1 : this.sees(")") ? -1 : 0;
    return [];
  }

  protected type(): Typed {
    if (this.take("ARRAY") && this.expect("<")) {
      if (this.sees("ARRAY")) throw new SyntaxFault(this.next, "an array cannot hold arrays");
      const element = this.type();
      this.expect(">");
      return { ...element, repeated: true };
    }
    const type = typeNamed(this.next.text) ?? this.refuse("a type", suggest(this.next.text, sqlTypeNames()));
    this.index++;
    if (this.sees("(")) throw new SyntaxFault(this.next, "a type takes no size here", "use ROUND or LEFT");
    return { type };
  }
}
