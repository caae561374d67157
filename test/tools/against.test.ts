import { expect, test } from "vitest";
import { codes, findings } from "../support/against.ts";

const SINK = { type: "bigquery", dataset: "shop" };
const orders = { where: "id > 0 AND total > 1", fields: { total: "numeric" }, checks: { small: "total < 100" } };
const items = { unnest: "items", fields: { qty: "integer", twice: { expr: "qty * 2" } } };
const shop = (tables: object, more = {}) => ({ field_integer: "id", tables, sinks: [SINK], ...more });
const twice = (column: unknown) => ({ ...items, fields: { qty: "integer", twice: column } });
const old = shop({ orders, items });

test.each<[string, object, string[]]>([
  ["the tables' order", { items, orders }, []],
  ["a new table", { orders, items, more: { field_date: "day" } }, []],
  ["an expression's spelling", { orders, items: twice({ expr: "(`QTY`*2) -- double" }) }, []],
  ["a condition's spelling and order", { orders: { ...orders, where: "TOTAL>1 and (id>0)" }, items }, []],
  ["a check's spelling", { orders: { ...orders, checks: { small: "Total<100" } }, items }, []],
  ["an expression", { orders, items: twice({ expr: "qty * 3" }) }, ["expression-changed"]],
  ["a field in an expression's place", { orders, items: twice("integer") }, ["expression-changed"]],
  ["an inferred type", { orders, items: twice({ expr: "qty * 2.0" }) }, ["type-changed", "expression-changed"]],
  [
    "a type that an expression follows",
    { orders, items: { ...items, fields: { ...items.fields, qty: "float" } } },
    ["type-changed", "type-changed"],
  ],
  ["a table's where", { orders: { ...orders, where: "id > 0" }, items }, ["where-changed"]],
  ["no checks", { orders: { ...orders, checks: undefined }, items }, ["checks-changed"]],
  ["another array", { orders, items: { ...items, unnest: "lines" } }, ["unnest-changed"]],
  ["a removed table", { orders }, ["table-removed"]],
  ["a renamed table", { orders, lines: items }, ["table-renamed", "destination-changed"]],
])("%s", (_, tables, expected) => expect(codes(shop(tables), old)).toEqual(expected));

test("letter case counts in a string and in a JSON key", () => {
  const spec = (expr: string) => ({ fields: { j: "json", x: { expr } } });
  expect(codes(spec("j.Name"), spec("j.name"))).toEqual(["expression-changed"]);
  expect(codes(spec("'A b'"), spec("'a b'"))).toEqual(["expression-changed"]);
});

test("a job's column is reported once for its expression, and for each live table that it breaks", () => {
  const spec = (expr: string, allowed = {}) =>
    shop({ a: {}, b: {} }, { fields: { x: { expr } }, allow_breaking: allowed });
  expect(codes(spec("id + 2"), spec("id + 1"))).toEqual(["expression-changed"]);
  expect(codes(spec("id / 2", { "a.x": "done" }), spec("id"))).toEqual([
    "break-allowed",
    "type-changed",
    "expression-changed",
  ]);
  expect(codes(spec("id / 2", { x: "done" }), spec("id"))).toEqual([
    "break-allowed",
    "break-allowed",
    "expression-changed",
  ]);
});

test("a live table is guarded whichever table writes to it, and gets its own DDL", () => {
  const before = { field_integer: "id", sinks: [{ ...SINK, table: "hits" }] };
  const after = (hits: object) => ({ tables: { other: { field_date: "day" }, hits }, sinks: [SINK] });
  expect(codes(after({ field_string: "id" }), before)).toEqual(["tables-added", "type-changed"]);
  expect(findings(after({ field_integer: "id, n" }), before).ddl).toEqual([
    expect.stringMatching(/`shop.hits`\s+ADD COLUMN[^;]*`n`[^,]*$/),
  ]);
  const swapped = [
    { ...SINK, table: "orders", tables: ["items"] },
    { ...SINK, table: "other", tables: ["orders"] },
  ];
  expect(codes({ ...old, sinks: swapped }, old)).toContain("column-removed");
});

test("a finding stands at its own sink, however many tables those before it get", () => {
  const spec = (path: string) => ({ ...old, sinks: [SINK, { type: "file", tables: ["items"], path }] });
  const [{ column }] = findings(spec("new.jsonl"), spec("old.jsonl")).diagnostics;
  expect(JSON.stringify(spec("new.jsonl")).slice(column - 1)).toMatch(/^"new.jsonl/);
});
