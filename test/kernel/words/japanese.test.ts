import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { expect, test } from "vitest";
import { MAX_RECORD_BYTES } from "../../../src/kernel/chunk.ts";
import { loadDictionary } from "../../../src/kernel/words/dictionary.ts";
import { PARTS_OF_SPEECH, tagsNamed, wordFault } from "../../../src/kernel/words/parts-of-speech.ts";
import { seeded } from "../../support/random.ts";
import { seeds } from "../../support/seeds.ts";
import { japanese, split, words } from "./split.ts";

const all = japanese();
const nouns = japanese({ pos: ["noun"] });

test("splits a sentence, and drops its punctuation", () => {
  expect(words(all, "すもももももももものうち。")).toEqual(["すもも", "も", "もも", "も", "もも", "の", "うち"]);
});

test.each([
  [["noun"], ["私", "京都", "寺", "3"]],
  [["common_noun"], ["寺"]],
  [
    ["place", "verb"],
    ["京都", "見"],
  ],
  [["名詞,代名詞"], ["私"]],
  [["adjective"], ["古い"]],
])("pos %j", (pos, expected) => {
  expect(words(japanese({ pos }), "私は京都で古い寺を見た。3")).toEqual(expected);
});

test("kana that are stored apart from their voicing marks give the same words", () => {
  const text = "朝はお茶\nパンとりんごを食べた。あ\u3099";
  expect(words(all, text.normalize("NFD"))).toEqual(words(all, text));
  expect(words(nouns, "パンとりんご".normalize("NFD"))).toEqual(["パン", "りんご"]);
});

test("every name of a part of speech covers a tag", () => {
  expect(PARTS_OF_SPEECH.filter((name) => tagsNamed(name).length === 0)).toEqual([]);
});

test("base forms undo conjugation, and an unknown word is itself", () => {
  const bases = japanese({ form: "base", pos: ["noun", "verb", "adjective"] });
  expect(words(bases, "寒かったのでズンドコベロンチョを食べて、来なかった")).toEqual([
    "寒い",
    "ズンドコベロンチョ",
    "食べる",
    "来る",
  ]);
});

test.each([
  ["猫😺😺犬", ["猫", "犬"]],
  ["猫\0犬\r\n鳥\t馬", ["猫", "犬", "鳥", "馬"]],
  ["米\u3000味噌", ["米", "味噌"]],
  ["写真https://t.co/aB3?x=1&y=2です &amp; 猫&lt;犬&#x1F600;", ["写真", "猫", "犬"]],
  ["𠮷", ["𠮷"]],
  ["!!! ... ※→", []],
  ["", []],
])("nouns of %j", (text, expected) => {
  expect(words(nouns, text)).toEqual(expected);
});

test("a word in another script is not glued to an emoji", () => {
  expect(words(all, "고양이😺❤️개")).toEqual(["고양이", "개"]);
});

test("the user's words are found, under their part of speech", () => {
  const own = [
    ...["令和", "鬼滅の刃", "𠮷野家", "Node.js", "New York", "東京スカイツリー"].map((word) => ({
      word,
      pos: "proper_noun",
    })),
    { word: "ググる", pos: "verb" },
  ];
  const text = "令和の時代に鬼滅の刃を読み、𠮷野家でNode.jsをググる。New Yorkと東京スカイツリー";
  expect(words(nouns, text)).not.toContain("令和");
  expect(words(japanese({ words: own, pos: ["proper_noun"] }), text)).toEqual(own.slice(0, -1).map(({ word }) => word));
  expect(words(japanese({ words: own, pos: ["verb"], form: "base" }), text)).toEqual(["読む", "ググる"]);
});

test("a user's word does not break up a longer word", () => {
  const own = ["AI", "推", "令和", "スマ"].map((word) => ({ word, pos: "noun" }));
  const text = "AIRとAIで推進する。スマートな命令";
  expect(words(japanese({ words: own, pos: ["noun"] }), text)).toEqual(["AIR", "AI", "推進", "スマート", "命令"]);
});

test("a word that could never be found is refused", () => {
  expect(["", "!?", " 猫", "猫\n犬", "猫".repeat(101)].filter((word) => !wordFault(word))).toEqual([]);
  expect(wordFault("New York")).toBeUndefined();
});

test("every letter of any text lands in exactly one word", () => {
  const parts = [
    ..."猫犬一二〇々あのをっアンーｱﾞa1Ａ９αя한ก𠮷😺 \n\0。、・①",
    "ア".repeat(40),
    " ".repeat(2100),
    "東京都",
  ];
  const own = japanese({ words: [{ word: "猫 犬", pos: "noun" }] });
  const letters = (text: string) => text.replaceAll(/[^\p{L}\p{N}]/gu, "");
  for (const seed of seeds(50)) {
    const random = seeded(seed);
    const chosen = parts.filter(() => random.below(2));
    const text = Array.from({ length: random.below(3000) }, () => random.pick(chosen)).join("");
    expect(letters(words(own, text).join("")), `seed ${seed}`).toBe(letters(text));
  }
});

test("the largest record, as one line, is split in constant memory", () => {
  const unit = "ア".repeat(1 << 18) + "a".repeat(1 << 18) + "東京都に住む".repeat(1 << 20);
  const text = Buffer.from(unit).toString("utf8", 0, MAX_RECORD_BYTES);
  const before = process.memoryUsage().arrayBuffers;
  let covered = 0;
  split(all, text, (_, start, end) => (covered += end - start));
  expect(covered).toBe(Buffer.byteLength(text));
  expect(process.memoryUsage().arrayBuffers - before).toBeLessThan(2 * MAX_RECORD_BYTES);
});

test("a worker inherits the dictionary's memory", async () => {
  const source = `const threads = require("node:worker_threads");
    threads.parentPort.postMessage(threads.getEnvironmentData("rowcast.dictionary"));`;
  const { buffer } = loadDictionary().trie;
  const [inherited] = await once(new Worker(source, { eval: true }), "message");
  expect(inherited).toBeInstanceOf(SharedArrayBuffer);
  expect(inherited.byteLength).toBe(buffer.byteLength);
});
