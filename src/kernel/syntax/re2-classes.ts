/** RE2's sets of characters, as the members of a class in a JavaScript pattern with the flag `v`. */

const POSIX_CLASSES: Readonly<Record<string, string>> = {
  alnum: "0-9A-Za-z",
  alpha: "A-Za-z",
  ascii: "\\x00-\\x7f",
  blank: "\\t ",
  cntrl: "\\x00-\\x1f\\x7f",
  digit: "0-9",
  graph: "\\x21-\\x7e",
  lower: "a-z",
  print: "\\x20-\\x7e",
  punct: "\\x21-\\x2f\\x3a-\\x40\\x5b-\\x60\\x7b-\\x7e",
  space: "\\t-\\r ",
  upper: "A-Z",
  word: "\\w",
  xdigit: "0-9A-Fa-f",
};

export const PERL_CLASSES: Readonly<Record<string, string>> = { d: "\\d", s: "\\t\\n\\f\\r ", w: "\\w" };

export function posixClass(name: string): string | undefined {
  return Object.hasOwn(POSIX_CLASSES, name) ? POSIX_CLASSES[name] : undefined;
}

/** A general category or a script. */
export function unicodeClass(name: string): string | undefined {
  // RE2 has no class for the code points that are not assigned.
  if (name === "C") return "\\p{Cc}\\p{Cf}\\p{Co}";
  if (name === "Cn" || !/^\w+$/.test(name)) return undefined;
  const members = /^(?:[A-Z][a-z]?|Any)$/.test(name) && name !== "Yi" ? `\\p{${name}}` : `\\p{Script=${name}}`;
  try {
    new RegExp(members, "v");
    return members;
  } catch {
    return undefined;
  }
}

/** A character as it may stand in a class or outside one. */
export function literal(point: number): string {
  const character = String.fromCodePoint(point);
  return /[A-Za-z]/.test(character) ? character : `\\u{${point.toString(16)}}`;
}

/** Only Unicode's first two planes have letters with cases. */
const CASED_END = 0x20000;
let cased: string | undefined;

function casedCharacters(): string {
  let found = "";
  const block = new Array<number>(0x400);
  for (let first = 0; first < CASED_END; first += block.length) {
    for (let index = 0; index < block.length; index++) block[index] = first + index;
    found += String.fromCodePoint(...block).replace(/\P{Changes_When_Casemapped}+/gu, "");
  }
  return found;
}

/** With the other cases of each member. JavaScript's own flag would hold for the whole pattern, and change `\b`. */
export function withAllCases(members: string): string {
  const alike = (cased ??= casedCharacters()).match(new RegExp(`[${members}]`, "giu")) ?? [];
  return members + alike.join("").replace(new RegExp(`[${members}]`, "gu"), "");
}
