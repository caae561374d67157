import { describe, expect, test } from "vitest";
import { MAX_ARGUMENTS, MAX_DEPTH } from "../../src/compiler/expressions/parser.ts";
import { codesOf, compileWith, planOf } from "../compiler/support.ts";
import { evaluate } from "./evaluate.ts";

const FIELDS = { n: "integer", x: "float", price: "numeric", text: "string", day: "date", at: "timestamp" };
const specOf = (result: object) => JSON.stringify({ fields: { ...FIELDS, result } }, undefined, 2);

/** Each diagnostic's code, and the characters of the file at which it points. */
function marked(spec: string) {
  const lines = spec.split("\n");
  return compileWith(spec).diagnostics.map(({ code, line, column, endColumn }) => [
    code,
    lines[line - 1].slice(column - 1, endColumn - 1),
  ]);
}

describe("a mistake points at its characters", () => {
  test.each([
    ["plain", "expr: LENGTH(text) + LENGTH(txet) + 1"],
    ["plain, folded", "expr: LENGTH('txet') +\n      LENGTH(txet)"],
    ["single quotes", "expr: 'CONCAT(''txet'', ''''''a'''''', txet)'"],
    ["double quotes", String.raw`expr: "CONCAT(\"\u732b\U0001F600 txet\",\t'\\\\',\x20txet)"`],
    ["double quotes, continued", 'expr: "CONCAT(\\"txet\\", te\\\n      xt,\n\n      txet)"'],
    ["literal", "expr: |- # txet\n      CONCAT('txet 😀',\n        txet)"],
    ["folded", "expr: >2\n      CONCAT('txet',\n\n      text, txet)"],
    ["tagged", "expr: !!str &name txet || text"],
  ])("in a scalar that is %s", (_, entry) => {
    for (const lineEnd of ["\n", "\r\n"]) {
      const spec = `fields:\n  text: string\n  result:\n    ${entry}\n`;
      const [{ line, column }] = compileWith(spec.replaceAll("\n", lineEnd)).diagnostics;
      const offset =
        spec
          .split("\n")
          .slice(0, line - 1)
          .join("\n").length + column;
      expect(offset).toBe(spec.lastIndexOf("txet"));
      expect(marked(spec)).toEqual([["unknown-column", "txet"]]);
    }
  });

  test.each([
    ["1 + text * 2", "type-mismatch", "text * 2"],
    ["IF(n, 1, 2)", "type-mismatch", "IF(n, 1, 2)"],
    ["n + day.year", "type-mismatch", "day"],
    ["DATE_TRUNC(day, HOUR)", "type-mismatch", "HOUR"],
    ["[[1]]", "type-mismatch", "[1]"],
    ["[1] = [1]", "type-mismatch", "[1] = [1]"],
    ["INTERVAL 1 DAY", "type-mismatch", "INTERVAL 1 DAY"],
    ["CAST(day AS INT64)", "type-mismatch", "CAST(day AS INT64)"],
    ["CAST(n AS INT32)", "bad-expression", "INT32"],
    ["n + CAST('12.0' AS INT64)", "bad-constant", "'12.0'"],
    ["day > '2025-02-30'", "bad-constant", "'2025-02-30'"],
    ["DATE(at, 'Asia/Tokio')", "unknown-zone", "'Asia/Tokio'"],
    ["REGEXP_CONTAINS(text, '(')", "bad-pattern", "'('"],
    ["SAFE.LOWR(text)", "unknown-function", "LOWR"],
    ["NET.IP_FROM_STRING(text)", "unsupported-function", "NET.IP_FROM_STRING"],
    ["CURRENT_DATE", "unsupported-function", "CURRENT_DATE"],
    ["9223372036854775808", "bad-expression", "9223372036854775808"],
    ["text = 'open", "bad-expression", "'"],
    ["n > $<env.LIMIT>", "bad-expression", "$<env.LIMIT>"],
    ["n = NULL", "type-mismatch", "NULL"],
    ["NOT NULL", "type-mismatch", "NULL"],
    ["text IN UNNEST(ARRAY<INT64>[])", "type-mismatch", "text IN UNNEST(ARRAY<INT64>[])"],
    ["NUMERIC '0.0000000005'", "bad-constant", "'0.0000000005'"],
    ["JSON '{'", "bad-constant", "'{'"],
    ["SAFE.CAST(n AS STRING)", "bad-expression", "CAST"],
    ["'a''b'", "bad-expression", "'b'"],
    ["'a' b'b'", "bad-expression", "b'b'"],
    ["n % 2", "bad-expression", "%"],
    ["n n", "bad-expression", "n"],
    ["end - 1", "bad-expression", "end"],
    ["(SELECT 1)", "bad-expression", "SELECT"],
    ["text.lower()", "bad-expression", "lower"],
    ["day > DATE('junk')", "bad-constant", "DATE('junk')"],
    ["TIMESTAMP('2025-01-01 25:00:00', 'UTC')", "bad-constant", "TIMESTAMP('2025-01-01 25:00:00', 'UTC')"],
    ["PARSE_DATE('%Y', 'x')", "bad-constant", "PARSE_DATE('%Y', 'x')"],
    ["FROM_BASE64('!')", "bad-constant", "FROM_BASE64('!')"],
    ["ip_mask(text, 33, n)", "bad-constant", "ip_mask(text, 33, n)"],
    ["ip_mask(text, 24, -1)", "bad-constant", "ip_mask(text, 24, -1)"],
    ["'at $<ingest_time>'", "bad-expression", "$<ingest_time>"],
    ["1 + COUNT(*)", "unsupported-function", "COUNT"],
    ["SUM(DISTINCT (n)) + 1", "unsupported-function", "SUM"],
    ["STRUCT(n AS a)", "unsupported-function", "STRUCT"],
    ["LENGTH(*)", "bad-expression", "*"],
    ["text LIKE ANY ('a', 'b')", "bad-expression", "ANY"],
    ["at + INTERVAL 'x' HOUR", "bad-constant", "'x'"],
    ["n => 1", "bad-expression", "=>"],
  ])("in %s", (expr, code, characters) => {
    expect(marked(specOf({ expr }))).toEqual([[code, characters]]);
  });

  test("each mistake is reported once, and what depends on it is not", () => {
    const spec = `fields:
  a: {expr: nope + LOWR('a')}
  b: {expr: a + 1}
where: b > 1
aggregate: {group_by: b}`;
    expect(marked(spec)).toEqual([
      ["unknown-column", "nope"],
      ["unknown-function", "LOWR"],
    ]);
  });

  test("hundreds of mistakes in one long scalar each point at their own name", () => {
    const names = Array.from({ length: 400 }, (_, index) => `nope${index}`);
    const lines = names.map((name) => `  ${name} = '${"a".repeat(1000)}' OR\n`);
    expect(marked(`field_string: text\nwhere: >\n${lines.join("")}  TRUE`)).toEqual(
      names.map((name) => ["unknown-column", name]),
    );
  });

  test("a required column cannot be NULL, unless it has a default", () => {
    expect(codesOf(specOf({ expr: "NULL", required: true }))).toEqual(["bad-constant"]);
    expect(codesOf(specOf({ expr: "NULL", required: true, default: "1" }))).toEqual([]);
  });

  test.each([
    ["cast", "{file: a.csv, key: k", "1", "invalid-value"],
    ["Not", "{file: a.csv, key: k", "1", "invalid-value"],
    ["f", "{file: a.csv, key: k, match: cidr", "f(1).v", "type-mismatch"],
    ["f", "{file: a.mmdb", "f(1).v", "type-mismatch"],
  ])("the lookup %s: %s} could never match in %s", (name, options, expr, code) => {
    const spec = `lookups: {${name}: ${options}, fields: {v: string}}}\nfields: {a: {expr: ${expr}}}`;
    expect(codesOf(spec)).toEqual([code]);
  });

  test.each([
    ["unnest: $, fields: {a: string}", /an array inside the record/],
    ["unnest: '@[0]', fields: {a: string}", /an array inside the record/],
    ["unnest: items, fields: {r: {fields: {a: {type: string, from: $.id}}}}", /reads its own record/],
    ["fields: {r: {fields: {a: integer, b: {expr: r.a}}}}", /one member cannot use another/],
    ["fields: {a: date, b: {expr: a - a}}", /DATE_DIFF/],
  ])("the way out of {%s} is told", (table, words) => {
    const { diagnostics } = compileWith(`tables: {t: {${table}}}`);
    expect(diagnostics.map(({ message, help }) => `${message} ${help}`)).toEqual([expect.stringMatching(words)]);
  });

  test("a circle is found through templates and records too", () => {
    expect(codesOf("fields: {a: {expr: b}, b: {expr: A}}")).toEqual(["circular-reference"]);
    expect(codesOf("fields: {a: {expr: b}, b: {type: string, value: $<a>}}")).toEqual(["circular-reference"]);
    expect(codesOf("fields: {a: {expr: r.x}, r: {fields: {x: {expr: a}}}}")).toEqual(["circular-reference"]);
  });
});

