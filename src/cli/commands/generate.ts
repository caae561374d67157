import type { Command } from "commander";
import { mkdirSync, readdirSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, relative } from "node:path";
import { plural } from "../../base/wording.ts";
import { EXIT, UserError } from "../../kernel/errors.ts";
import { type Change, changesUnder } from "../generate/changes.ts";
import { loadPlans, pathsArgument } from "../specs/load-specs.ts";

/** An upgrade can make every job stale, and the first few diffs tell the story. */
const MAX_DIFFS = 24;

export function define(command: Command): void {
  command
    .addArgument(pathsArgument())
    .option("--out <folder>", "holds a folder for each job", "generated")
    .option("--check", "write nothing, and fail if a file is stale, missing or left over")
    .action(async (paths: string[], { out, check }: { out: string; check?: boolean }) => {
      const plans = await loadPlans(paths);
      let count = 0;
      for await (const change of changesUnder(out, plans)) {
        if (check) await show(change, count < MAX_DIFFS);
        else make(change, out);
        count++;
      }
      if (check && count > 0) {
        const again = ["rowcast generate", ...paths, ...(out === "generated" ? [] : ["--out", out])].join(" ");
        throw new UserError(`${out} is out of date: run \`${again}\``, EXIT.checkFailed);
      }
      process.stderr.write(`${out} is up to date for ${plural(plans.length, "job")}\n`);
    });
}

async function show(change: Change, withDiff: boolean): Promise<void> {
  const state = change.before === undefined ? "missing" : change.after === undefined ? "left over" : "stale";
  process.stderr.write(`${change.path} is ${state}\n`);
  if (withDiff) process.stdout.write((await import("../generate/patch.ts")).patchOf(change));
}

function make({ path, after }: Change, out: string): void {
  const folder = dirname(path);
  if (after === undefined) {
    rmSync(path);
    for (let one = folder; relative(out, one) && readdirSync(one).length === 0; one = dirname(one)) rmdirSync(one);
  } else {
    mkdirSync(folder, { recursive: true });
    writeFileSync(path, after);
  }
  process.stderr.write(`${after === undefined ? "removed" : "wrote"} ${path}\n`);
}
