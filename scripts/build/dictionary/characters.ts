import * as format from "../../../src/kernel/words/dictionary-format.ts";

export interface CharacterClass {
  readonly name: string;
  /** `Dictionary.classes` without the first entry. */
  readonly rule: number;
}

/** Letters of scripts that IPADIC does not know. It lumps them with emoji, which would glue the two into one word. */
export const OTHER_LETTER = "OTHER_LETTER";

/** Reads the lines of `char.def`, in which a later range overrides an earlier one. */
export function compileCharacters(
  lines: readonly string[],
  codes: ReadonlyMap<number, number>,
): { characters: Int32Array; classes: CharacterClass[] } {
  const rows = lines.map((line) => line.replace(/#.*/, "").trim().split(/\s+/)).filter((row) => row.length > 1);
  const classes = rows
    .filter(([name]) => !name.startsWith("0x"))
    .map(([name, always, groups, length]) => ({
      name,
      rule: (Number(length) << 2) | (Number(groups) * format.GROUPS) | (Number(always) * format.ALWAYS_GUESSED),
    }));
  classes.push({ name: OTHER_LETTER, rule: format.GROUPS });

  const traitOf = (...names: string[]): number => {
    const indexes = names.map((name) => classes.findIndex((it) => it.name === name));
    return indexes.reduce(
      (trait, index) => trait | (1 << (format.CODE_BITS + index)),
      indexes[0] << format.MAIN_CLASS_SHIFT,
    );
  };
  const characters = new Int32Array(format.LAST_CHARACTER + 1);
  for (const [range, ...names] of rows.filter(([name]) => name.startsWith("0x"))) {
    const [first, last = first] = range.split("..").map(Number);
    characters.fill(traitOf(...names), first, last + 1);
  }
  characters.forEach((trait, point) => {
    const character = String.fromCodePoint(point);
    const letter = Number(/[\p{L}\p{N}]/u.test(character)) << format.LETTER_SHIFT;
    characters[point] =
      (trait || traitOf(classOfUnlisted(character))) | letter | (codes.get(point) ?? format.CODE_MASK);
  });
  return { characters, classes };
}

function classOfUnlisted(character: string): string {
  if (/\p{Ideographic}/u.test(character)) return "KANJI";
  return /(?!\p{Variation_Selector})[\p{L}\p{M}\p{N}]/u.test(character) ? OTHER_LETTER : "DEFAULT";
}
