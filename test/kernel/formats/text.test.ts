import { describe, expect, test } from "vitest";
import { convert, reading } from "../../support/converter.ts";

describe("regex", () => {
  test("groups become fields, and one that took no part is null", () => {
    const spec = reading(
      { format: "regex", pattern: String.raw`^(?<b>(\w)+) \[(?<a>[^\]]*)\](?: (?<n>\d+))?` },
      { a: "string", b: "string", n: "integer" },
    );
    const { rows, rejects } = convert(spec, 'x [猫 "y"] 7\r\n\nxy [x]\n???\n');
    expect(rows).toEqual([
      { a: '猫 "y"', b: "x", n: 7 },
      { a: "x", b: "xy", n: null },
    ]);
    expect(rejects).toMatchObject([{ line: 4, reason: "the line does not match the pattern" }]);
  });

  test("`multiline_start` joins lines", () => {
    const spec = reading(
      { format: "regex", pattern: String.raw`^(?<n>\d+) (?<m>.*)`, multiline_start: String.raw`^\d` },
      { n: "integer", m: "string" },
    );
    expect(convert(spec, "1 failed\n  at a\n\n  at b\n\n2 ok\n", { reads: [3] }).rows).toEqual([
      { n: 1, m: "failed\n  at a\n\n  at b" },
      { n: 2, m: "ok" },
    ]);
  });

  test("a pattern that backtracks without end rejects that line only", () => {
    const spec = reading({ format: "regex", pattern: "^(?<a>(a+)+)$" }, { a: "string" });
    const { rows, rejects } = convert(spec, `a\n${"a".repeat(60)}!\naa\n`);
    expect(rows).toEqual([{ a: "a" }, { a: "aa" }]);
    expect(rejects).toMatchObject([{ line: 2, reason: expect.stringContaining("backtracks") }]);
  });
});

test("text gives each line", () => {
  expect(convert(reading({ format: "text" }, { line: "string" }), ' a\t"b"\r\n\n-\n').rows).toEqual([
    { line: ' a\t"b"' },
    { line: "-" },
  ]);
});

test("LTSV", () => {
  const { rows, rejects } = convert(
    reading({ format: "ltsv" }, { t: "string", n: "integer" }),
    "t:10:00\tx:y\tn:5\nn:-\nplain\n",
  );
  expect(rows).toEqual([
    { t: "10:00", n: 5 },
    { t: null, n: null },
  ]);
  expect(rejects).toMatchObject([{ line: 3 }]);
});

describe("container", () => {
  const spec = reading({ format: "container" }, { time: "timestamp", stream: "string", log: "string" });
  const time = (second: number) => `2024-03-01T00:00:0${second}Z`;
  const pieces = [
    ["stdout", "long ", false],
    ["stderr", "between", true],
    ["stdout", "line", true],
    ["stdout", "", true],
  ] as const;

  test.each([
    ["CRI", pieces.map(([stream, log, ends], index) => `${time(index)} ${stream} ${ends ? "F" : "P"} ${log}`)],
    [
      "Docker",
      pieces.map(([stream, log, ends], index) =>
        JSON.stringify({ log: ends ? `${log}\n` : log, stream, time: time(index) }),
      ),
    ],
  ])("%s pieces are joined within their stream", (_, lines) => {
    expect(convert(spec, `${lines.join("\n")}\n`, { reads: [7] }).rows).toEqual([
      { time: time(0), stream: "stdout", log: "long line" },
      { time: time(1), stream: "stderr", log: "between" },
      { time: time(3), stream: "stdout", log: "" },
    ]);
  });
});

describe("parse", () => {
  test("a field is read again, by path and by flattened name", () => {
    const fields = { log: "string", log_level: "string", n: { type: "integer", from: "log.data[1]" } };
    const { rows, rejects } = convert(
      reading({ format: "container", parse: { log: "json" } }, fields),
      'T stdout F {"level":"warn","data":[1,2]}\nT stdout F oops\n',
    );
    expect(rows).toEqual([{ log: '{"level":"warn","data":[1,2]}', log_level: "warn", n: 2 }]);
    expect(rejects).toMatchObject([{ line: 2, raw: "T stdout F oops", column: "log" }]);
  });

  test("an access log inside JSON", () => {
    const log = 'h - - [10/Oct/2000:13:55:36 -0700] "GET /a HTTP/1.0" 200 1\n';
    const spec = reading({ parse: { log: "nginx" } }, { id: "integer", log_path: "string" });
    expect(convert(spec, `${JSON.stringify({ id: 1, log })}\n{"id":2}`).rows).toEqual([
      { id: 1, log_path: "/a" },
      { id: 2, log_path: null },
    ]);
  });
});

test.each([
  [{ format: "apache" }, "host", 'h - - [10/Oct/2000:13:55:36 -0700] "GET / HTTP/1.0" 200 1'],
  [{ format: "ltsv" }, "a", "a:1\tb:2"],
  [{ format: "regex", pattern: "^(?<a>\\d)" }, "a", "1"],
])("%j with lines that end in CR alone is rejected whole, and not read as one record", (source, column, line) => {
  const { rows, rejects } = convert(reading(source, { [column]: "string" }), `${line}\r${line}\r`);
  expect(rows).toEqual([]);
  expect(rejects).toMatchObject([{ raw: `${line}\r${line}`, reason: expect.stringContaining("carriage return") }]);
});

test.each([{ format: "text" }, { format: "regex", pattern: "(?<line>.*)" }])(
  "%j joins CRLF lines with LF",
  (source) => {
    const { rows } = convert(reading({ ...source, multiline_start: "^\\S" }, { line: "string" }), "a\r\n b\r\nc\r\n d");
    expect(rows).toEqual([{ line: "a\n b" }, { line: "c\n d" }]);
  },
);
