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

test.each(["q", "w"])("a measure tests the piece %s once it is normalised, and its row as a whole", async (as) => {
  const explode = { field: "q", as, by: "whitespace", normalize: "lower", stopwords: ["the"] };
  const measures = {
    errors: { count: true, where: { [as]: "error" } },
    others: { count_distinct: as, where: { [as]: { ne: "error" } } },
    either: { sum: "n", where: { any: [{ [as]: { starts_with: "t" } }, { n: 100 }] } },
  };
  const records = [
    { q: "ERROR the error top", n: 1 },
    { q: "Error x", n: 100 },
  ];
  const spec = { fields: { q: "string", n: "integer" }, aggregate: { explode, measures } };
  expect(await aggregate(spec, records)).toEqual([["3", "2", "201"]]);
});

test.each([
  ["integer", [9, 10, -11], { gt: 9 }],
  ["timestamp", ["2024-01-01T00:30:00Z", "2023-12-31T23:30:00Z"], { gte: "2024-01-01 09:00:00" }],
])("a measure tests an element of the type %s as that type", async (type, list, test) => {
  const spec = {
    timezone: "Asia/Tokyo",
    fields: { list: { type, repeated: true } },
    aggregate: { explode: { field: "list" }, measures: { n: { count: true, where: { list: test } } } },
  };
  expect(await aggregate(spec, [{ list }])).toEqual([["1"]]);
});

test("a pattern that backtracks without end on a piece stops the job", async () => {
  const measures = { n: { count: true, where: { q: { matches: "^(a+)+$" } } } };
  const spec = { field_string: "q", aggregate: { explode: { field: "q", by: "whitespace" }, measures } };
  await expect(aggregate(spec, [{ q: `${"a".repeat(60)}b` }])).rejects.toThrow("backtracks without end");
});
