import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { convert, reading } from "../support/converter.ts";
import { EVERY_TYPE, EVERY_VALUE } from "../support/every-type.ts";
import { planOf } from "../support/plan.ts";
import { seededRuns } from "../support/seeds.ts";
import { evaluate } from "./evaluate.ts";

const lines = (...records: object[]) => records.map((record) => `${JSON.stringify(record)}\n`).join("");
const reasons = ({ rejects }) => rejects.map(({ column, reason }) => [column, reason]);

describe("names", () => {
  test("columns use each other in any order and letter case, hidden ones too", () => {
    const fields = {
      c: { expr: "B * 2" },
      b: { expr: "`a` + 1", output: false },
      a: "integer",
      d: { type: "string", value: "$<c>!" },
    };
    expect(convert({ fields }, lines({ a: 20 })).rows).toEqual([{ c: 42, a: 20, d: "42!" }]);
  });

  test("a column's own name is its field's text, and to others it is the column", () => {
    const fields = { n: { expr: "LENGTH(n)" }, twice: { expr: "n * 2" } };
    expect(convert({ fields }, '{"n": 1.50}\n{"n": "\\u732b"}\n').rows).toEqual([
      { n: 4, twice: 8 },
      { n: 1, twice: 2 },
    ]);
  });

  test("a format's field needs no column", () => {
    const spec = reading({ format: "csv", columns: ["a", "b"] }, { both: { expr: "a || B" } }, { where: "b != 'no'" });
    expect(convert(spec, "x,y\nx,no\n")).toMatchObject({ rows: [{ both: "xy" }], filtered: 1 });
  });

  test("a member is null where its record is, and may be hidden", () => {
    const place = {
      fields: { city: "string", zip: { type: "integer", output: false }, code: { expr: "UPPER(code)" } },
    };
    const fields = {
      place,
      label: { expr: "place.city || (place.zip + 1) || place.code" },
      copy: { expr: "place" },
      city: { expr: "copy.city" },
    };
    expect(
      convert({ fields }, lines({ place: { city: 'a"b', zip: 1, code: "x" } }, { place: null })).rows,
    ).toMatchObject([
      { label: 'a"b2X', copy: { city: 'a"b', code: "X" }, city: 'a"b' },
      { label: null, copy: null, city: null },
    ]);
  });

  test("elements of a list of records keep their types", () => {
    const fields = { items: { repeated: true, fields: { at: "timestamp", ids: { type: "integer", repeated: true } } } };
    const record = '{"items": [{"at": "1969-12-31T23:59:59.5Z", "ids": [1, 9007199254740993]}]}';
    expect(evaluate("items[0].ids[ORDINAL(2)] + UNIX_MILLIS(items[0].at)", { fields, record }).json).toBe(
      "9007199254740493",
    );
  });

  test("a value of every type passes through an expression unchanged", () => {
    const { columns } = planOf(EVERY_TYPE).tables[0];
    const copies = columns.map(({ name }) => `  copy_${name}: {expr: "IF(TRUE, ${name}, NULL)"}\n`).join("");
    const [row] = convert(`${EVERY_TYPE.trimEnd()}\n${copies}`, `${EVERY_VALUE}\n`).rowLines;
    const [original, copy] = row.split(/,(?="copy_id":)/);
    expect(`{${copy.replaceAll('"copy_', '"')}`).toBe(`${original}}`);
  });
});

