import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { compileText } from "../../../src/compiler/compile.ts";
import { tagMatcher } from "../../../src/kernel/syntax/tag-pattern.ts";
import { tagRegex } from "../../../src/tools/import/fluentd/tags.ts";
import { seededRuns } from "../../support/seeds.ts";
import { MONTHLY, PARTITIONED, POSTS, RELAY } from "./configs.ts";
import { imported, into, rowsOf, table, TAIL } from "./importing.ts";

describe("the specs give Fluentd's rows", () => {
  test("a time that passes through a tag routes by event time, without being a column", () => {
    const { specs, errors, warnings, notes } = imported(MONTHLY, {}, "Asia/Tokyo");
    const line = '10.0.0.1 - - [31/Jan/2024:15:30:00 +0000] "GET /a HTTP/1.1" 200 5 "-" "curl"';
    expect([errors, warnings, notes.join()]).toEqual([[], [], expect.not.stringContaining("zone")]);
    expect(rowsOf(specs, line)).toEqual([
      ["web_202402", { code: 200, origin: "site.web", request: "GET /a", agent: null }],
    ]);
    expect(imported(MONTHLY).notes).toContainEqual(expect.stringMatching(/^9: Fluentd used the host's time zone/));
  });

  test("tags that vary meet their own filters, and only their first match", () => {
    const { specs, errors, warnings } = imported(RELAY);
    expect([errors, warnings]).toEqual([[], []]);
    const send = (tag, level) =>
      rowsOf(specs, { container: "c", level: "outer", log: JSON.stringify({ level }) }, { tag, times: [1.7e15] });
    const row = (level) => ({ at: "2023-11-14T22:13:20Z", level, container: "c" });
    expect(send("app.web", "DEBUG")).toEqual([["web_20231115", row("DEBUG")]]);
    expect(send("app.noisy", "info")).toEqual([["noisy_20231115", row("info")]]);
    expect(send("cron.daily.x", "info")).toEqual([["daily_20231115", row("outer")]]);
    expect(specs.map(({ text }) => parse(text).source.match)).toEqual(["app.*", "{batch,cron}.**"]);
    expect([send("app.noisy", "DEBUG"), send("app.health", "info"), send("app.a.b", "info")]).toEqual([[], [], []]);
  });

  test("each table of MaxCompute gets its source, and a database goes on after Fluentd's last row", () => {
    const state = "---\nlast_records:\n  orders:\n    id: 9007199254740993\n";
    const { specs, errors } = imported(PARTITIONED, { "/etc/sql.state": state });
    const [sales, orders] = specs;
    expect([errors, specs.map(({ name }) => name)]).toEqual([[], ["in-shop", "orders"]]);
    expect(rowsOf([sales], 'ann [02/03/2024 10:00 +0000] "tea" 3')).toEqual([
      ["sales/day=20240302/area=east", { buyer: "ann", item: "tea", count: 3 }],
    ]);
    expect(parse(orders.text).source.url).toBe("postgres://app:$<env.SQL_PASSWORD>@db.internal/shop");
    expect(rowsOf([orders], '{"id":9007199254740993}')).toEqual([]);
    expect(rowsOf([orders], '{"id":9007199254740994}')).toEqual([["orders", { id: "9007199254740994", note: null }]]);
  });

  test("flattened names are found, under a new name too", () => {
    const { specs, errors } = imported(POSTS);
    expect(errors).toEqual([]);
    expect(parse(specs[0].text).source).toMatchObject({ stream: "filter", rules: ["tea", "#coffee"], lang: "ja" });
    expect(rowsOf(specs, { id: 1, text: "tea", user: { id: 2, screen_name: "ann" } })).toEqual([
      ["all", { id: 1, user__id: 2, author: "ann" }],
    ]);
  });

  test.each([
    [
      "renewed records",
      '<filter>\n@type record_transformer\nrenew_record\nkeep_keys a\n<record>\nb ${record.dig("n", "m")}\nc "#{Socket.gethostname} $<a>"\n</record>\n</filter>\n' +
        into("field_string a,b,c,d"),
      [["t", { a: "x", b: "1", c: "here $<a>", d: null }]],
    ],
    ["nested columns", into("field_integer n.m"), [["t", { n: { m: 1 } }]]],
    [
      "dotted flattening",
      "<filter>\n@type flatten_hash\n</filter>\n" + into("field_string a", "t${n.m}"),
      [["t1", { a: "x" }]],
    ],
    ["a field in a name", into("field_string d", "t_${a}_${$.n.m}"), [["t_x_1", { d: "y" }]]],
    [
      "a field in a tag",
      `<match a.b>\n@type record_reformer\ntag to.\${a}\n</match>\n<match to.z>\n${table("field_string d", "z")}</match>\n` +
        into("field_string d"),
      [["t", { d: "y" }]],
    ],
    [
      "old and grouped greps",
      "<filter>\n@type grep\nregexp1 a ^x\n<and>\n<exclude>\nkey a\npattern x\n</exclude>\n<exclude>\nkey d\npattern z\n</exclude>\n</and>\n</filter>\n" +
        into("field_integer n.m"),
      [["t", { n: { m: 1 } }]],
    ],
    ["a missing value is empty", "<filter>\n@type grep\nexclude1 z ^$\n</filter>\n" + into("field_string a"), []],
    [
      "copies with unlike columns",
      `<match a.*>\n@type copy\n<store>\n${table("field_string a", "one")}</store>\n<store>\n${table("field_string d", "two")}</store>\n</match>`,
      [
        ["one", { a: "x" }],
        ["two", { d: "y" }],
      ],
    ],
    [
      "a time as text",
      into("field_string at\ntime_field at\ntime_format %H:%M\ntimezone -05:00"),
      [["t", { at: "17:13" }]],
    ],
    [
      "whole records in files",
      "<match>\n@type file\npath /out/${tag}\n<format>\n@type json\n</format>\n<buffer tag,time>\ntimekey 1h\ntimekey_use_utc true\n</buffer>\n</match>",
      [["/out/a.b.2023111422.log", { a: "x", d: "y", n: { m: 1 }, time: 1_700_000_000 }]],
    ],
  ])("%s", (_, rest, rows) => {
    const { specs, errors } = imported(TAIL + rest);
    expect(errors).toEqual([]);
    expect(rowsOf(specs, { a: "x", d: "y", n: { m: 1 }, time: 1_700_000_000 })).toEqual(rows);
  });

  test("whole records pass a filter on a field that they lack", () => {
    const { specs } = imported(
      `${TAIL}<filter>\n@type grep\nexclude1 level debug\n</filter>\n<match>\n@type stdout\n</match>`,
    );
    expect([rowsOf(specs, { a: 1 }), rowsOf(specs, { level: "debug" })]).toEqual([[["", { a: 1 }]], []]);
  });
});

describe("what is reported", () => {
  test("no secret is written or said", () => {
    const { specs, remarks } = imported(PARTITIONED + POSTS);
    expect(specs).toHaveLength(3);
    expect(JSON.stringify([specs, remarks])).not.toContain("hunter2");
  });

  test.each([
    [
      MONTHLY.replace("${method}", "${mehtod}"),
      "warning",
      14,
      'never gives "mehtod", so it is always null: did you mean "method"?',
    ],
    [`${MONTHLY}<match site.db>\n@type stdout\n</match>`, "warning", 33, "no tag reaches <match site.db>"],
    [PARTITIONED.replaceAll('\\"(', "“("), "error", 7, "typographic quotes"],
    [PARTITIONED.replace("('%Y%m%d')", "(‘%Y%m%d’)"), "error", 33, "typographic quotes"],
    [
      PARTITIONED.replace("tag in.shop", "tag in.shop\n  exclude_path x"),
      "error",
      7,
      '"exclude_path" has no equivalent',
    ],
    [MONTHLY.replace("${method}", "${method.reverse}"), "error", 14, "Ruby that has no equivalent"],
    [MONTHLY.replace("ENV['PROJECT']", "`id`"), "error", 25, "Ruby, which is never run"],
    [MONTHLY.replace("dataset logs", "dataset logs\nschema_path /no.json"), "error", 27, "/no.json cannot be read"],
    [RELAY.replace("@type grep", "@type geoip"), "error", 16, 'the filter "geoip" has no equivalent'],
    [RELAY.replace("@type null", "@type kafka"), "error", 23, 'the output "kafka" has no equivalent'],
    [`${TAIL}<match>\n@type relabel\n</match>`, "error", 7, "without end"],
    [TAIL, "error", 4, 'no output takes the tag "a.b"'],
    [`${TAIL}<match a>\n</source>`, "error", 8, "</source> closes <match>"],
    ["@include fluent.conf", "error", 1, "leads in a circle"],
  ])("%#: a mistake is named at its line", (config, level, line, message) => {
    const { remarks, specs } = imported(config);
    expect(remarks).toContainEqual({
      file: "/etc/fluent.conf",
      line,
      level,
      message: expect.stringContaining(message),
    });
    for (const { text } of specs) expect(compileText(text).diagnostics).toEqual([]);
    if (level === "error" && specs.length > 0)
      expect(specs.map(({ text }) => text).join()).toContain(`# TODO (fluent.conf:${line}): `);
  });

  test("an included file keeps its own name and lines", () => {
    const files = {
      "/etc/d/2.conf": into("field_string a\nodd 1"),
      "/etc/d/1.conf": `\uFEFF${TAIL.replaceAll("\n", "\r\n")}`,
    };
    expect(imported("@include d/*.conf", files).remarks).toMatchObject([{ file: "/etc/d/2.conf", line: 7 }]);
  });
});

test("a tag pattern's regular expression matches the same tags", () => {
  const dotted = (...parts) =>
    fc.array(fc.constantFrom(...parts), { minLength: 1, maxLength: 4 }).map((all) => all.join("."));
  const property = fc.property(dotted("a", "b", "*", "**", "a*", "{a,b}"), dotted("a", "b", "ab"), (pattern, tag) => {
    expect(new RegExp(tagRegex(pattern), "u").test(tag)).toBe(tagMatcher(pattern)(tag));
  });
  fc.assert(property, seededRuns(1000));
});

test("a damaged config gives specs that pass `check`, or an error that says otherwise", () => {
  const configs = [MONTHLY, RELAY, PARTITIONED, POSTS];
  const lines = configs.flatMap((config) => config.split("\n"));
  const bits = [...`"'{}[]<>#$%*.,\\/@ \n\0“`, "${", "#{", "**", "__proto__", "${tag}", "-1", "%Y"];
  const edit = fc.tuple(
    fc.nat(),
    fc.nat(3),
    fc.oneof(
      fc.constantFrom(...bits),
      fc.constantFrom(...lines).map((line) => `\n${line}\n`),
    ),
  );
  const property = fc.property(fc.constantFrom(...configs), fc.array(edit, { maxLength: 4 }), (config, edits) => {
    for (const [seed, cut, text] of edits) {
      const at = seed % config.length;
      config = config.slice(0, at) + text + config.slice(at + cut);
    }
    const { specs, errors } = imported(config);
    if (errors.length === 0) for (const { text } of specs) expect(compileText(text).plans).toHaveLength(1);
    for (const { text } of specs) expect(text).not.toMatch(/\\0|\\u0000|\0/);
  });
  fc.assert(property, seededRuns(300));
});
