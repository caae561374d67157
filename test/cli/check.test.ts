import { readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { looksLikeSpec } from "../../src/compiler/looks-like-spec.ts";
import { rowcast, workspace } from "../support/cli.ts";

const good = "field_string: path\n";
const bad = {
  "my specs/a,b.yaml": "field_integer: status\nwhere: {stauts: 500}\nsinks: [{type: file, path: '%Y.csv'}]\n",
};
const check = (files, ...args) => rowcast(["check", ...args], { cwd: workspace(files) });

test("passes without secrets, data or a network, and writes nothing", async () => {
  const cwd = workspace({
    "job.yaml": `source: {type: sql, url: $<env.URL>, table: t}\n${good}sinks: [{type: bigquery, project: $<env.P>, dataset: d, table: t}]`,
  });
  expect(await rowcast(["check"], { cwd })).toMatchObject({ status: 0, stdout: "", stderr: "1 job passed.\n" });
  expect(readdirSync(cwd)).toEqual(["job.yaml"]);
});

test("shows mistakes on stderr, and exits 1", async () => {
  const { status, stdout, stderr } = await check(bad);
  expect({ status, stdout }).toEqual({ status: 1, stdout: "" });
  expect(stderr).toMatch(/^my specs\/a,b.yaml:2:9: error\[unknown-column\][^]*\n1 error, 1 warning.\n$/);
});

test("gives JSON", async () => {
  const { status, stdout } = await check(bad, "--format", "json");
  expect(status).toBe(1);
  expect(JSON.parse(stdout)[0]).toEqual({
    code: "unknown-column",
    severity: "error",
    file: "my specs/a,b.yaml",
    line: 2,
    column: 9,
    message: expect.stringContaining("stauts"),
    help: 'did you mean "status"?',
  });
  expect(await check({ "a.yaml": good }, "--format", "json")).toMatchObject({ status: 0, stdout: "[]\n" });
});

test("gives GitHub annotations, one line each", async () => {
  const lines = (await check(bad, "--format", "github")).stdout.trimEnd().split("\n");
  expect(lines).toEqual([
    expect.stringMatching(
      /^::error file=my specs\/a%2Cb.yaml,line=2,col=9,endColumn=15,title=unknown-column::.*%0Adid you mean/,
    ),
    expect.stringMatching(/^::warning file=.*::the "%25" in/),
  ]);
});

test("gives SARIF that is valid by its schema", async () => {
  const schema = createRequire(import.meta.url)("@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json");
  // The schema names draft 4, but uses nothing that later drafts read differently except `id`.
  const { $schema: _draft, id: _id, ...rules } = schema;
  const isValid = new Ajv({ strict: false, validateFormats: false, unicodeRegExp: false }).compile(rules);
  const log = JSON.parse((await check(bad, "--format", "sarif")).stdout);
  expect(isValid(log), JSON.stringify(isValid.errors)).toBe(true);
  expect(log.runs[0].results[0]).toMatchObject({
    ruleId: "unknown-column",
    locations: [{ physicalLocation: { artifactLocation: { uri: "my%20specs/a%2Cb.yaml" }, region: { startLine: 2 } } }],
  });
  log.runs[0].results[0].level = "fatal";
  expect(isValid(log)).toBe(false);
});

test("a folder walk leaves out fragments and hidden folders, and names the YAML that it passes over", async () => {
  const { status, stderr } = await check({
    "specs/deep/a.yml": "extends: ../_base.yaml\n",
    "specs/_base.yaml": good,
    "specs/two.yaml": `name: b\n${good}---\nname: c\n${good}`,
    ".github/workflows/ci.yml": "fields: 1",
    "node_modules/x/spec.yaml": "fields: 1",
    "docker-compose.yml": "version: '3'\nservices: {db: {image: postgres}}\n",
  });
  expect({ status, stderr }).toEqual({
    status: 0,
    stderr: "Passed over, as not specs: docker-compose.yml\n3 jobs passed.\n",
  });
});

test("takes files and globs, each job once, and checks whatever file is named", async () => {
  const files = { "a/x.yaml": good, "b/y.yaml": good, "other.yml": "services: {}\n" };
  expect((await check(files, "a/x.yaml", "*/*.yaml")).stderr).toBe("2 jobs passed.\n");
  expect((await check(files, "other.yml")).stderr).toContain('unknown key "services"');
});

test.each([
  [["nowhere"], 2, "no such file"],
  [["*.yml"], 2, "no YAML file matches"],
  [["_base.yaml"], 1, "fragment"],
  [["empty.yaml"], 1, "the spec is empty"],
  [["sjis.yaml"], 1, "not UTF-8"],
  [["--format", "xml"], 2, "xml"],
])("check %j says what is wrong", async (args, status, message) => {
  const files = {
    "_base.yaml": good,
    "empty.yaml": "# to do\n",
    "sjis.yaml": Buffer.from("description: \x94\x4c", "latin1"),
  };
  expect(await check(files, ...args)).toMatchObject({ status, stderr: expect.stringContaining(message) });
});

test("a command that takes one job asks which, if there are several", async () => {
  const cwd = workspace({ "jobs.yaml": `name: web\n${good}---\nname: api\nfield_integer: id\n` });
  expect(await rowcast(["schema", "jobs.yaml"], { cwd })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("web, api"),
  });
  expect(JSON.parse((await rowcast(["schema", "jobs.yaml", "--job", "api"], { cwd })).stdout)[0].name).toBe("id");
});

test.each([
  "feilds:\n  a: string",
  "filed_string: a\nsomething: else",
  "field_int: a",
  "columns:\n  a: string",
  "sorce:\n  path: a.log\n  type: file\nunheard_of: 1",
  "sink:\n  # the first\n  - type: stdout\nunheard_of: 1",
  "extend: _base.yaml",
  "name: only a name",
  "  fields:\n    a: string",
  '{"fields": {"a": "string"}}',
  "fields: [unclosed\nx: 1",
])("%j may be a spec", (text) => expect(looksLikeSpec(text)).toBe(true));

test.each([
  "apiVersion: v1\nkind: Pod\nmetadata:\n  name: x",
  "version: 2\nsources:\n  - name: shop",
  "sources:\n  in:\n    type: stdin\nsinks:\n  out:\n    type: console",
  "package:\n  name: x\nsource:\n  url: x.tgz",
  "name: CI\non: push\njobs: {}",
  "extends: default\nrules: {}",
  "- hosts: all",
  "# note: nothing here yet",
])("%j is plainly no spec", (text) => expect(looksLikeSpec(text)).toBe(false));
