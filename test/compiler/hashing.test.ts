import { describe, expect, test } from "vitest";
import { codes, findings } from "../support/against.ts";

const HMAC = { hmac: "$<env.KEY>" };
const hashed = (options = {}) => ({ type: "string", transform: ["lower", HMAC], ...options });
const clear = (options = {}) => ({ type: "string", ...options });
const record = (fields: object, options = {}) => ({ type: "record", fields, ...options });
const stdin = (options: object) => ({ type: "stdin", ...options });
const RAW = { type: "stdout", format: "raw" };

test.each([RAW, { type: "file", path: "a.log", format: "raw" }, { type: "s3", bucket: "b", format: "raw" }])(
  "a raw $type sink beside hmac must say that it is meant",
  (sink) => {
    const fields = { user: record({ email: hashed() }) };
    expect(codes({ fields, sinks: [sink] })).toEqual(["unhashed-sink"]);
    expect(codes({ fields, sinks: [{ ...sink, allow_unhashed: true }] })).toEqual([]);
    expect(codes({ fields: { email: "string" }, sinks: [sink] })).toEqual([]);
  },
);

describe("what is hashed and also written in the clear", () => {
  const count = { n: "count" };
  const hidden = { id: hashed({ from: "email" }), email: clear({ output: false }) };
  const log_format = "$remote_addr $request_uri";

  test.each<[string, object]>([
    ["another column", { fields: { id: hashed({ from: "email" }), email: "string" } }],
    ["a second path", { fields: { email: hashed(), name: clear({ from: ["name", "email"] }) } }],
    ["a flattened name", { fields: { id: hashed({ from: "user.email" }), user_email: "string" } }],
    ["a json column", { fields: { user_email: hashed(), user: "json" } }],
    ["an object as text", { fields: { id: hashed({ from: "user.email" }), user: "string" } }],
    ["a record's field", { fields: { user_email: hashed(), user: record({ email: "string" }) } }],
    [
      "a list",
      { fields: { to: record({ email: hashed() }, { repeated: true }), first: clear({ from: "to[0].email" }) } },
    ],
    ["a template's input", { fields: { email: "string", id: hashed({ value: "$<email>" }) } }],
    ["a template", { fields: { ...hidden, label: clear({ value: "to $<email>" }) } }],
    ["a destination", { fields: hidden, sinks: [{ type: "file", path: "$<email>.csv" }] }],
    ["a group", { fields: hidden, aggregate: { group_by: ["email"], measures: count } }],
    ["a measure", { fields: hidden, aggregate: { measures: { first: { min: "email" } } } }],
    [
      "a CSV heading",
      { source: stdin({ format: "csv" }), fields: { id: hashed({ from: "E-Mail" }), e_mail: "string" } },
    ],
    ["a parsed field", { source: stdin({ parse: { log: "json" } }), fields: { log_email: hashed(), log: "string" } }],
    ["the request", { source: stdin({ format: "apache" }), fields: { path: hashed(), request: "string" } }],
    [
      "an alias",
      { source: stdin({ format: "nginx", log_format }), fields: { remote: hashed(), remote_addr: "string" } },
    ],
    [
      "the whole line",
      {
        source: stdin({ format: "text" }),
        fields: { id: hashed({ from: "line", transform: [{ extract: "\\S+@\\S+" }, HMAC] }), line: "string" },
      },
    ],
    [
      "an outer group",
      {
        source: stdin({ parse: { log: { format: "regex", pattern: "(?<all>[(](?:x)(?<ip>\\S+)) (?<other>.*)" } } }),
        fields: { log_ip: hashed(), log_all: "string", log_other: "string" },
      },
    ],
  ])("through %s gets a warning", (_, spec) => expect(codes(spec)).toEqual(["unhashed-copy"]));

  test.each<[string, object]>([
    ["a hidden column", { fields: hidden }],
    ["a column that says so", { fields: { ...hidden, email: clear({ allow_unhashed: true }) } }],
    ["a sink that says so", { fields: hidden, sinks: [{ type: "file", path: "$<email>.csv", allow_unhashed: true }] }],
    ["a copy of the hash", { fields: { email: hashed(), label: clear({ value: "to $<email>" }) } }],
    ["a name that only begins alike", { fields: { user_id: hashed(), user: "string", user_id_kind: "string" } }],
    ["a part", { fields: { email: hashed(), domain: clear({ from: "email", transform: [{ extract: "@(.*)" }] }) } }],
    ["a count", { fields: hidden, aggregate: { group_by: ["id"], measures: { n: { count_distinct: "email" } } } }],
  ])("is not suspected of %s", (_, spec) => expect(codes(spec)).toEqual([]));
});

