/** A run of plain text, or what stands between `$<` and `>`. Offsets are into the whole text. */
export type Token = { readonly start: number; readonly end: number } & (
  | { readonly kind: "text"; readonly text: string }
  | { readonly kind: "placeholder" | "unclosed"; readonly body: string }
);

// A closing bracket inside quotes belongs to a strftime pattern.
const TOKEN = /\$\$|\$<((?:'[^']*'|"[^"]*"|[^>'"])*)(>)?|\$\{((?:'[^']*'|"[^"]*"|[^}'"])*)(\})?|\$|[^$]+/g;

export function tokenize(text: string): Token[] {
  if (!text.includes("$")) return text ? [{ kind: "text", text, start: 0, end: text.length }] : [];
  const tokens: Token[] = [];
  for (let match; (match = TOKEN.exec(text));) {
    const start = match.index;
    const end = TOKEN.lastIndex;
    const body = match[1] ?? match[3];
    if (body === undefined) tokens.push({ kind: "text", text: match[0] === "$$" ? "$" : match[0], start, end });
    else tokens.push({ kind: (match[2] ?? match[4]) ? "placeholder" : "unclosed", body: body.trim(), start, end });
  }
  return tokens;
}

/** The variable that a placeholder such as `env.HOME` names. */
export function variableOf(body: string): string | undefined {
  return /^env\.([A-Za-z_]\w*)$/.exec(body)?.[1];
}

/** Whether an option's value is known offline. */
export function isFixed(text: string | undefined): text is string {
  return text !== undefined && !/\$[<{]/.test(text);
}

export function withPlaceholder(text: string, body: string, value: string): string {
  const parts = tokenize(text).map((token) =>
    token.kind === "placeholder" && token.body === body ? value : text.slice(token.start, token.end),
  );
  return parts.join("");
}

export function withJobName(text: string, job: { name: string }): string {
  return withPlaceholder(text, "job.name", job.name);
}

/** The name, unless it has a placeholder. */
export function fixed(name: string | undefined): string | undefined {
  return name !== undefined && tokenize(name).every(({ kind }) => kind === "text") ? name : undefined;
}
