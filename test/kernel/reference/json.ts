/** A JSON value that keeps its own text, as JSON.parse does not. */
export interface Value {
  kind: "null" | "string" | "scalar" | "object" | "array";
  /** As written, without the space between tokens. */
  json: string;
  text: string;
  members: Map<string | number, Value>;
}

/** Throws for bad JSON. Of a key that repeats, the last counts. */
export function parseValue(source: string): Value {
  JSON.parse(source);
  const tokens = source.match(/"(?:[^"\\]|\\.)*"|[^\s,:[\]{}"]+|[,:[\]{}]/gs) ?? [];
  let at = 0;
  function value(): Value {
    const start = at;
    const token = tokens[at++];
    const members = new Map<string | number, Value>();
    if (token === "{" || token === "[") {
      while (tokens[at] !== "}" && tokens[at] !== "]") {
        const key = token === "[" ? members.size : JSON.parse(tokens[(at += 2) - 2]);
        members.set(key, value());
        if (tokens[at] === ",") at++;
      }
      at++;
    }
    const json = tokens.slice(start, at).join("");
    const kind = ({ "{": "object", "[": "array", '"': "string", n: "null" } as const)[token[0]] ?? "scalar";
    return { kind, json, text: kind === "string" ? JSON.parse(json) : json, members };
  }
  return value();
}

export const textValue = (text: string): Value => ({ kind: "string", json: "", text, members: new Map() });
