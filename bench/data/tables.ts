import type { Random } from "../../test/support/random.ts";
import { sentence, shuffledTime, word } from "./text.ts";

const TYPES = ["integer", "string", "timestamp", "float", "string", "boolean"] as const;

/** A table of `width` columns of mixed types. Its values are strings for text and times, and otherwise JSON text. */
export function table(
  random: Random,
  width: number,
): { fields: Record<string, string>; row(): string[]; isText(column: number): boolean } {
  const { below, pick } = random;
  const types = Array.from({ length: width }, (_, index) => TYPES[index % TYPES.length]);
  const words = Array.from({ length: 20_000 }, () => word(random));
  const sentences = Array.from({ length: 20_000 }, () => sentence(random, 1 + below(8)));
  const times = Array.from({ length: 200_000 }, () => shuffledTime(random).iso);
  const makers = {
    integer: () => String(below(10 ** (1 + below(9)))),
    string: () => pick(below(2) === 0 ? words : sentences),
    timestamp: () => pick(times),
    float: () => String(below(1e7) / 100),
    boolean: () => pick(["true", "false"]),
  };
  return {
    fields: Object.fromEntries(types.map((type, index) => [`${word(random)}${index}`, type])),
    row: () => types.map((type) => makers[type]()),
    isText: (column) => types[column] === "string" || types[column] === "timestamp",
  };
}

export function delimitedRow(cells: readonly string[], delimiter: string): string {
  return cells.map((cell) => (/[",\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell)).join(delimiter);
}
