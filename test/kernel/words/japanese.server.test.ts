import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { seeded } from "../../support/random.ts";
import { agreement } from "./mecab.ts";

const prose = readFileSync(new URL("../../support/japanese-prose.txt", import.meta.url), "utf8");

test("words, parts of speech and base forms are MeCab's", () => {
  const { words, missed, share } = agreement(prose);
  expect(words).toBeGreaterThan(500);
  expect(missed).toEqual([]);
  expect(share).toBe(1);
});

test("a line of many windows is split as MeCab splits it whole", () => {
  expect(agreement(prose.replaceAll(/[\n。]/g, "").repeat(12)).share).toBeGreaterThan(0.998);
});

test("scraps of sentences, which are full of unknown words, agree too", () => {
  const random = seeded(1);
  const scrap = () => {
    const start = random.below(prose.length);
    return prose.slice(start, start + 1 + random.below(8)) + random.pick(["", "", "", " ", "😺", "ー", "！"]);
  };
  expect(agreement(Array.from({ length: 3000 }, scrap).join("")).share).toBeGreaterThan(0.99);
});
