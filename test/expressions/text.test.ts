import fc from "fast-check";
import { describe, expect, test } from "vitest";
import * as kernel from "../../src/kernel/api/text.ts";
import { stringOf, textOf } from "../../src/kernel/functions/values.ts";
import { scratch, SCRATCH_START } from "../../src/kernel/memory/heap.ts";
import { convert } from "../support/converter.ts";
import { seededRuns } from "../support/seeds.ts";
import { evaluate } from "./evaluate.ts";

type Options = Parameters<typeof evaluate>[1];

/** Each case is an expression, and the value that a row has for it or an error that fits a pattern. */
function gives(cases: [string, unknown][], options?: Options): void {
  test.for(cases)("%s", ([expression, expected]) => {
    const { json, error } = evaluate(expression, options);
    if (expected instanceof RegExp) expect(error).toMatch(expected);
    else expect(error ?? JSON.parse(json)).toEqual(expected);
  });
}

const r = String.raw;
/** Text that `check` cannot see, so that its faults show in the row. */
const late = (literal: string): string => `LEFT(${literal}, 999)`;
const MOST = "9223372036854775807";

describe("strings and bytes", () => {
  gives([
    ["CONCAT('a', NULL)", null],
    [r`'a"' || '\n'`, 'a"\n'],
    ["[1] || [2, 3]", [1, 2, 3]],
    ["[STRPOS('😀é😀x', 'x'), STRPOS(b'\\xc3\\xa9x', b'x'), STRPOS('a', ''), STRPOS('a', 'ab')]", [4, 3, 1, 0]],
    [
      `[SUBSTR('a😀cde', 0, 2), SUBSTR('a😀c', -9, 2), SUBSTR('a😀c', -2), SUBSTR('a', ${MOST}, ${MOST})]`,
      ["a😀", "a😀", "😀c", ""],
    ],
    ["SUBSTR('abc', 9, -1)", /length is negative/],
    [r`TO_HEX(RIGHT(b'\xc3\xa9', 1) || UPPER(b'a\xe1z{'))`, "a941e15a7b"],
    ["[LOWER('@AZ[`az{'), LOWER('İΑΣ'), UPPER('ßﬁ')]", ["@az[`az{", "i̇ας", "SSFI"]],
    [r`[TRIM('\u0085\u3000a\ufeff '), TRIM('éèaé', 'é'), TRIM(' a', '')]`, ["a\ufeff", "èa", " a"]],
    ["[REPLACE('aaa', 'aa', 'b'), REPLACE('ab', '', 'x')]", ["ba", "ab"]],
    ["SPLIT('') || SPLIT('', '') || SPLIT('a😀', '') || SPLIT('-a--', '-')", ["", "", "a", "😀", "", "a", "", ""]],
    ["[LPAD('a', 4, 'é😀'), RPAD('a', 3), LPAD('😀bc', 2)]", ["é😀éa", "a  ", "😀b"]],
    ["LPAD('abc', 2, '')", /pad with is empty/],
    ["RPAD('', 600000, 'é')", /longer than 1 MiB/],
    [`REPEAT('', ${MOST})`, ""],
    [`REPEAT('a', ${MOST})`, /longer than 1 MiB/],
    ["NORMALIZE('＂é', NFKD)", '"e\u0301'],
    ["[ARRAY_TO_STRING([NULL, '', 'b'], '-'), ARRAY_TO_STRING(['a', NULL], '-', '?')]", ["-b", "a-?"]],
    [
      r`['\n😀' LIKE '__', 'a%' LIKE r'a\%', 'ab' LIKE r'a\%', 'a' LIKE 'a%a', b'\xc3\xa9' LIKE b'_']`,
      [true, true, false, false, false],
    ],
    [`'a' LIKE ${late(r`'a\\'`)}`, /ends with a backslash/],
    ["REPEAT('a', 100000) LIKE REPEAT('%a', 200) || '%b%'", false],
    ["STRPOS(REPEAT('a', 1000000) || 'b', REPEAT('a', 500000) || 'b')", 500_001],
  ]);

  const made = (pieces: string[], maxLength: number) =>
    fc.array(fc.constantFrom(...pieces), { maxLength }).map((all) => all.join(""));

  test("a search finds what JavaScript's does, for short and long needles", () => {
    const texts = made(["a", "b", "é", "a".repeat(40), "ab".repeat(20)], 6);
    const property = fc.property(texts, texts, texts, (before, needle, after) => {
      scratch.top = SCRATCH_START;
      for (const text of [before + after, before + needle + after]) {
        expect(kernel.characterPosition(textOf(text), textOf(needle))).toBe(text.indexOf(needle) + 1);
        if (needle === "") continue;
        expect(stringOf(kernel.replaceText(textOf(text), textOf(needle), textOf("-")))).toBe(
          text.replaceAll(needle, "-"),
        );
      }
    });
    fc.assert(property, seededRuns(500));
  });

  test("LIKE agrees with the regular expression that it stands for", () => {
    const property = fc.property(made([..."ab😀"], 7), made([..."ab😀%%_"], 6), (text, pattern) => {
      scratch.top = SCRATCH_START;
      const alike = new RegExp(`^${pattern.replaceAll("%", ".*").replaceAll("_", ".")}$`, "u");
      expect(kernel.isLike(false, textOf(text), textOf(pattern))).toBe(alike.test(text));
    });
    fc.assert(property, seededRuns(2000));
  });

  test("a result that is too large rejects only its record", () => {
    const spec = { fields: { text: "string", size: { expr: "LENGTH(REPLACE(text, 'a', text))" } } };
    const { rowLines, rejects } = convert(spec, `{"text":"${"a".repeat(20_000)}"}\n{"text":"aa"}\n`);
    expect(rowLines).toEqual(['{"text":"aa","size":4}']);
    expect(rejects).toHaveLength(1);
  });
});

