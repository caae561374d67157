import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createConverter } from "../../../src/compiler/converter/index.ts";
import { ALL_ROWS } from "../../../src/plan/records.ts";
import { planOf } from "../../support/plan.ts";
import { seededRuns } from "../../support/seeds.ts";
import { codesOf } from "../support.ts";

/** Each table's rows, counts and rejects, from one converter. `only` leaves the other tables out. */
function converterOf(spec: object, only?: string) {
  const plan = planOf(spec);
  const names = plan.tables.map(({ name }) => name).filter((name) => only === undefined || name === only);
  const converter = createConverter(
    plan,
    names.map((table) => ({ ...ALL_ROWS, table })),
    {},
  );
  return (records: unknown[], skipOutputs?: number[]) => {
    const input = records.map((record) => `${typeof record === "string" ? record : JSON.stringify(record)}\n`).join("");
    const { bytes, pieces, rejects, tables, ...job } = converter.convert({
      bytes: Buffer.from(input),
      context: { skipOutputs },
    });
    const entries = names.map((name, output) => {
      const index = plan.tables.findIndex((table) => table.name === name);
      const { start = 0, end = 0 } = pieces.find((piece) => piece.output === output) ?? {};
      const rows = String(Buffer.from(bytes.subarray(start, end)))
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line));
      const own = rejects
        .filter(({ table }) => table === index)
        .map(({ line, column, reason }) => ({ line, column, reason }));
      return [name, { ...tables[index], rows, rejects: own }];
    });
    return { job, ...Object.fromEntries(entries) };
  };
}

const SHOP = {
  fields: { kind: "string", id: "integer", from_table: { type: "string", value: "$<table.name>", output: false } },
  where: "id IS DISTINCT FROM 0",
  tables: {
    orders: {
      where: "kind = 'order'",
      fields: { total: "integer", user_id: "integer" },
      checks: { positive: "total > 0" },
    },
    items: {
      where: "kind = 'order' AND qty IS DISTINCT FROM 0",
      unnest: "items",
      fields: {
        total: { type: "integer", from: "$.total" },
        at: { type: "integer", value: "$<unnest.index>" },
        qty: "integer",
        share: { expr: "DIV(total, qty)" },
      },
    },
    others: { where: "kind != 'order'", fields: { rest: { remainder: true } } },
  },
};

test("tables that share a read each get what they would alone", () => {
  const value = fc.constantFrom(0, 1, 7, -1, null, "x", undefined);
  const element = fc.oneof(fc.record({ qty: value }), fc.constantFrom(null, 3));
  const record = fc.record({
    kind: fc.constantFrom("order", "order", "view", null),
    id: value,
    total: value,
    user_id: value,
    user: fc.constantFrom(undefined, { id: 7 }),
    items: fc.oneof(fc.array(element, { maxLength: 3 }), value),
  });
  // Of several faults in a record, either may be named.
  const withoutReasons = (table) => ({ ...table, rejects: table.rejects.map(({ line }) => line) });
  const together = converterOf(SHOP);
  const alone = Object.keys(SHOP.tables).map((name) => [name, converterOf(SHOP, name)] as const);
  fc.assert(
    fc.property(
      fc.array(fc.oneof({ arbitrary: record, weight: 9 }, { arbitrary: fc.constant("{broken"), weight: 1 })),
      (records) => {
        const all = together(records);
        for (const [name, convert] of alone)
          expect(withoutReasons(all[name])).toEqual(withoutReasons(convert(records)[name]));
        const rejected = new Set(alone.flatMap(([name]) => all[name].rejects.map(({ line }) => line)));
        expect(all.job).toMatchObject({ read: records.length, rejected: rejected.size });
      },
    ),
    seededRuns(300),
  );
});

