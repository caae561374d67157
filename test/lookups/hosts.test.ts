import { spawnSync } from "node:child_process";
import { appendFileSync, existsSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { bindPlan } from "../../src/compiler/bind-plan.ts";
import { compile } from "../../src/compiler/compile.ts";
import { createConverter } from "../../src/compiler/converter/index.ts";
import { ALL_ROWS } from "../../src/plan/records.ts";
import { Lookups } from "../../src/runtime/pipeline/lookups.ts";
import { jsonLines, rowcast, start, until, workspace, writeFiles } from "../support/cli.ts";
import { GEO, GEO_LOOKUP, jobWith } from "./support.ts";

const TEAMS = { file: "data/teams.csv", key: "prefix", match: "prefix", fields: { team: "string" } };
const JOB = {
  lookups: { teams: TEAMS, geo: GEO_LOOKUP },
  fields: {
    ...Object.fromEntries(["url", "ip", "agent"].map((name) => [name, { type: "string", output: false }])),
    team: { expr: "teams(url_path(url)).team" },
    country: { expr: "geo(ip).country" },
    site: { expr: "NET.REG_DOMAIN(url)" },
    os: { expr: "user_agent(agent).os" },
    bot: { expr: "is_bot(agent)" },
  },
};
const AGENT = "Mozilla/5.0 (Android 14; Mobile; rv:128.0) Gecko/128.0 Firefox/128.0";
const RECORD = JSON.stringify({ url: "https://www.example.co.uk/shop/1?a", ip: "81.2.69.1", agent: AGENT });
const ROW = { team: "shop", country: "GB", site: "example.co.uk", os: "Android", bot: false };

const project = (more: object = {}) =>
  workspace({
    "specs/job.yaml": JSON.stringify({ ...JOB, ...more }),
    "specs/data/teams.csv": "prefix,team\n/shop/,shop\n",
    "specs/geo.mmdb": GEO,
  });

test("convert, on several threads, and test find the files from the spec's folder", async () => {
  const cwd = project({ tests: [{ name: "one", input: RECORD, expect: { rows: [ROW] } }] });
  const input = `${RECORD}\n`.repeat(20_000);
  const { stdout } = await rowcast(["convert", "specs/job.yaml", "--workers", "2"], { cwd, input });
  expect(stdout === `${JSON.stringify(ROW)}\n`.repeat(20_000)).toBe(true);
  expect(await rowcast(["test", "specs"], { cwd })).toMatchObject({ status: 0 });
});

test("check needs no file, and run reads no record without one", async () => {
  const cwd = project({ source: { type: "file", path: "in.jsonl" }, sinks: [{ type: "file", path: "out.jsonl" }] });
  writeFiles(cwd, { "specs/in.jsonl": `${RECORD}\n` });
  rmSync(join(cwd, "specs/geo.mmdb"));
  expect(await rowcast(["check", "specs"], { cwd })).toMatchObject({ status: 0 });
  const { status, stderr } = await rowcast(["run", "specs"], { cwd });
  expect([status, existsSync(join(cwd, "specs/out.jsonl"))]).toEqual([4, false]);
  expect(stderr).toMatch(/the lookup geo: .*geo\.mmdb does not exist/);
});

test("a standalone converter brings its libraries, and finds its files after a move", async () => {
  const cwd = project();
  await rowcast(["generate"], { cwd });
  const moved = workspace();
  for (const folder of ["generated", "specs"]) renameSync(join(cwd, folder), join(moved, folder));
  const script = `import { convert } from "./generated/job/convert.mjs"; console.log(JSON.stringify(convert(process.argv[2])))`;
  writeFiles(moved, { "use.mjs": script });
  const { stdout, stderr } = spawnSync(process.execPath, [join(moved, "use.mjs"), RECORD], { cwd, encoding: "utf8" });
  expect([stderr, jsonLines(stdout)]).toEqual(["", [{ row: ROW }]]);
  expect(readFileSync(join(moved, "generated/tldts.cjs"), "utf8")).toContain("Permission is hereby granted");
  expect(await rowcast(["generate", "--check"], { cwd: moved })).toMatchObject({ status: 0 });

  writeFiles(moved, { "specs/other.yaml": "fields: {bot: {expr: \"is_bot('curl/8')\"}}" });
  await rowcast(["generate"], { cwd: moved });
  writeFiles(moved, { "specs/job.yaml": "field_string: url" });
  await rowcast(["generate", "specs/job.yaml"], { cwd: moved });
  expect(readdirSync(join(moved, "generated")).sort()).toEqual(["isbot.cjs", "job", "kernel.mjs", "other"]);
});

test("a bundle ships its libraries and its files", async () => {
  const cwd = project({ aggregate: { group_by: Object.keys(ROW), measures: { visits: "count" } } });
  expect(await rowcast(["bundle", "specs/job.yaml", "--out", "out"], { cwd })).toMatchObject({ status: 0 });
  rmSync(join(cwd, "specs"), { recursive: true });
  const step = (verb: string, input: string) =>
    spawnSync(process.execPath, ["out/job.mjs", verb], { cwd, input, encoding: "utf8" }).stdout;
  expect(jsonLines(step("finish", step("map", `${RECORD}\n${RECORD}\n`)))).toEqual([{ ...ROW, visits: 2 }]);
  expect(readFileSync(join(cwd, "out/emr-steps.json"), "utf8")).toMatch(/teams\.lookup,.*geo\.lookup/);
});

test("a job that follows takes up a changed file on every thread, and outlives a broken one", async () => {
  const cwd = project({ source: { type: "file", path: "in.jsonl", follow: true }, sinks: [{ type: "stdout" }] });
  writeFiles(cwd, { "specs/in.jsonl": "" });
  const { output } = start(["run", "specs", "--workers", "2"], { cwd });
  async function teamsOf(count: number) {
    output.stdout = "";
    appendFileSync(join(cwd, "specs/in.jsonl"), `${RECORD}\n`.repeat(count));
    await until(() => output.stdout.split("\n").length > count);
    return [...new Set(jsonLines(output.stdout).map(({ team }) => team))].join();
  }
  expect(await teamsOf(1)).toBe("shop");
  writeFiles(cwd, { "specs/data/teams.csv": "prefix,team\n/,web\n" });
  await until(async () => (await teamsOf(1)) === "web");
  writeFiles(cwd, { "specs/data/teams.csv": "prefix,team\n/,one\n/,two\n" });
  await until(() => /teams\.csv:3: .* goes on with what it read before/.test(output.stderr));
  expect(await teamsOf(30_000)).toBe("web");
});

test("a file that breaks off in a line is not taken up until it is whole", async () => {
  const cwd = workspace({ "job.yaml": jobWith(TEAMS), "data/teams.csv": "prefix,team\n/,old\n" });
  const plan = bindPlan(compile([join(cwd, "job.yaml")], (file) => readFileSync(file, "utf8")).plans[0], {});
  const lookups = new Lookups(plan, {}, expect.unreachable);
  onTestFinished(() => lookups.close());
  const converter = createConverter(plan, [ALL_ROWS], {});
  const taken: string[] = [];
  const take = () => taken.push(String(converter.convert({ bytes: Buffer.from('{"key": "/"}'), context: {} }).bytes));
  lookups.watch(take, { pollMs: 1, quietMs: 0, cutMs: Infinity });
  writeFiles(cwd, { "data/teams.csv": "prefix,team\n/,ne" });
  await sleep(30);
  appendFileSync(join(cwd, "data/teams.csv"), "w\n");
  await until(() => taken.length > 0);
  expect(taken).toEqual(['{"found":{"team":"new"}}\n']);
});
