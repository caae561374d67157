import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { compileText } from "../../src/compiler/compile.ts";
import { maxMindDatabase } from "../support/maxmind.ts";
import { seeded } from "../support/random.ts";
import { asking, GEO, GEO_LOOKUP, jobWith } from "./support.ts";

const TEAMS = { file: "t.csv", key: "id", fields: { team: "string" } };
const teamsOf = (ask: (key: unknown) => unknown, keys: unknown[]) =>
  keys.map((key) => (ask(key) as { team: string } | null)?.team ?? null);

describe("matching", () => {
  test("an exact key is matched by its bytes, whatever they are", () => {
    const ask = asking(TEAMS, { "t.csv": 'id,team\na,one\n"q""\\\n猫",two\nnull,three\na,one\nb,\n' });
    expect(teamsOf(ask, ["a", "A", "a ", 'q"\\\n猫', "null", "", null])).toEqual([
      "one",
      null,
      null,
      "two",
      "three",
      null,
      null,
    ]);
    expect([ask("b"), ask("c")]).toEqual([{ team: "" }, null]);
  });

  test("the longest prefix wins", () => {
    const ask = asking({ ...TEAMS, match: "prefix" }, { "t.csv": "id,team\n/a/b,deep\n/,root\n/a,a\n,rest\n" });
    expect(teamsOf(ask, ["/a/b/c", "/a/b", "/a/", "/b", "a", ""])).toEqual([
      "deep",
      "deep",
      "a",
      "root",
      "rest",
      "rest",
    ]);
  });

  test("the smallest network wins, in its own family", () => {
    const rows = "id,team\n10.0.0.0/8,wide\n10.1.2.3,host\n10.1.0.0/17,narrow\n::/0,six\n2001:db8::/33,docs\n";
    const ask = asking({ ...TEAMS, match: "cidr" }, { "t.csv": rows });
    const addresses = [
      "10.1.2.3",
      "10.1.127.1",
      "10.1.128.1",
      "::ffff:10.1.0.1",
      "11.0.0.1",
      "10.0.0.256",
      "2001:db8::1",
      "::1",
    ];
    expect(teamsOf(ask, addresses)).toEqual(["host", "narrow", "wide", "narrow", null, null, "docs", "six"]);
  });

  test("a key and the fields have their declared types and options", () => {
    const fields = {
      id: { type: "integer", from: "Product ID" },
      price: { type: "numeric", null_if: "N/A" },
      since: { type: "date", format: "%d.%m.%Y", output: false },
      year: { expr: "EXTRACT(YEAR FROM since)" },
      shop: { type: "string", default: "main" },
    };
    const rows = "Product ID,price,since\n007,1.50,31.12.2024\n9007199254740993,N/A,\n";
    const ask = asking({ ...TEAMS, fields }, { "t.csv": rows }, "integer");
    expect(ask(7)).toEqual({ id: 7n, price: "1.5", year: 2024n, shop: "main" });
    expect([ask("9007199254740993"), ask("9007199254740992")]).toMatchObject([{ price: null }, null]);
  });

  test("an integer finds a key that is text", () => {
    expect(asking(TEAMS, { "t.csv": "id,team\n404,web\n" }, "integer")(404)).toEqual({ team: "web" });
  });
});

test.each<[string, string | Uint8Array, object?]>([
  ["t.csv", "\ufeffOur teams;\r\n;\r\nID;Team\r\n;\r\na;猫\r\n;\r\n"],
  ["t.CSV.gz", gzipSync("id,team\na,猫")],
  ["t.tsv", Buffer.from("\ufeffid\tteam\na\t猫\n", "utf16le"), { encoding: "utf-16" }],
  ["t.csv", Buffer.from("a,\x94\x4c\n", "latin1"), { encoding: "shift_jis", columns: ["id", "team"] }],
  ["t.jsonl", '{"id": "a", "team": "\\u732b"}\n\n'],
  ["t.json", '{"data": [\n  {"id": "a", "team": "猫"}\n]}', { records: "data" }],
  ["t.ltsv", "id:a\tteam:猫\n"],
  ["t.txt", "# teams\na => 猫\n", { format: "regex", pattern: "(?<id>.+) => (?<team>.+)", skip_lines: 1 }],
])("%s is read as a source would read it", (file, content, options = {}) => {
  expect(asking({ ...TEAMS, file, ...options }, { [file]: content })("a")).toEqual({ team: "猫" });
});

test("a file of several chunks is read whole, and its lines are counted through", () => {
  const rows = `id,team\n${Array.from({ length: 60_000 }, (_, index) => `key-${index},"team\n${index}"\n`).join("")}`;
  expect(teamsOf(asking(TEAMS, { "t.csv": rows }), ["key-0", "key-59999"])).toEqual(["team\n0", "team\n59999"]);
  expect(() => asking(TEAMS, { "t.csv": `${rows}key-1,other\n` })("a")).toThrow(/t\.csv:120002: the key "key-1"/);
});

test("the file's name may come from the environment", () => {
  const ask = asking({ ...TEAMS, file: "$<env.DIR>/t.csv" }, { "x/t.csv": "id,team\na,b\n" }, "string", { DIR: "x" });
  expect(ask("a")).toEqual({ team: "b" });
});

