import { expect, test } from "vitest";
import { createWordSplitter } from "../../../src/kernel/words/index.ts";
import { seeded } from "../../support/random.ts";
import { seeds } from "../../support/seeds.ts";
import { split, words } from "./split.ts";

const splitter = createWordSplitter({ kind: "words" });

test.each([
  ["Don't stop (me) now, it's 3.5°C!", ["Don't", "stop", "me", "now", "it's", "3.5", "C"]],
  ["Привет,\u3000мир 😺😺 café snake_case", ["Привет", "мир", "café", "snake_case"]],
  ["猫😺😺犬", ["猫", "犬"]],
  ["see HTTPS://t.co/a1, www.example.com/x or pic.twitter.com/b2", ["see", "or"]],
  ["cut http://t.c… and htt… http…", ["cut", "and", "htt"]],
  ['<a href="http://example.com/">link</a>', ["a", "href", "link", "a"]],
  ["salt &amp; pepper&nbsp;&amp;lt;too&#33;", ["salt", "pepper", "too"]],
  ["R&D; Q&A awww.ok www. the http protocol", ["R", "D", "Q", "A", "awww.ok", "www", "the", "http", "protocol"]],
])("%j", (text, expected) => {
  expect(words(splitter, text)).toEqual(expected);
});

test("the shortcuts and the windows change nothing", () => {
  const segmenter = new Intl.Segmenter("en", { granularity: "word" });
  const parts = [..."ab1_.,'\"-:;@ \n\té\u0301я😺\ufeff", "東京、", "x".repeat(700)];
  for (const seed of seeds(100)) {
    const random = seeded(seed);
    const chosen = ["a", ...parts.filter(() => random.below(2))];
    const text = Array.from({ length: random.below(600) }, () => random.pick(chosen)).join("");
    const expected = [...segmenter.segment(text)]
      .map(({ segment }) => segment)
      .filter((it) => /[\p{L}\p{N}]/u.test(it));
    expect(words(splitter, text), `seed ${seed}`).toEqual(expected);
  }
});

test("a long text with no space is not given to the segmenter whole, which would take hours", () => {
  let count = 0;
  split(splitter, `${"é".repeat(1 << 20)}${",été".repeat(200_000)}`, () => count++);
  expect(count).toBe(200_001);
});
