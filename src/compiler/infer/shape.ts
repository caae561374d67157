import { TypeGuess } from "./value-type.ts";

const MAX_TOP_KEYS = 10_000;
/** An object with more keys than this is a map, whose keys are data. */
const MAX_NESTED_KEYS = 200;

const JSON_TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\]]|[^\s,:{}[\]"]+/g;

/** All that a sample has held at one path. */
export class Shape {
  scalar?: TypeGuess;
  keys?: Map<string, Shape>;
  element?: Shape;
  hasTooManyKeys = false;
  hasNull = false;

  constructor(
    private readonly key = "",
    private readonly maxKeys = MAX_TOP_KEYS,
  ) {}

  child(key: string): Shape {
    this.keys ??= new Map();
    let child = this.keys.get(key);
    if (child) return child;
    child = new Shape(key, MAX_NESTED_KEYS);
    if (this.keys.size < this.maxKeys) this.keys.set(key, child);
    else this.hasTooManyKeys = true;
    return child;
  }

  addText(text: string): void {
    this.guess.observe(text, false);
  }

  /** Takes valid JSON, and sees each number as it was written. */
  addJson(json: string): void {
    const tokens = (json.match(JSON_TOKEN) ?? []).reverse();
    this.take(() => tokens.pop() ?? "");
  }

  private get guess(): TypeGuess {
    return (this.scalar ??= new TypeGuess(this.key));
  }

  private take(next: () => string, token = next()): void {
    if (token === "{") {
      this.keys ??= new Map();
      for (let key = next(); key !== "}"; key = next()) this.child(unquoted(key)).take(next);
    } else if (token === "[") {
      this.element ??= new Shape(this.key, MAX_NESTED_KEYS);
      for (let first = next(); first !== "]"; first = next()) this.element.take(next, first);
    } else if (token === "null") {
      this.hasNull = true;
    } else if (this.guess.isOpen) {
      const quoted = token.startsWith('"');
      this.guess.observe(quoted ? unquoted(token) : token, quoted);
    }
  }
}

function unquoted(token: string): string {
  return token.includes("\\") ? (JSON.parse(token) as string) : token.slice(1, -1);
}
