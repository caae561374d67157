import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { createConverter } from "../../src/compiler/converter/index.ts";
import { seeded } from "../support/random.ts";
import { seeds } from "../support/seeds.ts";
import { compileWith, planOf } from "./support.ts";

const SPECS = [
  `
timezone: Asia/Tokyo
source: {type: file, path: [a.log], format: regex, pattern: '^(?<time>\\S+) (?<log>.*)', parse: {log: {format: json}}, encoding: utf-8}
field_integer: log_code
fields:
  time: {type: timestamp, format: [epoch, "%F %T"], required: true}
  user: {type: record, from: log.user, fields: {name: {type: string, transform: [trim, {replace: [a, b]}], default: x}}}
  tags: {type: string, repeated: true, from: ["log.tags[*]"], null_if: "-", on_error: set_null}
  origin: {type: string, value: "$<source.path>:$<log_code>", output: false}
where: {any: [{log_code: {gte: 500, in: [1]}}, {not: {origin: {matches: a}}}]}
sinks:
  - {type: bigquery, dataset: d, table: "t_$<time.strftime>", partition: {field: time, expire: 9d}, cluster: [log_code]}
  - {type: maxcompute, endpoint: e, project: p, table: t, access_id: i, access_key: $<env.K>, partition: {d: $<log_code>}}
  - {type: s3, bucket: b, prefix: p/, format: csv, where: {log_code: 1}, name: backup}
max_rejects: 1%
rejects: {raw: false, keep: 1w}
tests: [{name: t, input: [x], expect: {rows: [{a: 1}], rejects: 0}}]`,
  `
source: {type: sql, url: "mysql://u:$<env.P>@h/d", table: t, cursor: id, follow: true}
fields: {time: timestamp, text: string, size: numeric}
aggregate:
  explode: {field: text, as: word, by: japanese, pos: [noun], words: [{word: a}], normalize: lower}
  group_by: [word]
  measures: {n: count, p: {percentile: size, p: 95, where: {size: 1}}, r: {ratio: [p, n]}}
  window: {field: time, size: 1h}
  total: all
  having: {n: {gt: 1}}
  order_by: [n desc]
sinks: [{type: duckdb, database: w.db}, {type: file, path: "$<word>.tsv"}, {type: stdout}]`,
  `
fields:
  time: timestamp
  code: {type: integer, output: false}
  user: {fields: {name: string, loud: {expr: "UPPER(loud)"}}}
  day: {expr: "DATE(time + INTERVAL 1 HOUR, 'UTC')", required: true}
  words: {expr: "SPLIT(user.name, '$<env.X>')", on_error: set_null}
  share: {type: numeric, expr: "CASE WHEN code IN (1, 2) THEN 1 ELSE CAST(code AS NUMERIC) / 3 END", default: 0}
where: code BETWEEN 1 AND 599 AND NOT words[SAFE_OFFSET(0)] LIKE 'a%'
checks: {small: share < 1e3}
tables:
  plain: {fields: {rest: {type: json, remainder: true}, one: {expr: rest.a}}}
  tags:
    unnest: tags
    fields: {tag: {type: string, from: "@"}, at: {type: integer, value: $<unnest.index>}, of: {type: integer, from: $.code}}
    checks: {early: at < code}
sinks: [{type: file, path: "$<table.name>.csv", tables: [plain, tags], where: "day > '2020-01-01'"}]`,
];
const WORDS = [
  "",
  "x",
  "type",
  "record",
  "time",
  "$<",
  "$<env.X>",
  "$<time>",
  "%",
  "a.b",
  "constructor",
  "__proto__",
  "0",
  "any",
  "count",
  "NULL",
  "[]",
  "user",
];
const ODDITIES = [
  ...WORDS,
  null,
  true,
  0,
  -1,
  1.5,
  [],
  [null],
  [[]],
  [{}],
  {},
  { type: "x" },
  { x: null },
  { type: "file" },
];

const RECORDS = Buffer.from('1700000000 {"code":500,"user":{"name":" a "},"tags":["-",1]}\n{"time":1700000000}\nx y\n');

function slotsOf(value) {
  if (typeof value !== "object" || value === null) return [];
  return Object.keys(value).flatMap((key) => [[value, key], ...slotsOf(value[key])]);
}

function mutated(spec, { below, pick }) {
  const data = parse(spec);
  for (let edits = 1 + below(3); edits > 0; edits--) {
    const slots = slotsOf(data);
    const [holder, key] = pick(slots);
    const [donor, donated] = pick(slots);
    const action = below(5);
    if (action === 0) holder[key] = structuredClone(donor[donated]);
    else if (action < 3 || Array.isArray(holder)) holder[key] = structuredClone(pick(ODDITIES));
    else {
      if (action === 3)
        Object.defineProperty(holder, pick([...WORDS, donated]), {
          value: holder[key],
          enumerable: true,
          configurable: true,
          writable: true,
        });
      Reflect.deleteProperty(holder, key);
    }
  }
  const text = stringify(data, { aliasDuplicateObjects: false });
  const cut = below(text.length);
  return below(5) > 0 ? text : text.slice(0, cut) + pick([..."[]{}:,&*!|>'\"#?- \n\t"]) + text.slice(cut + below(3));
}

test("a damaged spec gives either errors or a plan that is plain data and makes a working converter", () => {
  for (const spec of SPECS) planOf(spec);
  for (const seed of seeds(500)) {
    const random = seeded(seed);
    const spec = mutated(random.pick(SPECS), random);
    const note = `seed ${seed}:\n${spec}`;
    let compiled;
    expect(() => (compiled = compileWith(spec)), note).not.toThrow();
    const errors = compiled.diagnostics.filter(({ severity }) => severity === "error");
    expect(errors.length > 0, note).toBe(compiled.plans.length === 0);
    for (const { message } of errors) expect(message, note).not.toMatch(/undefined|\[object/);
    for (const plan of compiled.plans) {
      expect(JSON.parse(JSON.stringify(plan)), note).toEqual(plan);
      if (plan.tables.some(({ aggregate }) => aggregate)) continue;
      const convert = () =>
        createConverter(plan, plan.sinks, { X: "1", K: "2" }).convert({ bytes: RECORDS, context: { path: "a.log" } });
      expect(convert, note).not.toThrow();
    }
  }
});
