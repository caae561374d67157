import { execFileSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { rowcast, workspace, writeFiles } from "../support/cli.ts";

const git = (cwd, ...args) =>
  execFileSync("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...args], {
    cwd,
    env: { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" },
    stdio: "pipe",
  });

function commit(cwd) {
  git(cwd, "add", "-A");
  git(cwd, "commit", "--allow-empty", "-m", "Change the specs");
}

/** A repository whose `main` has the files `before`, and whose working tree has `after`. Null deletes a file. */
function repository(before, after = {}) {
  const cwd = workspace(before);
  git(cwd, "init", "-b", "main");
  commit(cwd);
  for (const [name, text] of Object.entries(after)) {
    if (text === null) rmSync(join(cwd, name));
    else writeFiles(cwd, { [name]: text });
  }
  return cwd;
}

async function outcome(cwd, ...paths) {
  const { status, stdout } = await rowcast(["check", ...paths, "--against", "main", "--format", "json"], { cwd });
  return [status, ...JSON.parse(stdout).map(({ code }) => code)];
}

const spec = (fields, sink = "table: hits", rest = "") =>
  `fields: {time: timestamp, ${fields}}\nsinks: [{type: bigquery, dataset: logs, ${sink}}]\n${rest}`;
const base = spec("size: integer");

test.each([
  ["a changed type", spec("size: string"), [1, "type-changed"]],
  ["a new required column", spec("size: integer, id: {type: string, required: true}"), [1, "required-column-added"]],
  ["a tightened mode", spec("size: {type: integer, required: true}"), [1, "mode-changed"]],
  ["a removed column", spec(""), [1, "column-removed"]],
  ["a renamed column", spec("bytes: integer"), [1, "column-removed"]],
  ["other partitioning", spec("size: integer", "table: hits, partition: {field: time}"), [1, "partition-changed"]],
  ["another zone", `${base}timezone: Asia/Tokyo`, [0, "timezone-changed"]],
  ["a new `where`", `${base}where: {size: 1}`, [0, "where-changed"]],
  ["a sink's new `where`", spec("size: integer", "table: hits, where: {size: 1}"), [0, "where-changed"]],
  ["another job name", `${base}name: web`, [0, "job-renamed"]],
  ["a changed type in a new table", spec("size: string", "table: hits_$<time.strftime>"), [0, "destination-changed"]],
  [
    "a changed type in what may be the same table",
    spec("size: string", "table: hits, project: $<env.P>"),
    [1, "type-changed", "destination-changed"],
  ],
])("%s", async (_, after, expected) => {
  expect(await outcome(repository({ "job.yaml": base }, { "job.yaml": after }))).toEqual(expected);
});

test("another cursor is a warning, and the same `where` in another order is none", async () => {
  const job = (cursor, where) =>
    `source: {type: sql, url: "postgres://db/shop", table: t, cursor: ${cursor}}\n${base}where: {${where}}`;
  const before = job("id", "size: [1, 2], time: {is_null: false}");
  const after = job("time", "time: {is_null: false}, size: [2, 1]");
  expect(await outcome(repository({ "job.yaml": before }, { "job.yaml": after }))).toEqual([0, "cursor-changed"]);
});

test.each([
  ["table: t", "t: {}", [0]],
  ["cursor: id", "t: {cursor: at}", [0, "cursor-changed"]],
  ["cursor: id", "t: {source_table: u}", [0, "cursor-changed"]],
])("a table that was read by %s, and is now %s", async (source, after, expected) => {
  const job = (more, table) => `source: {type: sql, url: "postgres://db/shop", ${more}}\n${base}tables: {${table}}`;
  const files = [job(source, "t: {}"), job(source.replace("table: t", ""), after)].map((text) => ({
    "job.yaml": text,
  }));
  expect(await outcome(repository(files[0], files[1]))).toEqual(expected);
});

test("safe changes pass, with the DDL that they need", async () => {
  const cwd = repository(
    { "job.yaml": spec("id: {type: integer, required: true}, size: integer") },
    { "job.yaml": spec("size: integer, host: string, id: integer") },
  );
  expect(await rowcast(["check", "--against", "main"], { cwd })).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(
      /^--.*\nALTER TABLE .*hits` ADD COLUMN .*`host` STRING;\nALTER TABLE .*`id` DROP NOT NULL;\n$/,
    ),
  });
});

test("fragments and schema files are read as they were, from whichever folder", async () => {
  const files = (type) => ({
    "common/_base.yaml": `field_${type}: size\nschema_file: s.json`,
    "common/s.json": `[{"name": "id", "type": "${type}"}]`,
  });
  const cwd = repository({ ...files("integer"), "specs/job.yaml": "extends: ../common/_base.yaml" }, files("string"));
  expect(await outcome(join(cwd, "specs"))).toEqual([1, "type-changed", "type-changed"]);
});

test("a job is followed to another file, and a table to another job", async () => {
  const moved = repository({ "a.yaml": base }, { "a.yaml": null, "b.yaml": spec("size: string") });
  expect(await outcome(moved, "b.yaml")).toEqual([1, "job-renamed", "type-changed"]);
  const taken = repository({ "a.yaml": base }, { "b.yaml": spec("size: string") });
  expect(await outcome(taken, "b.yaml")).toEqual([1, "type-changed"]);
  expect(await outcome(taken)).toEqual([1, "type-changed", "schema-conflict"]);
});

test("new and deleted jobs pass", async () => {
  expect(await outcome(repository({ "a.yaml": base }, { "a.yaml": null, "b.yaml": "field_string: size" }))).toEqual([
    0,
  ]);
});

test("`allow_breaking` lets one change through, and not the next", async () => {
  const allowed = (type, reason) => ({
    "job.yaml": spec(`size: ${type}`, undefined, `allow_breaking: {size: ${reason}}`),
  });
  const cwd = repository({ "job.yaml": base }, allowed("numeric", "widened"));
  expect(await outcome(cwd)).toEqual([0, "break-allowed"]);
  commit(cwd);
  expect(await outcome(cwd)).toEqual([0]);
  writeFiles(cwd, allowed("string", "widened"));
  expect(await outcome(cwd)).toEqual([1, "type-changed"]);
});

test("a ref that a shallow clone lacks gets a command that fetches it", async () => {
  const origin = repository({ "job.yaml": base }, { "job.yaml": spec("size: string") });
  git(origin, "checkout", "-b", "feature");
  commit(origin);
  const cwd = workspace();
  git(cwd, "clone", "--depth=1", pathToFileURL(origin).href, ".");

  const missing = await rowcast(["check", "--against", "origin/main"], { cwd });
  expect(missing).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("shallow clone has no commit origin/main"),
  });
  git(cwd, .../`git (.*?)`/.exec(missing.stderr)[1].split(" "));
  expect((await rowcast(["check", "--against", "origin/main"], { cwd })).stderr).toContain("type-changed");
});

test("the pre-commit hook passes the first commit, and stops a break", async () => {
  const [{ entry, args }] = parse(readFileSync(".pre-commit-hooks.yaml", "utf8"));
  const command = [...entry.split("rowcast ")[1].split(" "), ...args];
  const cwd = workspace({ "job.yaml": base });
  git(cwd, "init");
  expect((await rowcast(command, { cwd })).status).toBe(0);
  commit(cwd);
  writeFiles(cwd, { "job.yaml": spec("") });
  expect((await rowcast(command, { cwd })).status).toBe(1);
});

test("outside a repository, it says so", async () => {
  const { status, stderr } = await rowcast(["check", "--against", "main"], { cwd: workspace({ "job.yaml": base }) });
  expect({ status, stderr }).toEqual({ status: 2, stderr: expect.stringContaining("needs a git repository") });
});
