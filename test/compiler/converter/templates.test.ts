import { resolve } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { compileText } from "../../../src/compiler/compile.ts";
import { convert } from "../../support/converter.ts";
import { seededRuns } from "../../support/seeds.ts";

const ENV = { PLACE: "$<word>'`" };
const specOf = (path: string, timezone = "UTC") => ({
  name: "job",
  timezone,
  fields: { id: "integer", word: "string", at: "timestamp" },
  sinks: [{ type: "file", format: "ndjson", path }],
});

/** What may stand between `$<` and `>`, and what it gives for a row at some local time. */
const PLACEHOLDERS = {
  id: ({ id }) => id,
  " word ": ({ word }) => word,
  "at.strftime": (_row, local) => local.slice(0, 10).replaceAll("-", ""),
  "at.strftime('%Y-%m>}')": (_row, local) => `${local.slice(0, 7)}>}`,
  'at.strftime("%H")': (_row, local) => local.slice(11, 13),
  "at.strftime('%d %H:%M')": (_row, local) => local.slice(8, 16),
  "job.name": () => "job",
  "env.PLACE": () => ENV.PLACE,
};
const parts = fc.oneof(
  fc
    .tuple(fc.constantFrom(...Object.keys(PLACEHOLDERS)), fc.constantFrom("<>", "{}"))
    .map(([body, [open, close]]) => ({ written: `$${open}${body}${close}`, give: PLACEHOLDERS[body] })),
  fc
    .constantFrom("a", "/b", ".c", "$", "<", ">", "{", "}", "'", '"', "`", "%Y", "猫")
    .map((text) => ({ written: text === "$" ? "$$" : text, give: () => text })),
);
// Near the changes of the clocks in the zones below, so that rows share days and hours.
const times = fc
  .tuple(
    fc.constantFrom("2024-11-03T06:00Z", "2024-04-06T15:00Z", "2023-12-31T18:15Z"),
    fc.integer({ min: -9e3, max: 9e3 }),
  )
  .map(([time, seconds]) => new Date(Date.parse(time) + seconds * 1000));
const words = fc.string({ unit: fc.constantFrom(..."ab1./\\\n\0 $猫"), maxLength: 3 });
const rows = fc.array(fc.record({ id: fc.integer({ min: -11, max: 11 }), word: fc.option(words), at: times }));
const zones = fc.constantFrom("UTC", "America/New_York", "Australia/Lord_Howe", "Asia/Kathmandu");

test("each row goes where its own values say, and never out of the folder", () => {
  const property = fc.property(fc.array(parts, { maxLength: 6 }), zones, rows, (template, timeZone, all) => {
    const clock = new Intl.DateTimeFormat("sv-SE", { timeZone, dateStyle: "short", timeStyle: "medium" });
    const path = `out/${template.map(({ written }) => written).join("")}`.replace(/\/$/, "/rows");
    const usesWord = template.some(({ give }) => give === PLACEHOLDERS[" word "]);
    const wanted = {};
    for (const row of all) {
      if (usesWord && (!row.word || /[/\\\n\0]|^\.+$/.test(row.word))) continue;
      const name = template.map(({ give }) => give(row, clock.format(row.at))).join("") || "rows";
      const line = `${JSON.stringify(row).replace(".000Z", "Z")}\n`;
      wanted[`out/${name}`] = (wanted[`out/${name}`] ?? "") + line;
    }
    const input = all.map((row) => `${JSON.stringify(row)}\n`).join("");
    const [routed] = convert(specOf(path, timeZone), input, { env: ENV }).sinks;
    expect(routed).toEqual(wanted);
    for (const name of Object.keys(routed)) expect(resolve("/", name)).toMatch(/^\/out\//);
  });
  fc.assert(property, seededRuns(100));
});

test("any text is a template that routes or rejects each row, or else an error with its place", () => {
  const pieces = [
    "$<",
    "${",
    ">",
    "}",
    "$",
    "id",
    "at",
    "word",
    ".strftime",
    "(",
    ")",
    "'",
    '"',
    "%",
    "%Y",
    "%-",
    "%3N",
  ];
  const whole = [
    "$<at.strftime('",
    "')>",
    "$<id>",
    "env.PLACE",
    "source.path",
    "$<__proto__>",
    "/",
    "..",
    " ",
    "\n",
    "猫",
  ];
  const property = fc.property(fc.string({ unit: fc.constantFrom(...pieces, ...whole) }), (path) => {
    const { plans, diagnostics } = compileText(JSON.stringify(specOf(path)));
    if (plans.length === 0)
      return void expect(diagnostics).toContainEqual(expect.objectContaining({ severity: "error", line: 1 }));
    const { sinks, rejects } = convert(specOf(path), '{"id":1,"word":"w","at":"2024-03-01"}\n', { env: ENV });
    expect(Object.keys(sinks[0]).length + rejects.length).toBe(1);
    expect(Object.keys(sinks[0]).join()).not.toMatch(/undefined|NaN|\[object/);
  });
  fc.assert(property, seededRuns(300));
});