describe("unnest", () => {
  const items = (...records: object[]) =>
    converterOf(SHOP)(records.map((record) => ({ kind: "order", total: 12, ...record }))).items;

  test("gives a row for each element that where keeps, with its own position", () => {
    expect(items({ items: [{ qty: 2 }, { qty: 0 }, null, { qty: 3 }] }).rows).toMatchObject([
      { total: 12, at: 0, qty: 2, share: 6 },
      { at: 2, qty: null },
      { at: 3, share: 4 },
    ]);
  });

  test("rejects the whole record for one element, and keeps the records round it", () => {
    const result = items({ items: [{ qty: 1 }] }, { items: [{ qty: 2 }, { qty: "x" }] }, { items: [{ qty: 3 }] });
    expect(result.rows.map(({ qty }) => qty)).toEqual([1, 3]);
    expect(result.rejects).toEqual([
      { line: 1, column: "qty", reason: '"x" is not an integer (in element 1 of items)' },
    ]);
  });

  test("filters a record with no elements, reads JSON text, and rejects what is no array", () => {
    expect(
      items(
        {},
        { items: [] },
        { items: null },
        { items: ' [ {"qty": 4} ] ' },
        { items: 5 },
        { kind: "view", items: 5 },
      ),
    ).toMatchObject({
      rows: [{ qty: 4 }],
      filtered: 4,
      rejects: [{ line: 4, column: "items" }],
    });
  });

  test("a column that reads both the element and the record starts afresh for each element", () => {
    const fields = {
      note: { type: "string", from: ["$.note", "note"], transform: { replace: ["$", "!"] } },
      deep: { from: "$.deep", fields: { inner: { fields: { at: { type: "integer", value: "$<unnest.index>" } } } } },
    };
    const { t } = converterOf({ tables: { t: { unnest: "list", fields } } })([
      { list: [{ note: "a" }, { note: "b" }], deep: { inner: {} } },
      { list: [{}, {}], note: "c" },
    ]);
    expect(t.rows.map(({ note, deep }) => [note, deep?.inner.at])).toEqual([
      ["a!", 0],
      ["b!", 1],
      ["c!", undefined],
      ["c!", undefined],
    ]);
  });

  test("reads the element itself, and its remainder", () => {
    const fields = { whole: { type: "string", from: "@" }, a: { expr: "UPPER(a)" }, rest: { remainder: true } };
    const { t, job } = converterOf({ tables: { t: { unnest: "x.list", fields: { ...fields, typo: "string" } } } })([
      { a: "no", x: { list: ['t"', { a: "b", c: 1 }] } },
    ]);
    expect(t.rows).toMatchObject([
      { whole: 't"', a: null, rest: null },
      { whole: '{"a":"b","c":1}', a: "B" },
    ]);
    expect(job.absent).toEqual(["typo"]);
  });
});

test("a remainder has the members in which no column of its table finds a value", () => {
  const fields = {
    event_id: "string",
    user_id: "integer",
    tag: { type: "string", repeated: true, from: "tags[*].text" },
    rest: { remainder: true },
  };
  const { t } = converterOf({ tables: { t: { fields }, other: { fields: { extra: "json" } } } })([
    ' { "event" : "a", "event_id": "b", "us\\u0065r": {"id": 1, "x": 2}, "tags": [], "extra": {"n" : 9007199254740993.0} } ',
    { user: { name: "no id" } },
    { event_id: "c" },
  ]);
  expect(t.rows.map(({ rest }) => rest && Object.keys(rest))).toEqual([["event", "extra"], ["user"], null]);
});

test("a record that is too slow or too large for one table still reaches the others", () => {
  const tables = {
    slow: { where: "NOT REGEXP_CONTAINS(text, '^(a+)+$')" },
    large: { unnest: "list", fields: { long: { expr: "REPEAT('x', 1000000)" } } },
    plain: {},
  };
  const { slow, large, plain, job } = converterOf({ fields: { text: "string" }, tables })([
    { text: `${"a".repeat(60)}!` },
    { text: "b", list: Array(200).fill(0) },
    { text: "c" },
  ]);
  expect(slow).toMatchObject({ kept: 2, rejects: [{ line: 0, reason: expect.stringContaining("backtracks") }] });
  expect(large).toMatchObject({ rows: [], rejects: [{ line: 1, reason: expect.stringContaining("larger") }] });
  expect([plain.rows.length, job.rejected]).toEqual([3, 2]);
});

test("a table whose outputs are all skipped is neither counted nor rejects", () => {
  const { orders, items, job } = converterOf(SHOP)([{ kind: "order", total: -1, items: [{ qty: 1 }] }], [0]);
  expect(orders).toEqual({ kept: 0, filtered: 0, rejected: 0, rows: [], rejects: [] });
  expect([items.rows.length, job.kept, job.rejected]).toEqual([1, 1, 0]);
});

test.each([
  ["duplicate-column", "field_string: a\ntables: {t: {field_integer: A}}"],
  ["unknown-column", "fields: {a: {expr: b}}\ntables: {t: {field_integer: b}}"],
  ["unknown-column", "tables: {t: {field_integer: a}, u: {field_integer: b, where: a > 1}}"],
  ["conflicting-options", "field_string: a\naggregate: {group_by: a}\ntables: {t: {}}"],
  ["conflicting-options", "tables: {t: {unnest: a, field_string: b}}\nsinks: [{type: stdout, format: raw}]"],
  ["conflicting-options", "source: {type: stdin, format: csv}\nfields: {a: {remainder: true}}"],
  [
    "conflicting-options",
    "field_string: a, b\naggregate: {explode: {field: a, by: whitespace}, measures: {n: {count: true, where: a = b}}}",
  ],
  ["bad-template", "fields: {a: {type: integer, value: $<unnest.index>}}\ntables: {t: {unnest: b}}"],
  ["bad-path", "tables: {t: {fields: {a: {type: string, from: $.a}}}}"],
  ["bad-path", "tables: {t: {unnest: 'a[*].b', field_string: c}}"],
  ["invalid-value", "field_string: a\ntables: {../t: {}}"],
  ["invalid-value", "field_string: a\ntables: {t: {}, T: {}}"],
  ["no-columns", "tables: {t: {field_string: a}, u: }"],
  ["missing-key", "field_string: a\ntables: {t: , u: }\ntests: [{input: '{}', expect: []}]"],
])("%s: %j", (code, spec) => {
  expect(codesOf(spec)).toEqual([code]);
});