describe("against an earlier spec", () => {
  const email = { fields: { email: hashed() } };
  const words = (normalize: object[]) => ({
    fields: { text: "string" },
    aggregate: {
      explode: { field: "text", as: "word", by: "whitespace", normalize },
      group_by: ["word"],
      measures: { n: "count" },
    },
  });
  const table = (name: string) => [{ type: "duckdb", database: "a.duckdb", table: name }];

  test.each<[string, object, object]>([
    ["a column loses hmac", email, { fields: { email: clear({ transform: ["lower"] }) } }],
    ["it also reads another field", email, { fields: { email: clear({ from: "mail", allow_unhashed: true }) } }],
    ["it keeps a part", email, { fields: { email: clear({ transform: [{ extract: ".*" }] }) } }],
    [
      "a nested field loses it",
      { fields: { u: record({ id: hashed() }) } },
      { fields: { u: record({ id: "string" }) } },
    ],
    ["the pieces of a text lose it", words([HMAC]), words(["lower"])],
    ["a clear column is added", email, { fields: { email: hashed(), to: clear({ from: "email" }) } }],
    [
      "a new table has a new name for it",
      { ...email, sinks: table("a") },
      { fields: { to: clear({ from: "email" }) }, sinks: table("b") },
    ],
    ["the old spec had a raw sink", { ...email, sinks: [RAW] }, { fields: { email: "string" }, sinks: [RAW] }],
  ])("it fails if %s", (_, old, spec) => expect(codes(spec, old)).toContain("hash-removed"));

  test("it passes what was in the clear before, or is said to be meant", () => {
    const both = { fields: { email: hashed(), to: clear({ from: "email" }) } };
    expect(codes(both, both)).toEqual(["unhashed-copy"]);
    expect(codes({ ...email, sinks: [{ ...RAW, allow_unhashed: true }] }, { ...email, sinks: [RAW] })).toEqual([]);
    expect(codes({ fields: { email: "string" }, allow_breaking: { email: "public" } }, email)).toEqual([
      "break-allowed",
    ]);
    expect(codes(email, { fields: { email: "string" } })).toEqual([]);
  });
});

describe("through expressions", () => {
  const beside = (expr: string, more = {}) => ({
    lookups: {
      users: { file: "users.csv", key: "mail", fields: { mail: "string", team: "string" } },
      geo: { file: "geo.mmdb", fields: { country: "string" } },
    },
    fields: { id: hashed({ from: "email" }), email: clear({ output: false }), other: { expr }, ...more },
  });

  test.each([
    "LOWER(email)",
    "SUBSTR(email, 1, 3)",
    "SPLIT(email, '@')",
    "IF(id IS NULL, 'none', email)",
    "TO_HEX(SHA256(email))",
    "FARM_FINGERPRINT(email)",
    "ip_mask(email, 32, 128)",
    "url_path(email)",
    "users(email)",
    "users(email).mail",
    "PARSE_JSON(CONCAT('{\"a\":\"', email, '\"}')).a",
  ])("%s shows it", (expr) => expect(codes(beside(expr))).toEqual(["unhashed-copy"]));

  test.each([
    "LEFT(id, 8)",
    "LENGTH(email)",
    "IF(email LIKE '%.jp', 'jp', 'other')",
    "CASE email WHEN 'root' THEN 1 END",
    "REGEXP_EXTRACT(email, '@(.*)')",
    "MOD(FARM_FINGERPRINT(email), 100)",
    "ip_mask(email)",
    "ip_mask(email, 16, 32)",
    "users(email).team",
    "geo(email)",
  ])("%s does not", (expr) => expect(codes(beside(expr))).toEqual([]));

  test("a hash without a key is called that", () => {
    expect(findings(beside("MD5(email)")).diagnostics[0].message).toBe(
      'the column "other" holds behind MD5 alone, which has no key, what "id" hashes',
    );
  });

  test("a format's field needs no column to be shown", () => {
    const spec = (expr: string) => ({
      source: stdin({ format: "apache" }),
      fields: { path: hashed(), other: { expr } },
    });
    expect(codes(spec("UPPER(request)"))).toEqual(["unhashed-copy"]);
    expect(codes(spec("UPPER(agent)"))).toEqual([]);
  });

  const json = { user: { type: "json", output: false } };
  const url = { url: clear({ output: false }) };
  const members = { user: record({ email: clear({ output: false }), name: "string" }) };
  test.each<[object, string, string, string]>([
    [json, "JSON_VALUE(user, '$.email')", "JSON_VALUE(user, '$.name')", "TO_JSON_STRING(user)"],
    [json, "JSON_VALUE(user.mail[0])", "user.name", "JSON_QUERY(user, '$.mail')"],
    [url, "url_param(url, 'email')", "url_path(url) || url_param(url, 'page')", "url_param(url, 'email')"],
    [url, "ip_mask(url)", "ip_mask(url, 8, 8)", "ip_mask(url)"],
    [members, "user.email", "user.name", "TRIM(user.email)"],
  ])("beside %j, a hash of %s hides nothing of %s, but of %s", (fields, secret, harmless, harmful) => {
    const spec = (expr: string) => ({
      fields: { ...fields, id: { expr: secret, transform: [HMAC] }, other: { expr } },
    });
    expect([codes(spec(harmless)), codes(spec(harmful))]).toEqual([[], ["unhashed-copy"]]);
  });

  test.each<[string, object, object, boolean]>([
    ["hmac gives way to SHA256", hashed(), { expr: "TO_HEX(SHA256(x))" }, true],
    ["hmac gives way to a mask", hashed(), { expr: "ip_mask(x)" }, true],
    ["SHA256 is dropped", { expr: "TO_HEX(SHA256(x))" }, { expr: "LOWER(x)" }, true],
    ["a mask is dropped", { expr: "ip_mask(x)" }, clear(), true],
    ["a mask keeps every bit", { expr: "ip_mask(x)" }, { expr: "ip_mask(x, 32, 128)" }, true],
    ["one hash gives way to another", { expr: "MD5(x)" }, { expr: "SHA256(x)" }, false],
    ["a mask gives way to hmac", { expr: "ip_mask(x)" }, hashed(), false],
  ])("against an earlier spec, when %s", (_, was, is, fails) => {
    expect(codes({ fields: { x: is } }, { fields: { x: was } }).includes("hash-removed")).toBe(fails);
  });

  test("a hash of what was written anyway may go", () => {
    const spec = (expr: string) => ({ fields: { a: "string", key: { expr } } });
    expect(codes(spec("UPPER(a)"), spec("TO_HEX(MD5(a))"))).toEqual(["expression-changed"]);
  });
});

