import { expect, test } from "vitest";
import { rowcast, workspace } from "../support/cli.ts";
import { EVERY_TYPE, EVERY_VALUE } from "../support/every-type.ts";

const run = (spec: string) => rowcast(["test"], { cwd: workspace({ "job.yaml": spec }) });

test("an expected value is read as its column would read it", async () => {
  const { status, stdout } = await run(String.raw`${EVERY_TYPE}
tests:
  - name: every type
    input: ${JSON.stringify(EVERY_VALUE)}
    expect:
      - id: 9007199254740993
        ratio: 0.0000001
        price: 1.100
        ok: false
        at: 2024-03-01 09:00:00.123456 +09:00
        extra: {a: [9007199254740993, ']}"']}
        tags: [a, ""]
        lines: [{count: -3, notes: [n, {}]}, {count: null}]
        buyer: {name: "null"}`);
  expect({ status, stdout }).toEqual({ status: 0, stdout: "ok    job: every type\n1 test, 0 failed\n" });
});

test("a failure shows each row, reject and destination that differs", async () => {
  const { status, stdout } = await run(`fields: {id: integer, kind: string}
where: {kind: {ne: noise}}
sinks: [{type: file, path: "$<env.OUT>/$<kind>.jsonl"}]
tests:
  - name: all wrong
    input:
      - '{"id": 9007199254740993, "kind": "a"}'
      - '{"id": 2, "kind": "a"}'
      - '{"id": 4, "kind": "a"}'
      - '{"id": 5, "kind": "b"}'
      - '{"id": "x", "kind": "a"}'
    expect:
      rows: [{id: 9007199254740992, knid: a}, {id: 2}, {id: 3}, {id: 4}]
      filtered: 1
      destinations: {OUT/a.jsonl: 3}
  - name: another reason
    input: '{"id": "x", "kind": "a"}'
    expect: {rejects: [{column: id, reason: out of range}]}`);
  expect(status).toBe(1);
  expect(stdout).toBe(`FAIL  job: all wrong (job.yaml:5)
      row 1 differs
        - id: 9007199254740992
        + id: 9007199254740993
      there is no column "knid": did you mean "kind"?
      row 3 is missing
        - {id: "3"}
      row 4 is not expected
        + {id: 5, kind: "b"}
      expected 0 rejects, got 1
        + input:5: id: "x" is not an integer
      the count of filtered records differs
        - 1
        + 0
      the destinations differ
        + OUT/b.jsonl: 1 row
FAIL  job: another reason (job.yaml:16)
      the rejects differ
        - id: out of range
        + input:1: id: "x" is not an integer
2 tests, 2 failed (- expected, + found)
`);
});

test("a test supplies the environment, the tag and the time", async () => {
  const { stdout } = await run(`source: {type: forward}
fields: {n: integer, stage: {type: string, value: $<env.STAGE>}}
sinks: [{type: file, path: "$<source.tag>/$<source.time.strftime>/$<ingest_time.strftime('%Y')>.jsonl"}]
tests:
  - {input: '{"n": 1}', env: {STAGE: dev}, tag: web, time: 2024-03-01, expect: {rows: [{stage: dev}], destinations: [web/20240301/2024.jsonl]}}
  - {input: '{"n": 1}', expect: []}`);
  expect(stdout).toMatch(/^ok .* test 1\nFAIL .* test 2 .*\n.*STAGE is not set.*: give it in the test's `env`\n/);
});

test("the examples pass their own tests", async () => {
  const { status, stdout } = await rowcast(["test", "specs"]);
  expect(stdout).toMatch(/^ok +access-log.*^ok +search-ranking.*^ok +tweets.* 0 failed/ms);
  expect(status).toBe(0);
});

test("a test sees only its own table, and finds lookups beside the spec", async () => {
  const cwd = workspace({
    "specs/names.csv": "sku,name\na,Apple\n",
    "specs/shop.yaml": `lookups: {names: {file: names.csv, key: sku, fields: {name: string}}}
field_integer: id
tables:
  orders: {checks: {positive: id > 0}, fields: {shop: {type: string, value: $<env.SHOP>}}}
  items: {unnest: items, fields: {sku: string, name: {expr: names(sku).name}}}
  count: {where: id > 1, aggregate: {measures: {n: count}}}
sinks: [{type: duckdb, database: shop.duckdb}, {type: stdout, tables: [count]}]
tests:
  - input: &input ['{"id": 1, "items": [{"sku": "a"}, {"sku": "b"}]}', '{"id": -1}', '{"id": 2}']
    env: {SHOP: north}
    expect: {table: orders, rows: [{id: 1}, {id: 2}], rejects: [{column: positive}], filtered: 0, destinations: {orders: 2}}
  - input: *input
    expect: {table: items, rows: [{name: Apple}, {name: null}], filtered: 2, destinations: {items: 2}}
  - input: *input
    expect: {table: count, rows: [{n: 1}], filtered: 2, destinations: [count, stdout]}
  - input: *input
    expect: {table: count, rows: [{n: 3}]}`,
  });
  const { stdout } = await rowcast(["test", "specs"], { cwd });
  expect(stdout.match(/^(ok|FAIL)|[-+] n: \d/gm)).toEqual(["ok", "ok", "ok", "FAIL", "- n: 3", "+ n: 1"]);
});