describe("regular expressions", () => {
  gives([
    [r`REGEXP_EXTRACT_ALL('aB Ab AB ab', 'a(?i)b')`, ["aB", "ab"]],
    [r`REGEXP_EXTRACT_ALL('aB Ab AB ab', '(?i:a)b')`, ["Ab", "ab"]],
    [r`REGEXP_EXTRACT_ALL('k\u212aKΣς', '(?i)[kσ]')`, ["k", "\u212a", "K", "Σ", "ς"]],
    [r`REGEXP_EXTRACT_ALL('aÉ1', r'(?i)\P{Lu}')`, ["1"]],
    [r`REGEXP_EXTRACT_ALL('a\r😀\nb', '.+')`, ["a\r😀", "b"]],
    [r`REGEXP_EXTRACT_ALL('a\rb\nc\n', r'(?m)^\w$')`, ["c"]],
    [r`REGEXP_CONTAINS('a\n', 'a$')`, false],
    [r`REGEXP_EXTRACT_ALL('\v\u00a0\t', r'\s')`, ["\t"]],
    [r`REGEXP_EXTRACT_ALL('aé1 β]', r'[]\p{Greek}[:alpha:]]')`, ["a", "β", "]"]],
    [r`REGEXP_EXTRACT('x.*{,2}é', r'\Q.*\E{,2}\x{e9}\z')`, ".*{,2}é"],
    [r`REGEXP_EXTRACT('<a><b>', '(?U)<(?P<tag>.+)>')`, "a"],
    ["REGEXP_EXTRACT('b', '(a)?b')", null],
    ["REGEXP_EXTRACT('b', '(a*)?b')", ""],
    ["REGEXP_EXTRACT('😀a1a2a3', 'a.', 3, 2)", "a3"],
    ["REGEXP_EXTRACT_ALL('baac', 'a*')", ["", "aa", ""]],
    ["REGEXP_REPLACE('baac', 'a*', '-')", "-b-c-"],
    [r`[REGEXP_REPLACE('é😀', '', '-'), REGEXP_REPLACE('a😀a', r'\B', '-')]`, ["-é-😀-", "a😀a"]],
    [r`REGEXP_REPLACE('ab', '(a)(x)?', r'\2\10$1\\')`, "a0$1\\b"],
    [r`REGEXP_REPLACE('ab', '(?:(a)|b)+', r'<\0>')`, "<ab>"],
    [`REGEXP_CONTAINS('a', ${late("'(a'")})`, /a \( is not closed/],
    [`REGEXP_REPLACE('a', 'a', ${late(r`r'\1'`)})`, /uses group 1/],
  ]);

  test.for<[string, RegExp]>([
    ["REGEXP_CONTAINS('a', 'a(?=b)')", /no look-ahead/],
    [r`REGEXP_CONTAINS('a', r'(a)\1')`, /no back-references/],
    ["REGEXP_CONTAINS('a', '(a{100}){11}')", /more than 1000 times/],
    ["REGEXP_CONTAINS('a', 'a++')", /follows another/],
    [r`REGEXP_CONTAINS('a', r'\p{Klingon}')`, /category or a script/],
    [r`REGEXP_CONTAINS('a', r'a\Z')`, /\\Z has no meaning/],
    ["REGEXP_EXTRACT('a', '(a)(b)')", /only one group/],
    ["REGEXP_EXTRACT('a', '(?:(a)|b)+')", /optional inside a repetition/],
    [r`REGEXP_REPLACE('a', '(a)', r'\2')`, /uses group 2/],
    [r`REGEXP_REPLACE('a', 'a', r'\n')`, /must be followed by a digit/],
    [r`'a' LIKE 'a\\'`, /ends with a backslash/],
    ["JSON_VALUE('1', '$.*')", /JSON path/],
  ])("check refuses %s", ([expression, reason]) => expect(() => evaluate(expression)).toThrow(reason));

  test("a pattern that backtracks too much rejects only its record", { timeout: 30_000 }, () => {
    const spec = { fields: { text: "string", fits: { expr: "REGEXP_CONTAINS(text, '^(a+)+$')" } } };
    const { rowLines, rejects } = convert(spec, `{"text":"${"a".repeat(60)}!"}\n{"text":"aa"}\n`);
    expect(rowLines).toEqual(['{"text":"aa","fits":true}']);
    expect(rejects).toHaveLength(1);
  });
});

describe("JSON", () => {
  gives([
    [`JSON_VALUE('{"a": 9223372036854775807}', '$.a')`, MOST],
    [`[JSON_VALUE('1.50'), JSON_VALUE(JSON '1.50'), JSON_VALUE(JSON '1e2')]`, ["1.50", "1.5", "100.0"]],
    [r`JSON_VALUE(r'{"\u0061.b": [0, "\ud83d\ude00\ud83d"]}', '$."a.b"[1]')`, "😀\ufffd"],
    [`JSON_VALUE('{"a": 1, "a": 2, "cut off', '$.a')`, "1"],
    [`JSON_VALUE('{"b": oops, "a": 1}', '$.a')`, null],
    [`JSON_VALUE(LEFT('{"a": "bc"}', 8), '$.a')`, null],
    ["JSON_VALUE(LEFT('123', 2))", "12"],
    [r`JSON_QUERY(r'{"a": {"z": 1.50, "b": "\u00e9\/ "}}', '$.a')`, '{"z":1.50,"b":"é/ "}'],
    [`[JSON_QUERY('[null]', '$[0]') IS NULL, JSON_QUERY(JSON '[null]', '$[0]') IS NULL]`, [true, false]],
    ["JSON_VALUE_ARRAY('[1, [2]]') IS NULL", true],
    [`TO_JSON_STRING(JSON_VALUE_ARRAY('[1, null, "a"]'))`, '["1",null,"a"]'],
    [`[(JSON '[1]')[-1] IS NULL, (JSON '[1]')['0'] IS NULL, (JSON '{"0":1}')[0] IS NULL]`, [true, true, true]],
    ["PARSE_JSON('' || '')", /not valid JSON/],
    ["PARSE_JSON('[1] x' || '')", /text follows the value/],
    ["PARSE_JSON('[0.12345678901234567890123]' || '')", /keeps exactly/],
    [`TO_JSON_STRING(PARSE_JSON('{"z": 1, "a": [1e-5, -0], "z": 2}'))`, '{"a":[1e-05,0],"z":1}'],
    [`TO_JSON_STRING(JSON '{"a":{},"b":["x,"]}', TRUE)`, '{\n  "a": {},\n  "b": [\n    "x,"\n  ]\n}'],
    ["TO_JSON_STRING([9007199254740992, 9007199254740993, NULL])", '[9007199254740992,"9007199254740993",null]'],
    ["TO_JSON_STRING(NULL)", "null"],
    ["CAST(INT64(PARSE_JSON('9007199254740993')) AS STRING)", "9007199254740993"],
    ["INT64(JSON '1.5')", /is not an integer/],
    ["STRING(JSON '1')", /is not a JSON string/],
  ]);

  const fields = {
    price: "numeric",
    at: "timestamp",
    share: "float",
    tags: { type: "string", repeated: true },
    more: "json",
    none: "date",
  };
  const order = { price: "1.50", at: "2020-01-02T03:04:05.1Z", share: 1e20, tags: ['a"'], more: { b: 1, a: "x" } };
  gives(
    [
      [
        "TO_JSON_STRING(sale)",
        r`{"price":"1.5","at":"2020-01-02T03:04:05.100Z","share":1e+20,"tags":["a\""],"more":{"a":"x","b":1},"none":null}`,
      ],
    ],
    { fields: { sale: { type: "record", fields } }, record: { sale: order } },
  );
});

describe("hashes and encodings", () => {
  gives([
    ["TO_HEX(SHA256(''))", "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"],
    ["TO_HEX(FROM_HEX('aBc'))", "0abc"],
    ["FROM_HEX('0g' || '')", /is not hexadecimal/],
    [r`TO_HEX(FROM_BASE64('YQ') || FROM_BASE64('Y Q\n=='))`, "6161"],
    ["FROM_BASE64('YQ=' || '')", /is not base64/],
    ["FROM_BASE64('-_-_' || '')", /is not base64/],
  ]);

  // From ZetaSQL. The algorithm has a way of its own for each of these ranges of lengths.
  test.for([
    [3, "2640714258260161385"],
    [7, "4341691227789030229"],
    [16, "-6382216503563551295"],
    [32, "-321834744867519361"],
    [64, "730886824808307232"],
    [65, "-456562183225915260"],
    [128, "-4314466858392053671"],
    [200, "-2802945039000092825"],
  ])("the fingerprint of %i bytes", ([length, expected]) => {
    expect(evaluate(`FARM_FINGERPRINT(RPAD('', ${length}, 'abcdefg'))`).json).toBe(expected);
  });
});
