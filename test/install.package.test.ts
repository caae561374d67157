import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, expect, test } from "vitest";
import { jsonLines, workspace } from "./support/cli.ts";
import { typeErrors } from "./support/typecheck.ts";

const TIMEOUT_MS = 600_000;
const NPM_FLAGS = ["--no-audit", "--no-fund", "--prefer-offline"];

// The checkout's own tools must not be within the installed package's reach.
const PATH = process.env.PATH.split(":")
  .filter((folder) => !folder.includes("node_modules"))
  .join(":");
const run = (cwd: string, program: string, ...args: string[]) =>
  execFileSync(program, args, { cwd, env: { ...process.env, PATH }, encoding: "utf8", stdio: "pipe" });

/** A repository of the working tree, so that what is not committed yet is tested too, and nothing that is ignored. */
let repository: string;
beforeAll(() => {
  repository = mkdtempSync(join(tmpdir(), "rowcast-"));
  const files = run(".", "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0");
  for (const file of files.filter((file) => existsSync(file))) cpSync(file, join(repository, file));
  run(repository, "git", "init");
  run(repository, "git", "add", ".");
  run(repository, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "Snapshot");
});
afterAll(() => rmSync(repository, { recursive: true, force: true }));

const sources = {
  "npm pack's tarball"() {
    run(repository, "npm", "ci", "--ignore-scripts", ...NPM_FLAGS);
    return join(repository, run(repository, "npm", "pack", "--silent").trim().split("\n").at(-1));
  },
  "a git URL": () => `git+${pathToFileURL(repository)}`,
};

const PROGRAM = `
const job = loadJob("specs/tweets.yaml");
const { row } = job.convert('{"id": 9007199254740993, "text": "a"}');
job.run({ local: true, state: process.argv[2], workers: 2, log() {} }).then(async ({ kept }) => {
  console.log(row.id, kept, (await job.emit("typescript")).includes("id: bigint"));
});`;

const TYPED = `
import { compile, loadJob, type Diagnostic } from "rowcast";
const diagnostics: readonly Diagnostic[] = compile("").diagnostics;
const { row } = loadJob<{ id: bigint }>("job.yaml").convert("{}");
const id: bigint | undefined = row?.id;
loadJob("job.yaml").emit("pdf");`;

test.each(Object.entries(sources))(
  "installed from %s, the bin and the library work",
  { timeout: TIMEOUT_MS },
  (_, source) => {
    const cwd = workspace({
      "package.json": '{"private": true}',
      "main.mjs": `import { loadJob } from "rowcast";${PROGRAM}`,
      "main.cjs": `const { loadJob } = require("rowcast");${PROGRAM}`,
      "typed.mts": TYPED,
      "typed.cts": TYPED,
    });
    cpSync(join(repository, "specs"), join(cwd, "specs"), { recursive: true });
    run(cwd, "npm", "install", source(), ...NPM_FLAGS);
    const rowcast = (...args: string[]) => run(cwd, join(cwd, "node_modules/.bin/rowcast"), ...args);

    rowcast("run", "specs/access-log.yaml", "specs/tweets.yaml", "--local");
    const query = (spec: string, sql: string) => jsonLines(rowcast("query", `specs/${spec}.yaml`, sql));
    expect(query("access-log", "SELECT count(*) AS n FROM access_log_202506")).toEqual([{ n: 23 }]);
    expect(query("tweets", "SELECT min(id)::TEXT AS id FROM tweets")).toEqual([{ id: "1929000000000000001" }]);
    // The examples' tests need the Japanese dictionary, and generate needs the kernel's text.
    expect(rowcast("test", "specs")).toMatch(/post-nouns.* 0 failed/s);
    rowcast("generate", "specs");
    expect(JSON.parse(readFileSync(join(cwd, "node_modules/rowcast/dist/spec.schema.json"), "utf8")).title).toBe(
      "Spec",
    );

    for (const main of ["main.mjs", "main.cjs"]) {
      expect(run(cwd, process.execPath, main, `state-${main}`)).toBe("9007199254740993n 8 true\n");
    }
    const wrongFormat = expect.stringMatching(/^Argument of type '"pdf"' is not assignable/);
    expect(typeErrors(join(cwd, "typed.mts"), join(cwd, "typed.cts"))).toEqual([wrongFormat, wrongFormat]);
  },
);
