import type { Random } from "../../test/support/random.ts";

/** First code point, how many follow it, and the fewest and most letters in a word. */
const SCRIPTS = [
  [0x61, 26, 3, 10],
  [0x3042, 80, 2, 6],
  [0x30a2, 80, 3, 7],
  [0x4e00, 3000, 2, 4],
];

/** Lines of `keywords,user_id`. Keywords are Latin or Japanese, and as popular as Zipf's law says. */
export function searchLines({ below, fraction, pick }: Random, keywords: number): () => string {
  const unique = new Set<string>();
  while (unique.size < keywords) {
    const [first, count, fewest, most] = pick(SCRIPTS);
    unique.add(
      String.fromCharCode(...Array.from({ length: fewest + below(most - fewest + 1) }, () => first + below(count))),
    );
  }
  const words = [...unique];
  const word = (): string => words[Math.floor((keywords + 1) ** fraction()) - 1];
  return () => {
    let query = word();
    while (below(3) === 0) query += (below(4) === 0 ? "\u3000" : " ") + word();
    return `${query},${below(2_000_000)}`;
  };
}