test("literals side by side are one, however many", () => {
  expect(evaluate(`LENGTH(${"'abcde' ".repeat(50_000)})`).json).toBe("250000");
  expect(evaluate(String.raw`TO_HEX(b'\xff' b'é')`).json).toBe('"ffc3a9"');
  expect(evaluate("'$$<ingest_time>' '$<env.A>' ''", { env: { A: "!" } }).json).toBe('"$<ingest_time>!"');
});

describe("types", () => {
  const typeOf = (result: object) => planOf(specOf(result)).tables[0].schema.at(-1);

  test.each([
    ["n / n", "float"],
    ["n * price", "numeric"],
    ["price * 1.1", "numeric"],
    ["n * 1.1", "float"],
    ["price * x", "float"],
    ["COALESCE(NULL, price, 0)", "numeric"],
    ["IF(TRUE, day, '2025-01-01')", "date"],
    ["day + INTERVAL 1 DAY", "datetime"],
    ["TIMESTAMP_ADD(at, INTERVAL '1' HOUR)", "timestamp"],
    ["text || n", "string"],
    ["NULL", "integer"],
  ])("%s is %s", (expr, type) => {
    expect(typeOf({ expr })).toMatchObject({ type, mode: "nullable" });
  });

  test("an array is a repeated column, and a record has its fields", () => {
    expect(typeOf({ expr: "SPLIT(text)" })).toMatchObject({ type: "string", mode: "repeated" });
    expect(typeOf({ expr: "user_agent(text)" })?.fields?.map(({ name }) => name)).toContain("os");
  });

  test.each([
    ["numeric", "n", true],
    ["bignumeric", "price", true],
    ["datetime", "day", true],
    ["float", "1", true],
    ["numeric", "0.1", true],
    ["date", "NULL", true],
    ["float", "n", false],
    ["float", "9007199254740993", false],
    ["numeric", "0.0000000001", false],
    ["integer", "x", false],
    ["string", "n", false],
    ["date", "at", false],
    ["record", "n", false],
  ])("a %s column with %s is allowed: %s", (type, expr, isAllowed) => {
    expect(codesOf(specOf({ type, expr }))).toEqual(isAllowed ? [] : ["type-mismatch"]);
  });

  test.each([{ from: "a" }, { value: "a" }, { format: "%Y" }, { transform: "lower" }])(
    "an integer's expr excludes %o",
    (more) => {
      expect(codesOf(specOf({ expr: "n", ...more }))).toContain("conflicting-options");
    },
  );
});

