import { appendFileSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { jsonLines, rowcast, workspace } from "../support/cli.ts";

const CONFIG = `
<source>
  @type tail
  path logs/app.log
  pos_file app.pos
  tag app
  <parse>
    @type regexp
    expression /^(?<n>\\d+)$/
    types n:integer
  </parse>
</source>
@include outputs/*.conf
`;
const OUTPUT = "<match app>\n@type file\npath out/rows\nappend true\nformat json\n<buffer tag>\n</buffer>\n</match>\n";
const hex = (number) => number.toString(16).padStart(16, "0");

test.each([false, true])("the first run starts where Fluentd stopped (rotated since: %s)", async (isRotated) => {
  const cwd = workspace({ "fluent.conf": CONFIG, "outputs/a.conf": OUTPUT, "logs/app.log": "1\n2\n3\n" });
  expect(await rowcast(["import", "fluent.conf", "--out", "specs"], { cwd })).toMatchObject({ status: 0, stdout: "" });
  const log = join(cwd, "logs/app.log");
  writeFileSync(join(cwd, "app.pos"), `${log}\t${hex(4)}\t${hex(statSync(log).ino)}\n`);
  if (isRotated) renameSync(log, `${log}.1`);
  appendFileSync(log, "4\n");
  expect(await rowcast(["run", "specs", "--once"], { cwd })).toMatchObject({ status: 0 });
  expect(jsonLines(readFileSync(join(cwd, "out/rows.log"), "utf8"))).toEqual([{ n: 3 }, { n: 4 }]);
});

test("what would change the rows exits 1, and an edited spec is not replaced unasked", async () => {
  const cwd = workspace({ "fluent.conf": CONFIG, "outputs/a.conf": `<filter>\n@type geoip\n</filter>\n${OUTPUT}` });
  const first = await rowcast(["import", "fluent.conf"], { cwd });
  expect(first).toMatchObject({ status: 1, stderr: expect.stringContaining("outputs/a.conf:1: error: the filter") });
  expect(await rowcast(["check", "app.yaml"], { cwd })).toMatchObject({ status: 0 });
  appendFileSync(join(cwd, "app.yaml"), "# mine\n");
  expect(await rowcast(["import", "fluent.conf"], { cwd })).toMatchObject({ status: 2 });
  expect(readFileSync(join(cwd, "app.yaml"), "utf8")).toContain("# mine");
});
