import { unicodeEscape } from "../emit/builder.ts";

/** JavaScript text. Only `js` makes it, so text from a spec can enter it only as a quoted literal. */
class Code {
  constructor(readonly text: string) {}
}
export type { Code };

export const isCode = (value: unknown): value is Code => value instanceof Code;

/** Splices `Code` in as it is, and writes any other value as a JSON literal. */
export function js(fixed: TemplateStringsArray, ...values: unknown[]): Code {
  return new Code(fixed.reduce((text, next, index) => text + textOf(values[index - 1]) + next));
}

function textOf(value: unknown): string {
  if (value instanceof Code) return value.text;
  // Escaped too: what would end a line, a comment or a script element in a file that embeds this code.
  return JSON.stringify(value).replace(/[\u2028\u2029]|(?<=[*<])\//g, unicodeEscape);
}

export function join(codes: readonly Code[], separator: "\n" | ", " | " && " | " || " | " + "): Code {
  return new Code(codes.map((code) => code.text).join(separator));
}

export function list(codes: readonly Code[]): Code {
  return js`[${join(codes, ", ")}]`;
}

/** A name of ours, never one from a spec. */
export function identifier(name: string): Code {
  if (!/^[A-Za-z]\w*$/.test(name)) throw new Error(`not an identifier: ${name}`);
  return new Code(name);
}

export function indent(code: Code): Code {
  return new Code(code.text.replace(/^/gm, "  "));
}
