import { appendFileSync, cpSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { meaningOf, schemaId, versioned } from "../../../src/runtime/state/fingerprints.ts";
import { State } from "../../../src/runtime/state/store.ts";
import { aggregateState, FIRST_TABLE, identities, schemas, targets } from "../../../src/runtime/state/tables.ts";
import { jsonLines, rowcast, workspace } from "../../support/cli.ts";
import { tableOf } from "../../support/plan.ts";

/** Two jobs that use every test, transform and placeholder, with what the release stored for them. */
function releasedProject() {
  const folder = workspace();
  const path = (name: string) => join(folder, name);
  cpSync(new URL("./fixtures/format-1", import.meta.url), folder, { recursive: true });
  cpSync(path("jobs"), path(".rowcast/jobs"), { recursive: true });
  const command = (args: string[], env = {}) => rowcast(args, { cwd: folder, env: { WORD: "w", KEY: "k", ...env } });
  return {
    path,
    command,
    run: (job: string, env = {}) => command(["run", `${job}.yaml`, "--once"], env),
    state: (job: string) => State.read(path(`.rowcast/jobs/${job}`)),
    edit: (file: string, from: string, to: string) =>
      writeFileSync(path(file), readFileSync(path(file), "utf8").replace(from, to)),
    add: (t: string, id: number) =>
      appendFileSync(path("in.jsonl"), `${JSON.stringify({ t, id, word: "a", tags: ["x", "y"] })}\n`),
  };
}

const refusal = (words: string) => ({ status: 1, stderr: expect.stringContaining(words) });

describe("state in format 1", () => {
  test("goes on with its open windows, and then holds only fingerprints of them", async () => {
    const { run, add, path, state } = releasedProject();
    add("2024-01-01T00:00:03Z", 3);
    expect(await run("windows")).toMatchObject({ status: 0 });
    expect(JSON.stringify(aggregateState(FIRST_TABLE).in(state("windows")).get("windows"))).not.toContain("kind");
    add("2024-01-02T00:00:00Z", 4);
    await run("windows");
    expect(jsonLines(readFileSync(path("windows.jsonl"), "utf8"))).toMatchObject([
      { n: 6, some: 10, kinds: 3, median: 2 },
    ]);
  });

  test.each([
    ["base.yaml", "ne: 50", "ne: 51", "where"],
    ["base.yaml", "(?i)", "", "where"],
    ["windows.yaml", "upper, ", "", "explode"],
    ["windows.yaml", "gt: 1", "gte: 1", "measures"],
  ])("refuses open windows an edit of %s from %j", async (file, from, to, option) => {
    const { run, edit } = releasedProject();
    edit(file, from, to);
    expect(await run("windows")).toMatchObject(refusal(`\`${option}\` of windows has changed`));
  });

  test("refuses open windows another key", async () => {
    expect(await releasedProject().run("windows", { KEY: "other" })).toMatchObject(refusal("`KEY` of windows"));
  });

  test("refuses a renamed job", async () => {
    const { run, path } = releasedProject();
    renameSync(path("windows.yaml"), path("renamed.yaml"));
    expect(await run("renamed")).toMatchObject(refusal("the job windows has already sent rows"));
  });

  test("keeps its targets and their backlog, under new fingerprints", async () => {
    const { run, command, state } = releasedProject();
    expect(await run("rows")).toMatchObject({
      status: 0,
      stderr: expect.stringContaining("sink duckdb: 2 rows delivered"),
    });
    const stored = [...targets.in(state("rows"))].map(([id, { fingerprint, kind }]) => [id, fingerprint, kind]);
    const current = expect.stringMatching(/^2:/);
    expect(stored).toEqual(["1", "2"].map((id) => [id, current, current]));
    expect(identities.in(state("rows")).get("job").reads).toEqual(current);
    expect(JSON.parse((await command(["status", "rows.yaml", "--format", "json"])).stdout)).toMatchObject({
      sinks: [{ delivered: 2 }, { delivered: 2 }],
    });
  });

  test("keeps the ids of its schemas", () => {
    const { state } = releasedProject();
    for (const [id, fields] of [...schemas.in(state("rows")), ...schemas.in(state("windows"))]) {
      expect(schemaId(fields.map((field) => ({ mode: field.mode, ...field })))).toBe(id);
    }
    expect.assertions(2);
  });

  test("offers a backlog to a sink of the same kind in another place", async () => {
    const { run, edit, command } = releasedProject();
    edit("rows.yaml", "db/rows", "moved");
    expect(await run("rows")).toMatchObject(refusal("rowcast resolve --resend"));
    await command(["resolve", "rows.yaml", "--resend"]);
    expect(await run("rows")).toMatchObject({
      status: 0,
      stderr: expect.stringContaining("sink duckdb: 2 rows delivered"),
    });
  });
});

describe("a fingerprint", () => {
  const of = (where: string) => versioned(meaningOf(tableOf(`fields: {a: integer, b: string}\nwhere: ${where}`).where));

  test("stays what users' state holds", () => {
    expect(of("{a: {gte: 1, in: [2, 3]}, not: {any: [{b: {matches: x}}, {b: y$<env.B>}]}}")).toBe("2:85e6b264407614b3");
  });

  test("is the same however a condition is nested and ordered, and only then", () => {
    const plain = of("{a: {gt: 1, lt: 5}, b: x}");
    expect(of("{all: [{b: x}, {a: {lt: 5}}], a: {gt: 1}}")).toBe(plain);
    expect(of("{any: [{b: x}, {a: {lt: 5}}], a: {gt: 1}}")).not.toBe(plain);
  });
});