test.each<[string | Uint8Array | undefined, RegExp, object?]>([
  [undefined, /the lookup table: .*t\.csv does not exist/],
  ["", /t\.csv is empty/],
  ["Teams\n\nid,team\na,one\na,two\n", /t\.csv:5: the key "a" is on an earlier line too, with other values/],
  ["id,team\n1,one\n,two\n", /t\.csv:3: the row has no "id"/, { fields: { id: "integer" } }],
  ["id,team\na,one\nb\n", /t\.csv:3: the row has 1 cell/],
  ["name,team\na,one\n", /t\.csv:2: the row has no column "id"/],
  ["id,squad\na,one\n", /t\.csv:2: the row has no column "team"/],
  ["x,y\na,one\n", /t\.csv: none of its first rows is a header/],
  ["id,team\na,one\n", /t\.csv:2: team: "one" is not an integer/, { fields: { team: "integer" } }],
  ["id,team\n10.0.0.0/33,one\n", /t\.csv:2: the key "10.0.0.0\/33" is not a network/, { match: "cidr" }],
  [Buffer.from("id,team\na,caf\xe9\n", "latin1"), /t\.csv:2: not valid UTF-8/],
  [gzipSync("id,team\na,one\n").subarray(0, -6), /t\.csv is gzip that is damaged/],
  ["PK\x03\x04", /t\.csv is a zip archive/],
  [GEO.subarray(0, 700), /t\.csv is not a MaxMind database/, { format: "mmdb", key: undefined }],
])("a bad file is an error that says where (%#)", (content, message, options = {}) => {
  const ask = asking(
    { ...TEAMS, ...options },
    content === undefined ? {} : { "t.csv": content },
    "fields" in options ? "integer" : "string",
  );
  expect(() => ask(null)).toThrow(message);
});

describe("a MaxMind database", () => {
  test("is asked by address", () => {
    const ask = asking(GEO_LOOKUP, { "geo.mmdb": GEO });
    const addresses = ["81.2.69.1", "81.2.69.1", "::ffff:81.2.69.2", "2001:DB8::1", "81.2.69.398", "81.2.68.1", "-"];
    const [gb, jp] = [{ country: "GB" }, { country: "JP" }];
    expect(addresses.map(ask)).toEqual([gb, gb, gb, jp, null, null, null]);
  });

  test("gives each address its own network's record, whatever was asked before", () => {
    const { below } = seeded(1);
    const named = (iso_code: string) => ({ country: { iso_code } });
    const database = maxMindDatabase(
      { "0a": named("A"), "0b01": named("B"), "0b020304": named("C"), "0b03": named("A") },
      4,
    );
    const ask = asking(GEO_LOOKUP, { "geo.mmdb": database });
    for (let turn = 0; turn < 5000; turn++) {
      const address = [8 + below(6), below(5), 2 + below(3), 2 + below(5)].join(".");
      const wanted = /^(10|11\.3)\./.test(address)
        ? "A"
        : address.startsWith("11.1.")
          ? "B"
          : address === "11.2.3.4"
            ? "C"
            : null;
      expect(ask(address), address).toEqual(wanted && { country: wanted });
    }
  });

  test("of IPv4 has no IPv6 address", () => {
    const ask = asking(GEO_LOOKUP, { "geo.mmdb": maxMindDatabase({ "20": { country: { iso_code: "US" } } }, 4) });
    expect(["32.1.1.1", "2001::1"].map(ask)).toEqual([{ country: "US" }, null]);
  });

  test("gives typed fields, and a value that does not fit rejects each record that asks", () => {
    const fields = { id: "integer", areas: { type: "string", repeated: true, from: "areas[*].code" } };
    const ask = asking({ ...GEO_LOOKUP, fields }, { "geo.mmdb": GEO });
    expect(ask("81.2.69.1")).toEqual({ id: 2n ** 60n + 1n, areas: ["ENG"] });
    const reject = { column: "found", reason: expect.stringMatching(/table\.id: "none" is not an integer/) };
    expect(["81.2.70.1", "81.2.70.1"].map(ask)).toEqual([reject, reject]);
  });
});

test.each<[object, string]>([
  [{ ...TEAMS, key: undefined }, 'a table needs a "key"'],
  [{ ...TEAMS, file: "t.dat" }, 'does not tell its "format"'],
  [{ ...TEAMS, file: "~/t.csv" }, '"~" is not expanded'],
  [{ ...TEAMS, match: "prefix", fields: { id: "integer" } }, 'must be a string for "match: prefix"'],
  [{ ...TEAMS, fields: { id: "json" } }, "a single value that can be compared"],
  [{ ...TEAMS, fields: { team: { type: "string", output: false } } }, "has no field to give"],
  [{ ...TEAMS, fields: { at: { type: "timestamp", value: "$<ingest_time>" } } }, "cannot use $<ingest_time>"],
  [{ ...TEAMS, columns: ["name", "team"] }, 'gives no field "id"'],
  [{ ...TEAMS, encoding: "klingon" }, "not the WHATWG label"],
  [{ ...GEO_LOOKUP, key: "ip" }, "is asked by address"],
  [{ ...GEO_LOOKUP, fields: { a: "string", b: { expr: "UPPER(a)" } } }, "cannot use another"],
])("check reports a mistake in a lookup (%#)", (lookup, message) => {
  expect(compileText(jobWith(lookup)).diagnostics[0].message).toContain(message);
});

test.each([
  [["Lower"], "would hide the function LOWER"],
  [["my-teams"], "cannot call"],
  [["teams", "Teams"], "differ only in letter case"],
])("a lookup cannot be named %s", (names, message) => {
  const lookups = Object.fromEntries(names.map((name) => [name, TEAMS]));
  const { diagnostics } = compileText(JSON.stringify({ lookups, field_string: "a" }));
  expect(diagnostics.map((one) => one.message)).toEqual([expect.stringContaining(message)]);
});