describe("limits", () => {
  const nested = {
    brackets: (depth: number) => `${"(".repeat(depth)}1${")".repeat(depth)}`,
    calls: (depth: number) => `${"ABS(".repeat(depth)}1${")".repeat(depth)}`,
    signs: (depth: number) => `${"- ".repeat(depth)}1`,
    negations: (depth: number) => `${"NOT ".repeat(depth)}TRUE`,
    sums: (depth: number) => `1${" + 1".repeat(depth)}`,
    cases: (depth: number) => `${"CASE ".repeat(depth)}1${" WHEN 1 THEN 1 END".repeat(depth)}`,
  };

  test.each(Object.entries(nested))("%s run up to the stated depth, and are refused past it", (_, write) => {
    expect(evaluate(write(MAX_DEPTH - 2)).json).toMatch(/^-?\d|true/);
    for (const depth of [MAX_DEPTH + 2, 20_000])
      expect(codesOf(specOf({ expr: write(depth) }))).toEqual(["bad-expression"]);
  });

  test("long lists run", () => {
    const many = (write: (index: number) => string, count = MAX_ARGUMENTS - 1) =>
      Array.from({ length: count }, (_, index) => write(index));
    const options = { fields: { n: "integer" }, record: { n: 998 } };
    expect(evaluate(`n IN (${many(String)})`, options).json).toBe("true");
    expect(evaluate(many((index) => `n = ${index}`).join(" OR "), options).json).toBe("true");
    expect(evaluate(`CASE n ${many((index) => `WHEN ${index} THEN ${-index}`, 999).join(" ")} END`, options).json).toBe(
      "-998",
    );
    expect(codesOf(specOf({ expr: `n IN (${many(String, 50_000)})` }))).toEqual(["bad-expression"]);
  });
});

test("literals with space between them are one", () => {
  expect(
    evaluate(String.raw`'a' "" r'\d' -- so far
    'z'`).json,
  ).toBe(JSON.stringify(String.raw`a\dz`));
  expect(evaluate("TO_HEX(b'a' b'bc')").json).toBe('"616263"');
  expect(evaluate("DATE '2024' '-02-29'").json).toBe('"2024-02-29"');
  expect(evaluate("'a' '$<env.B>' 'c'", { env: { B: "b" } }).json).toBe('"abc"');
});

test("a timestamp literal is checked in the job's zone", () => {
  const first = "TIMESTAMP '0001-01-01 00:00:00'";
  expect(evaluate(first).json).toBe('"0001-01-01T00:00:00Z"');
  expect(() => evaluate(first, { timezone: "Asia/Kolkata" })).toThrow(/^bad-constant/);
});
