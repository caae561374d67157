/** One piece of a strftime or strptime pattern. */
export interface Directive {
  /** The directive's letter, or empty for fixed text. */
  readonly letter: string;
  /** What stood between `%` and the letter: `-`, `:` or a number of digits, and in GoogleSQL also such as `E3`. */
  readonly modifier: string;
  /** As it was written. */
  readonly text: string;
}

export const SHORTHANDS: Record<string, string> = { F: "%Y-%m-%d", T: "%H:%M:%S", R: "%H:%M", D: "%m/%d/%y", h: "%b" };
export const FIXED: Record<string, string> = { "%": "%", n: "\n", t: "\t" };

export function directivesOf(pattern: string): Directive[] {
  return [...pattern.matchAll(/%([-:]|\d?)(.?)|[^%]+/gsu)].flatMap(([text, modifier = "", letter]) => {
    if (letter === undefined) return [{ letter: "", modifier, text }];
    if (modifier === "" && letter in SHORTHANDS) return directivesOf(SHORTHANDS[letter]);
    if (modifier === "" && letter in FIXED) return [{ letter: "", modifier, text: FIXED[letter] }];
    return [{ letter: letter || "%", modifier, text }];
  });
}

export function directiveFault(directives: readonly Directive[], letters: string): string | undefined {
  const takes = (modifier: string): string => ({ "": letters, "-": "deHIjklmMS", ":": "z" })[modifier] ?? "N";
  const unknown = directives.find(({ letter, modifier }) => letter && !takes(modifier).includes(letter));
  return unknown && `"${unknown.text}" is not a known time directive`;
}
