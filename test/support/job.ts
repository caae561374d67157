import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { jsonLines, rowcast, start, workspace, writeFiles } from "./cli.ts";

/** JSON lines with the ids from `from` up to, and not including, `to`. */
export const records = (from: number, to: number, more = (_id: number) => ({})) =>
  range(from, to)
    .map((id) => `${JSON.stringify({ id, ...more(id) })}\n`)
    .join("");

export const range = (from: number, to: number) => Array.from({ length: to - from }, (_, index) => from + index);

/** A running job may be in the middle of a line. */
const wholeLines = (text: string) => text.slice(0, text.lastIndexOf("\n") + 1);

export const fileSource = { type: "file", path: "in.jsonl" };
export const fileSink = (path: string, more = {}) => ({ type: "file", path, ...more });

/** A folder with `job.yaml`, which by default copies ids from `in.jsonl` to `out.jsonl`. */
export function jobFolder(spec: object = {}, files: Record<string, string | Uint8Array> = {}) {
  const folder = workspace(files);
  const path = (name: string) => join(folder, name);
  const text = (name: string) => (existsSync(path(name)) ? readFileSync(path(name), "utf8") : "");
  const command = (name: string, ...args: string[]) => rowcast([name, "job.yaml", ...args], { cwd: folder });
  const edit = (changes: object) => {
    spec = { source: fileSource, fields: { id: "integer" }, sinks: [fileSink("out.jsonl")], ...spec, ...changes };
    writeFiles(folder, { "job.yaml": JSON.stringify(spec) });
  };
  edit({});
  return {
    folder,
    path,
    text,
    edit,
    command,
    stateFile: (name: string) => path(`.rowcast/jobs/job/${name}`),
    run: (...args: string[]) => command("run", ...args),
    start: (...args: string[]) => start(["run", "job.yaml", ...args], { cwd: folder }),
    ids: (name = "out.jsonl") => jsonLines(wholeLines(text(name))).map(({ id }) => id),
    status: async () => JSON.parse((await command("status", "--format", "json")).stdout),
    rejects: async () => jsonLines((await command("rejects")).stdout),
  };
}

export const summaryOf = ({ stderr }: { stderr: string }) => jsonLines(stderr).find(({ event }) => event === "summary");
