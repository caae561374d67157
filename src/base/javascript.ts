import { unicodeEscape } from "./builder.ts";

/** Data that is longer is written with a line for each item, so that a diff shows the item that changed. */
const MAX_LINE = 100;

/** JavaScript text. Only this module makes it, so text from a spec can enter it only as a quoted literal. */
class Code {
  constructor(readonly text: string) {}
}
export type { Code };

export const isCode = (value: unknown): value is Code => value instanceof Code;

/** Splices `Code` in as it is, also from inside plain data, and writes any other value as a literal. */
export function js(fixed: TemplateStringsArray, ...values: unknown[]): Code {
  return new Code(fixed.reduce((text, next, index) => text + textOf(values[index - 1]) + next));
}

function textOf(value: unknown): string {
  if (value instanceof Code) return value.text;
  if (Array.isArray(value)) return enclosed("[", value.map(textOf), "]");
  if (typeof value === "object" && value !== null) {
    const entries = Object.entries(value).filter(([, item]) => item !== undefined);
    const members = entries.map(([key, item]) => memberOf(key, textOf(item)));
    return members.length === 0 ? "{}" : enclosed("{ ", members, " }");
  }
  // Escaped too: what would end a line, a comment or a script element in a file that embeds this code.
  return JSON.stringify(value ?? null).replace(/[\u2028\u2029]|(?<=[*<])\//g, unicodeEscape);
}

function memberOf(key: string, value: string): string {
  // In brackets, even `__proto__` is only a key.
  if (!/^[A-Za-z$]\w*$/.test(key)) return `[${textOf(key)}]: ${value}`;
  return key === value ? key : `${key}: ${value}`;
}

function enclosed(open: string, items: readonly string[], close: string): string {
  const line = open + items.join(", ") + close;
  return line.length <= MAX_LINE ? line : `${open.trim()}\n${indented(items.join(",\n"))},\n${close.trim()}`;
}

export function join(codes: readonly Code[], separator: "\n" | ", " | " && " | " || " | " + " | " ?? "): Code {
  return new Code(codes.map((code) => code.text).join(separator));
}

export function list(codes: readonly Code[]): Code {
  return js`${codes}`;
}

export function identifier(name: string): Code {
  if (!/^[A-Za-z$][\w$]*$/.test(name)) throw new Error(`not an identifier: ${name}`);
  return new Code(name);
}

const indented = (text: string): string => text.replace(/^(?=.)/gm, "  ");

export function indent(code: Code): Code {
  return new Code(indented(code.text));
}
