import { expect, test } from "vitest";
import { seeded } from "../../support/random.ts";
import { seeds } from "../../support/seeds.ts";
import { aggregate } from "./support.ts";

const count = (explode, values, { field = "string", ...more } = {}) =>
  aggregate(
    {
      fields: { q: field },
      aggregate: {
        explode: { field: "q", as: "word", ...explode },
        group_by: "word",
        measures: { n: "count" },
        ...more,
      },
    },
    values.map((q) => (q instanceof String ? `{"q":${q}}` : { q })),
  );
const wordsOf = async (...question) => (await count(...question)).map(([word]) => word);

test("an ideographic space parts two keywords", async () => {
  expect(await wordsOf({ by: "whitespace" }, ["米　味噌"])).toEqual(["味噌", "米"]);
});

test("whitespace is exactly Unicode's White_Space, wherever it falls in a word of memory", async () => {
  const codes = [...Array(0x3100).keys(), 0xfeff, 0x1f600, 0x20000];
  const texts = codes.map((code) => `${"<".repeat(1 + (code % 5))}${String.fromCodePoint(code)}${code}`);
  const expected = new Set(texts.flatMap((text) => text.split(/\p{White_Space}/u)));
  expect(new Set(await wordsOf({ by: "whitespace" }, texts))).toEqual(expected);
});

test.each(seeds(4))("each word stays with its row, among rows of any length (seed %i)", async (seed) => {
  const { below, pick } = seeded(seed);
  const parts = [" ", " ", "  ", "\t", "\u3000", "\u00a0", "a", "bc", "一", "…", "ダ", "x".repeat(23), "語".repeat(30)];
  const text = (length) => Array.from({ length }, () => pick(parts)).join("");
  const records = Array.from({ length: 3000 }, () => ({
    q: below(10) === 0 ? null : text(below(500) === 0 ? 9000 : below(8)),
    user: pick([null, "ann", "bo"]),
  }));
  const counts = new Map();
  for (const { q, user } of records) {
    for (const word of q?.match(/\P{White_Space}+/gu) ?? [])
      counts.set(`${word},${user ?? ""}`, (counts.get(`${word},${user ?? ""}`) ?? 0) + 1);
  }
  const explode = { field: "q", as: "word", by: "whitespace", stopwords: seed % 2 ? ["unused"] : undefined };
  const rows = await aggregate(
    {
      fields: { q: "string", user: "string" },
      aggregate: { explode, group_by: ["word", "user"], measures: { n: "count" } },
    },
    records,
  );
  expect(rows.map(String).sort()).toEqual([...counts].map(String).sort());
});

test("a delimiter may be long, and empty pieces are dropped", async () => {
  expect(await wordsOf({ by: { delimiter: "、、" } }, ["、、a、、、、b、c、、、", "", null])).toEqual([
    "a",
    "b、c",
    "、",
  ]);
});

test("normalising makes one word of two spellings, and of the stopwords too", async () => {
  const explode = { by: "whitespace", normalize: ["nfkc", "lower"], stopwords: ["ＴＨＥ"] };
  expect(await count(explode, ["ﾊﾟﾝ The", "パン the"])).toEqual([["パン", "2"]]);
  expect(await wordsOf({ by: "whitespace" }, ["ﾊﾟﾝ パン"])).toEqual(["パン", "ﾊﾟﾝ"]);
});

test("a piece that `extract` does not match is dropped", async () => {
  expect(await wordsOf({ by: "whitespace", normalize: [{ extract: "^#(.+)" }] }, ["a #b c"])).toEqual(["b"]);
});

test("a pattern that backtracks without end is stopped", async () => {
  const explode = { by: "whitespace", normalize: [{ extract: "^(a|aa)+$" }] };
  await expect(count(explode, [`${"a".repeat(80)}!`])).rejects.toThrow("backtracks");
});

test("a search for the total's label stays apart from the total, and object keys are ordinary words", async () => {
  const rows = await count({ by: "whitespace" }, ["__TOTAL__ __proto__", "constructor __TOTAL__"], {
    total: "__TOTAL__",
    order_by: "n desc",
  });
  expect(rows.map(String)).toEqual(["__TOTAL__,4", "__TOTAL__,2", "__proto__,1", "constructor,1"]);
});

test("ties go by code point, not by UTF-16 unit", async () => {
  expect(await wordsOf({ by: "whitespace" }, ["😺 ～ a B"], { order_by: "n desc" })).toEqual(["B", "a", "～", "😺"]);
});

test("elements keep their type and their text", async () => {
  const repeated = (type) => ({ field: { type, repeated: true } });
  expect(await wordsOf({}, [['a"],\\', "猫\n"], []], repeated("string"))).toEqual(['a"],\\', "猫\n"]);
  expect(await wordsOf({}, [new String("[10, 9007199254740993, -2, 9]")], repeated("integer"))).toEqual([
    "-2",
    "9",
    "10",
    "9007199254740993",
  ]);
  expect(await wordsOf({}, [["2024-01-01T00:00:00.5Z", "2024-01-01T09:00:00+09:00"]], repeated("timestamp"))).toEqual([
    "2024-01-01T00:00:00Z",
    "2024-01-01T00:00:00.5Z",
  ]);
});

test.each([undefined, "q"])("with `as: %s`, the pieces take the place of their column", async (as) => {
  const more = { group_by: "q", measures: { n: "count", last: { max: "q" } } };
  const expected = [
    ["a", "2", "a"],
    ["b", "1", "b"],
  ];
  expect(await count({ as, by: "whitespace" }, ["a b", "a"], more)).toEqual(expected);
  expect(await count({ as }, [["a", "b"], ["a"]], { ...more, field: { type: "string", repeated: true } })).toEqual(
    expected,
  );
});
