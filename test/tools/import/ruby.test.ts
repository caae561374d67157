import { expect, test } from "vitest";
import { parse } from "yaml";
import { imported, into, rowsOf, TAIL } from "./importing.ts";

const RECORDS = [
  { n: 7, f: 2.675, s: " 12.5abc, É ", path: "/a/b//", on: true, user: { name: "ann", id: 3 }, end: "1_0" },
  { n: -3, f: -2.5, s: "x\n1 B", path: "", on: false, user: {} },
  { n: 0, f: 4, s: "-.5e1, ", path: "x😺/y", user: { name: "" }, end: 4 },
];

const filter = (entries: string, settings = "@type record_transformer\nenable_ruby") =>
  `<filter>\n${settings}\n<record>\n${entries.replaceAll("@{", "${")}\n</record>\n</filter>\n`;
const PRINT = "<match>\n@type stdout\n<format>\n@type json\n</format>\n</match>\n";

function rowOf(config: string, record: object | string) {
  const { specs, errors } = imported(config);
  expect(errors.filter((error) => !error.includes("not all in the config"))).toEqual([]);
  return rowsOf(specs, record)[0]?.[1];
}

// The values are those that Ruby 3.1 gives for each record.
test.each([
  ['record["n"] * 1000 + 1', [7001, -2999, 1]],
  ['(record["n"] - 10) / 4', [-1, -4, -3]],
  ['record["n"] % 5', [2, 2, 0]],
  ['record["n"] / -2', [-4, 1, 0]],
  ['record["f"] * 2', [5.35, -5.0, 8]],
  ['record["n"].to_f / 8', [0.875, -0.375, 0.0]],
  ['1.0 / (record["n"] - 7)', ["Infinity", -0.1, -0.14285714285714285]],
  ['-record["f"].abs', [-2.675, -2.5, -4]],
  ['record["f"].round', [3, -3, 4]],
  ['record["f"].round(2)', [2.68, -2.5, 4]],
  ['record["f"].floor + record["f"].ceil', [5, -5, 8]],
  ['record["f"].to_i', [2, -2, 4]],
  ['record["s"].to_i', [12, 0, 0]],
  ['record["s"].to_f', [12.5, 0.0, -5.0]],
  ['record["none"].to_i', [0, 0, 0]],
  ['record["none"].to_s + "!"', ["!", "!", "!"]],
  ['(record["n"].to_f * 2).to_s', ["14.0", "-6.0", "0.0"]],
  ['record["s"] + "-" + record["path"]', [" 12.5abc, É -/a/b//", "x\n1 B-", "-.5e1, -x😺/y"]],
  ['record["path"].split("/")[1]', ["a", null, "y"]],
  ['record["path"].split("/")[-2]', ["a", null, "x😺"]],
  ['record["path"].split("/").first', ["", null, "x😺"]],
  ['record["path"].split("/").last', ["b", null, "y"]],
  ['record["path"].split("/").length', [3, 0, 2]],
  ['record["s"].split.last', ["É", "B", "-.5e1,"]],
  ['record["s"].split(", ").last', ["É ", "x\n1 B", "-.5e1"]],
  ['record["s"].strip.downcase', ["12.5abc, é", "x\n1 b", "-.5e1,"]],
  ['record["s"].upcase.size', [12, 5, 7]],
  ['record["path"][0, 3]', ["/a/", "", "x😺/"]],
  ['record["path"][1..-2]', ["a/b/", null, "😺/"]],
  ['record["path"][2...4]', ["/b", null, "/y"]],
  ['record["path"][-3..]', ["b//", null, "😺/y"]],
  ['record["path"].to_s[1]', ["a", null, "😺"]],
  ['record["path"][/\\/(\\w+)/, 1]', ["a", null, "y"]],
  ['record["path"].include?("b/")', [true, false, false]],
  ['record["path"].start_with?("/a", "x")', [true, false, true]],
  ['!record["path"].end_with?("/")', [false, true, true]],
  ['record["path"].sub("/", "$<x>")', ["$<x>a/b//", "", "x😺$<x>y"]],
  ["record[\"path\"].sub(/(\\w)\\/(\\w)/, '\\2\\1\\0')", ["/baa/b//", "", "x😺/y"]],
  ['record["path"].gsub("/", ".")', [".a.b..", "", "x😺.y"]],
  ['record["s"].gsub(/^[\\d ]+|[a-c]$/i, "_")', ["_.5abc, É ", "x\n__", "-.5e1, "]],
  ['record["none"].nil? && record["path"].empty?', [false, true, false]],
  ['record["n"] >= 7 ? "high" : record["n"] < 0 ? "low" : nil', ["high", "low", null]],
  ['record["none"] == "a" || record["n"] != 7', [false, true, true]],
  ['record["path"] =~ /b\\/+\\z/ ? 1 : 0.5', [1, 0.5, 0.5]],
  ['record["on"] ? "yes" : "no"', ["yes", "no", "no"]],
  ['record["none"] || record["path"]', ["/a/b//", "", "x😺/y"]],
  ['record.dig("user", "name") || "anonymous"', ["ann", "anonymous", ""]],
  ['record["user"]["id"] || 0', [3, 0, 0]],
  ['record["user"]["name"] && record["user"]["name"].upcase', ["ANN", null, ""]],
  ['record["user"]["name"]&.length', [3, null, 0]],
  [
    '"#{record["n"]}:#{record["none"]}:#{record["n"] > 0}:#{tag_parts[1].upcase}"',
    ["7::true:B", "-3::false:B", "0::false:B"],
  ],
  ['record["end"].to_i + 1', [11, 1, 5]],
  ['record["user"] && record["user"]["name"]', ["ann", null, ""]],
  ['record["user"].nil? || record["on"] ? 1 : 2', [1, 2, 2]],
])("%s", (code, values) => {
  expect(
    RECORDS.map((record) => rowOf(TAIL + filter(`id @{record["n"]}\nout @{${code}}`) + PRINT, record).out),
  ).toEqual(values);
});