describe("errors", () => {
  const numbers = lines({ a: 6, b: 2 }, { a: 6, b: 0 }, { a: 6 });
  const withRatio = (options: object, rest = {}) =>
    convert({ fields: { a: "integer", b: "integer", r: { expr: "DIV(a, b)", ...options } }, ...rest }, numbers);

  test("reject the record and name the column", () => {
    const result = withRatio({});
    expect(result.rows.map(({ r }) => r)).toEqual([3, null]);
    expect(reasons(result)).toEqual([["r", expect.stringContaining("zero")]]);
  });

  test("become null with on_error, and then take the default", () => {
    expect(withRatio({ on_error: "set_null" })).toMatchObject({
      rows: [{ r: 3 }, { r: null }, { r: null }],
      nulled: { r: 1 },
    });
    expect(withRatio({ on_error: "set_null", default: -1 }).rows.map(({ r }) => r)).toEqual([3, -1, -1]);
  });

  test("are not hidden by what gives a value for null, nor by SAFE. around them", () => {
    for (const expr of ["IFNULL(DIV(a, b), 0)", "SAFE.ABS(DIV(a, b))", "DIV(a, b) IS NULL", "[DIV(a, b), 1][1]"])
      expect(withRatio({ expr }).rejects, expr).toHaveLength(1);
    for (const expr of [
      "SAFE.DIV(a, b)",
      "IF(b = 0, 0, DIV(a, b))",
      "b != 0 AND DIV(a, b) > 1",
      "COALESCE(a, DIV(a, b))",
    ])
      expect(withRatio({ expr }).rejects, expr).toEqual([]);
  });

  test("do not count in a record that where drops, whichever side of AND drops it", () => {
    for (const where of ["b != 0", "r > 0 AND b != 0", "DIV(a, b) > 0 AND b != 0"])
      expect(withRatio({}, { where }), where).toMatchObject({ rows: [{ r: 3 }], rejects: [], filtered: 2 });
  });

  test("in a condition reject the record, and no sink gets it", () => {
    const sinks = [
      { type: "file", path: "all.jsonl" },
      { type: "file", path: "some.jsonl", where: "DIV(a, b) > 0" },
    ];
    for (const rest of [{ where: "DIV(a, b) > 0" }, { where: { not: "DIV(a, b) > 0" } }, { sinks }]) {
      const result = withRatio({ expr: "1" }, rest);
      expect(reasons(result)).toEqual([[null, expect.stringContaining("in the condition DIV(a, b) > 0")]]);
      expect(result.text + JSON.stringify(result.sinks)).not.toMatch(/b\\?":0/);
    }
  });

  test("quote the value only where the job hashes nothing", () => {
    const fields = { n: { expr: "CAST(n AS INT64)" } };
    const hashed = { ...fields, id: { type: "string", transform: { hmac: "$<env.KEY>" } } };
    expect(convert({ fields }, lines({ n: "secret" })).rejects[0].reason).toContain('"secret"');
    expect(convert({ fields: hashed }, lines({ n: "secret" }), { env: { KEY: "k" } }).rejects[0].reason).not.toContain(
      "secret",
    );
  });

  test("an array in a column holds no null", () => {
    expect(evaluate("[1, NULL]").error).toContain("cannot hold null");
    expect(evaluate("CAST(NULL AS ARRAY<STRING>)").json).toBe("[]");
  });
});

test("a check rejects under its name where it is false, and null passes", () => {
  const spec = {
    fields: { a: "integer" },
    where: "a IS DISTINCT FROM -2",
    checks: { "a is not negative": "a >= 0 AND TRUE" },
  };
  const result = convert(spec, lines({ a: 1 }, { a: -1 }, { a: null }, { a: -2 }));
  expect(result).toMatchObject({ rows: [{ a: 1 }, { a: null }], filtered: 1 });
  expect(reasons(result)).toEqual([["a is not negative", 'the row fails the check "a is not negative"']]);
});

test("NOT of null drops a row, where the map's `not` keeps it", () => {
  const kept = (where: unknown) => convert({ fields: { a: "integer" }, where }, lines({ a: null })).rows.length;
  expect([kept("NOT a = 1"), kept({ not: "a = 1" }), kept({ not: { a: 1 } })]).toEqual([0, 1, 1]);
});

describe("text from a spec or the environment stays a value", () => {
  const HOSTILE = ["'); throw 1; //", '"); throw 1; //', "${1}`\\", "*/ \u2028 </script>", "' || 'b"];

  test.each(HOSTILE)("%s", (text) => {
    expect(evaluate("'<$<env.TEXT>>'", { env: { TEXT: text } }).json).toBe(JSON.stringify(`<${text}>`));
    const literal = JSON.stringify(text);
    const spec = { fields: { a: { expr: literal } }, where: `a = ${literal}`, checks: { [text]: `a = ${literal}` } };
    expect(convert(spec, "{}\n").rows).toEqual([{ a: text }]);
  });

  test("a column may be named as anything in the generated code is", () => {
    const names = ["__proto__", "constructor", "kernel", "env", "slot", "value", "text", "raised", "_1", "test", "it"];
    const fields = Object.fromEntries(
      names.map((name, index) => [name, { expr: index === 0 ? "ABS(1)" : `ABS(${names[index - 1]}) + 1` }]),
    );
    expect(Object.values(convert({ fields }, "{}\n").rows[0])).toEqual(names.map((_, index) => index + 1));
  });

  test("other dollars are plain, and a variable that does not fit stops the job before it reads", () => {
    expect(evaluate("'$$ $<a> $$<env.A> $<table.name>'").json).toMatch(/^"\$\$ \$<a> \$<env.A> \w+"$/);
    expect(() => evaluate("CAST('$<env.N>' AS INT64)", { env: { N: "ten" } })).toThrow("the value of $<env.N> is not");
    expect(() => evaluate("REGEXP_CONTAINS('a', '$<env.N>')", { env: { N: "(" } })).toThrow("$<env.N> cannot be used");
  });
});

test("a computed number is spelt as one that is read", () => {
  const spec = { fields: { x: "float", n: "integer", same_x: { expr: "x * 1" }, same_n: { expr: "n + 0" } } };
  const decimal = fc
    .tuple(fc.maxSafeInteger(), fc.nat(16), fc.nat(22))
    .map(([digits, cut, places]) => Math.trunc(digits / 10 ** cut) / 10 ** places);
  const record = fc.record({
    x: fc.oneof(decimal, fc.double({ noNaN: true, noDefaultInfinity: true })),
    n: fc.oneof(fc.integer(), fc.maxSafeInteger()),
  });
  const records = fc.sample(record, seededRuns(20_000));
  const spelt = records.map(({ x, n }) => JSON.stringify({ x, n, same_x: x, same_n: n }));
  expect(convert(spec, records.map((record) => `${JSON.stringify(record)}\n`).join("")).rowLines).toEqual(spelt);
});

test("idioms with a shortcut give what they do in general", () => {
  const idioms = [
    ...["a%", "%a", "%a%", "%ab", "é%", "%/%"].map((pattern) => `text LIKE @'${pattern}')`),
    ...["OFFSET", "SAFE_OFFSET", "ORDINAL", "SAFE_ORDINAL"].flatMap((how) =>
      ["/", "aa"].map((gap) => `SPLIT(text, @'${gap}'))[${how}(n)]`),
    ),
  ];
  const record = fc.record({
    text: fc.option(fc.string({ unit: fc.constantFrom("a", "b", "/", "é") })),
    n: fc.option(fc.integer({ min: -1, max: 4 })),
  });
  const input = lines(...fc.sample(record, seededRuns(300)));
  for (const idiom of idioms) {
    const [short, general] = ["(", "CONCAT("].map((opening) =>
      convert({ fields: { text: "string", n: "integer", result: { expr: idiom.replace("@", opening) } } }, input),
    );
    expect([short.text, short.rejects], idiom).toEqual([general.text, general.rejects]);
  }
});

test("a long chain of columns runs", () => {
  const chain = Array.from({ length: 6000 }, (_, index) => [`c${index + 1}`, { expr: `c${index} + 1`, output: false }]);
  const fields = {
    last: { expr: "c6000" },
    ...Object.fromEntries(chain.reverse()),
    c0: { type: "integer", output: false },
  };
  expect(convert({ fields, where: "last > 0" }, lines({ c0: 1 })).rows).toEqual([{ last: 6001 }]);
});

test("a variable's value is never quoted, and one that cannot be read stops the job", () => {
  const env = { SALT: "s3cret" };
  const fields = {
    salted: { expr: "salted || '$<env.SALT>'", output: false },
    n: { expr: "CAST(salted AS INT64)" },
    m: { expr: "CAST(m AS INT64)" },
  };
  const { rejects } = convert({ fields }, lines({ salted: "a" }, { m: "b" }), { env });
  expect(rejects.map(({ reason }) => reason)).toEqual(["the value is not an integer", '"b" is not an integer']);
  for (const name of ["DATE", "PARSE_JSON", "FROM_HEX"])
    expect(() => evaluate(`${name}('$<env.SALT>')`, { env })).toThrow(/^the value of \$<env.SALT> (?!.*s3cret)/);
  expect(evaluate("SAFE.DATE('$<env.SALT>') IS NULL AND UPPER('$<env.SALT>') = 'S3CRET'", { env }).json).toBe("true");
});
