import { spawnSync } from "node:child_process";
import { chmodSync, cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { jsonLines, rowcast, workspace, writeFiles } from "../../support/cli.ts";
import { NOUNS_JOB, PEPPER, POSTS, rankingJob, SEARCHES } from "./jobs.ts";

const fake = fileURLToPath(new URL("../../support/fakes/hadoop.mjs", import.meta.url));

function cluster(files) {
  const script = `#!/bin/sh\nexec node "$FAKE" "$@"\n`;
  const cwd = workspace({ "bin/hadoop": script, "bin/mapred": script, "root/commands": "", "tmp/.keep": "", ...files });
  for (const name of ["hadoop", "mapred"]) chmodSync(join(cwd, "bin", name), 0o755);
  const PATH = [join(cwd, "bin"), dirname(process.execPath), "/usr/bin", "/bin"].join(delimiter);
  const env = { PATH, FAKE: fake, HADOOP_ROOT: join(cwd, "root"), TMPDIR: join(cwd, "tmp"), PEPPER };
  return {
    cwd,
    env,
    run: (...args: string[]) => rowcast(args, { cwd, env }),
    submit: (...args: string[]) => rowcast(["submit", "job.yaml", "--engine", "hadoop", ...args], { cwd, env }),
    read: (name: string) => readFileSync(join(cwd, name), "utf8"),
  };
}

test("ships the dictionary and the secret, publishes the result, keeps the rejects and cleans up", async () => {
  const { cwd, run, submit, read } = cluster({ "job.yaml": NOUNS_JOB, "data/_posts, 1.txt": POSTS });
  const { status, stderr } = await submit("--reducers", "2");
  expect(status, stderr).toBe(0);
  expect(read("out.ndjson")).toBe((await run("convert", "job.yaml", "data/_posts, 1.txt")).stdout);
  expect(jsonLines((await run("rejects", "job.yaml")).stdout)).toMatchObject([{ raw_base64: "/w==" }]);
  expect(read("root/commands") + stderr).not.toContain(PEPPER);
  expect([readdirSync(join(cwd, "root/hdfs/user")), readdirSync(join(cwd, "tmp"))]).toEqual([[], [".keep"]]);
});

test("files with headers go whole, and a doubtful result leaves the old one", async () => {
  const spec = rankingJob({ source: { path: ["data/*", "hdfs:///logs"] } });
  const { cwd, run, submit, read } = cluster({
    "job.yaml": spec,
    "data/a.csv": SEARCHES,
    "root/hdfs/logs/day/a.csv": SEARCHES,
  });
  expect(await submit()).toMatchObject({ status: 0, stderr: expect.stringContaining("would lose its header") });
  const result = read("out.ndjson");
  expect(result).toBe((await run("convert", "job.yaml", "data/a.csv", "root/hdfs/logs/day/a.csv")).stdout);

  expect((await submit("--input", "data/a.csv")).stderr).toContain("--replace was not given");
  writeFiles(cwd, { "data/b.csv": "query,user\n猫,x\n" });
  expect((await submit()).status).toBe(3);
  expect(await submit("--node", "false")).toMatchObject({
    status: 4,
    stderr: expect.stringContaining("mapred failed"),
  });
  expect(read("out.ndjson")).toBe(result);
  expect(readdirSync(join(cwd, "root/hdfs/user"))).toEqual([]);
});

test("a variable in the job's own options reaches every step", async () => {
  const spec = JSON.parse(rankingJob());
  spec.aggregate.total = "$<env.LABEL>";
  const { cwd, env, read } = cluster({ "job.yaml": JSON.stringify(spec), "data/a.csv": SEARCHES });
  const submit = (more) => rowcast(["submit", "job.yaml", "--engine", "hadoop"], { cwd, env: { ...env, ...more } });
  expect(await submit({})).toMatchObject({ status: 1, stderr: expect.stringContaining("LABEL is not set") });
  expect(read("root/commands")).toBe("");
  expect((await submit({ LABEL: "sum" })).status).toBe(0);
  expect(jsonLines(read("out.ndjson"))[0].keyword).toBe("sum");
});

test("a dry run prints the commands, and does nothing", async () => {
  const { cwd, submit, read } = cluster({ "job.yaml": NOUNS_JOB, "data/a": POSTS });
  const { stdout } = await submit("--dry-run", "--", "-D", "mapreduce.job.queuename=it's");
  expect(stdout).toContain(String.raw`-D 'mapreduce.job.queuename=it'\''s' -input `);
  expect(stdout).toContain(String.raw`delimiter='$'\n''' `);
  expect(stdout).toContain("-mapper 'node job.mjs map --variables variables.json' -reducer 'node job.mjs reduce'\n");
  expect([read("root/commands"), readdirSync(join(cwd, "tmp")), existsSync(join(cwd, ".rowcast"))]).toEqual([
    "",
    [".keep"],
    false,
  ]);
});

test.each([
  [{ "job.yaml": NOUNS_JOB }, { PEPPER }, "no file matches data/*"],
  [{ "job.yaml": NOUNS_JOB, "data/a": POSTS }, {}, "PEPPER is not set"],
  [{ "job.yaml": NOUNS_JOB, "data/a": POSTS }, { PEPPER }, "hadoop is not on the PATH"],
])("says what is missing: %#", async (files, env, message) => {
  const cwd = workspace(files);
  const { stderr } = await rowcast(["submit", "job.yaml", "--engine", "hadoop"], { cwd, env: { ...env, PATH: cwd } });
  expect(stderr).toContain(message);
});

test("the EMR steps leave one ranked result on S3", async () => {
  const home = "root/s3/bucket/it's a job";
  const { cwd, env, run, read } = cluster({
    "job.yaml": NOUNS_JOB,
    "root/s3/logs/a": POSTS,
    [`${home}/variables.json`]: JSON.stringify({ PEPPER }),
  });
  await run(
    "bundle",
    "job.yaml",
    "--out",
    "out",
    "--emr-folder",
    "s3://bucket/it's a job/",
    "--emr-input",
    "s3://logs",
  );
  cpSync(join(cwd, "out"), join(cwd, home), { recursive: true });
  for (const { Type, Args } of JSON.parse(read("out/emr-steps.json"))) {
    const [program, ...args] = Type === "STREAMING" ? ["mapred", "streaming", ...Args] : Args;
    const { status, stderr } = spawnSync(program, args, { env: { ...env, PEPPER: undefined }, encoding: "utf8" });
    expect(status, stderr).toBe(0);
  }
  expect(read(`${home}/result.ndjson`)).toBe((await run("convert", "job.yaml", "root/s3/logs/a")).stdout);
  expect(jsonLines(read(`${home}/rejects.ndjson`))).toHaveLength(1);
});