test.each([
  'record["a"] + record["b"]',
  'record["a"] < record["b"]',
  '(record["a"] ? 1 : 0.5) / 3',
  '(record["a"] * 2).to_s',
  'record["a"].downcase * 2',
  'record["a"].downcase == 1',
  'record["a"] ? 1 : "one"',
  'record["a"].split(",")',
  'record["a"].split("::").last',
  'record["a"].split(",", 2).last',
  'record["a"].gsub(/b*/, "-")',
  'record["a"].gsub(/a(?=b)/, "-")',
  'record["a"].gsub(/[[:alpha:]]/, "-")',
  'record["a"].sub(/a/) { "b" }',
  'record["a"].to_i(16)',
  'record["a"].first',
  'record["a"] = 1',
  "time.upcase",
  "010 + 1",
  `${"(".repeat(400)}1${")".repeat(400)}`,
])("%s stays a TODO", (code) => {
  expect(imported(TAIL + filter(`out @{${code}}`) + into("field_string a,out")).errors).toEqual([
    '11: "out" holds Ruby that has no equivalent',
  ]);
});

test("what is assumed of a field is noted, unless the parser settles it", () => {
  const steps = filter('out @{record["a"].length / record["b"]}') + into("field_integer out");
  expect(imported(TAIL + steps).specs[0].text).toContain(
    '# Note (fluent.conf:11): "out" assumes that record["a"] is a string, and that record["b"] is an integer',
  );
  const typed = TAIL.replace("format json", "format ltsv\ntypes b:integer") + steps;
  expect([imported(typed).notes, rowOf(typed, "a:seven\tb:2")]).toEqual([[], { out: 2 }]);
  expect(imported(typed.replace("types b:integer", "")).errors).toHaveLength(1);
});

test("a field may be replaced, and later steps see its new value", () => {
  const config =
    TAIL +
    filter('level @{record["level"].downcase}\nms @{record["s"].to_f * 1000}') +
    filter('slow @{record["ms"] > 500 && record["level"] != "debug"}\nlabel @{record["level"]}/@{record["ms"]}') +
    "<filter>\n@type grep\nexclude1 level ^trace$\n</filter>\n" +
    into("field_string level,label\nfield_integer ms\nfield_boolean slow", "t_${level}");
  const { specs, errors } = imported(config);
  expect([errors, parse(specs[0].text).fields.level.expr]).toEqual([[], "LOWER(raw_level)"]);
  expect(rowsOf(specs, { level: "WARN", s: "0.75" })).toEqual([
    ["t_warn", { level: "warn", label: "warn/750.0", ms: 750, slow: true }],
  ]);
  expect(rowsOf(specs, { level: "TRACE" })).toEqual([]);
});

test("where Ruby would raise an error on nil, no value is made up", () => {
  const config = TAIL + filter('out @{record["code"] >= 500 ? "bad" : "good"}') + into("field_string a,out");
  expect(rowOf(config, { a: "x" })).toEqual({ a: "x", out: null });
});

test("without auto_typecast a value is a string, and without enable_ruby it is no Ruby", () => {
  const config = (settings) =>
    TAIL +
    filter('out @{record["a"].split(",")[1]}', `@type record_transformer\n${settings}`) +
    into("field_string out");
  expect(rowOf(config("enable_ruby true\nauto_typecast false"), { a: "x" })).toEqual({ out: "" });
  expect(imported(config("")).errors[0]).toContain("Ruby that has no equivalent");
});

test("each entry of record_modifier sees those before it", () => {
  const steps = filter('a @{record["a"].upcase}\nb @{record["a"] + "!"}', "@type record_modifier\nremove_keys c");
  expect(rowOf(TAIL + steps + into("field_string a,b,c"), { a: "x", c: "y" })).toEqual({ a: "X", b: "X!", c: null });
});

test("the event's time can be counted with", () => {
  const config =
    TAIL + filter("ms @{(time.to_f * 1000).to_i}\nhour @{time.to_i / 3600}") + into("field_integer ms,hour");
  expect(rowOf(config, { time: "1970-01-02T00:00:00.25Z" })).toEqual({ ms: 86_400_250, hour: 24 });
});

test("a tag that Ruby makes routes its events", () => {
  const reformer = '<match a.b>\n@type record_reformer\nenable_ruby\ntag to.${record["a"].downcase}\n</match>\n';
  const { specs, errors } = imported(
    `${TAIL}${reformer}<match to.x>\n@type null\n</match>\n${into("field_string a", "${tag[1]}")}`,
  );
  expect([errors, rowsOf(specs, { a: "X" }), rowsOf(specs, { a: "Y" })]).toEqual([[], [], [["y", { a: "Y" }]]]);
});