describe("between tables", () => {
  const rest = { rest: { type: "json", remainder: true } };
  const users = { fields: { email: hashed() } };
  const guests = { unnest: "guests", fields: { email: hashed() } };

  test.each<[string, object, object, boolean]>([
    ["a column", users, { fields: { email: "string" } }, true],
    ["a remainder", users, { fields: rest }, true],
    [
      "a remainder beside a column that reads it",
      users,
      { fields: { ...rest, email: clear({ output: false }) } },
      false,
    ],
    [
      "a remainder beside its neighbour",
      { fields: { user_email: hashed() } },
      { fields: { ...rest, user_id: "string" } },
      true,
    ],
    ["an element's field of that name", users, { unnest: "guests", fields: { email: "string" } }, false],
    ["an element's remainder", users, { unnest: "guests", fields: rest }, false],
    [
      "the record's field from an element",
      users,
      { unnest: "guests", fields: { to: clear({ from: "$.email" }) } },
      true,
    ],
    ["the record's field of an element's name", guests, { fields: { email: "string" } }, false],
    ["the whole array", guests, { fields: { guests: "json" } }, true],
    ["the whole element", guests, { unnest: "guests", fields: { guest: { type: "json", from: "@" } } }, true],
    ["the array in a remainder", guests, { fields: rest }, true],
    ["the remainder of the same elements", guests, { unnest: "guests", fields: rest }, true],
  ])("%s", (_, a, b, shows) => expect(codes({ tables: { a, b } })).toEqual(shows ? ["unhashed-copy"] : []));

  test("a finding names the tables, and stands once for a column or a sink that all have", () => {
    const messages = (spec: object) => findings(spec).diagnostics.map(({ message }) => message);
    expect(messages({ tables: { a: users, b: { fields: rest } } })).toEqual([
      'the remainder "b.rest" holds in the clear what "a.email" hashes',
    ]);
    const sinks = [{ type: "duckdb", database: "a.duckdb" }, RAW];
    expect(messages({ fields: { to: clear({ from: "email" }) }, tables: { a: users, b: {} }, sinks })).toEqual([
      'the column "to" holds in the clear what "a.email" hashes',
      'the raw sink "stdout" writes in the clear what "a.email" hashes',
    ]);
  });

  test("against an earlier spec, a new table or a remainder must not show what was hashed", () => {
    const tables = { a: users, b: { fields: { email: "string" } } };
    expect(codes({ tables }, { tables: { a: users } })).toContain("hash-removed");
    expect(codes({ tables }, { tables })).toEqual(["unhashed-copy"]);
    expect(codes({ tables, allow_breaking: { "b.email": "public" } }, users)).not.toContain("hash-removed");
    expect(codes({ fields: rest }, { fields: { ...rest, email: hashed({ output: false }) } })).toEqual([
      "hash-removed",
    ]);
  });
});
