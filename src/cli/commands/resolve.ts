import type { Command } from "commander";
import { Option } from "commander";
import { resolveJob } from "../../runtime/resolve.ts";
import type { StateOptions } from "../../runtime/state/places.ts";
import { withStateOptions } from "../running/run-options.ts";
import { jobOption, loadPlan } from "../specs/load-specs.ts";

interface Flags extends StateOptions {
  job?: string;
  sink?: string;
  table?: string;
  destination?: string;
  resend?: boolean;
  skip?: boolean;
  reject?: boolean;
}

export function define(command: Command): void {
  withStateOptions(command.argument("<spec>").addOption(jobOption()))
    .addOption(new Option("--resend", "the rows are not there: send them again").conflicts("skip"))
    .option("--skip", "the rows are there, or not wanted: go on without sending them")
    .addOption(
      new Option("--reject", "a table can never take the rows: keep them as rejects").conflicts(["resend", "skip"]),
    )
    .option("--sink <name>", "settle only this sink")
    .option("--table <name>", "settle only this one of the job's tables")
    .option("--destination <name>", "settle only the delivery to this table or prefix")
    .action(async (spec: string, flags: Flags) => {
      const choice = (["resend", "skip", "reject"] as const).find((name) => flags[name]);
      if (!choice) return command.error("error: give --resend, --skip or --reject");
      const plan = await loadPlan(spec, flags.job);
      const messages = await resolveJob(plan, { ...flags, choice });
      for (const message of messages.length > 0
        ? messages
        : [flags.reject ? "no table is refusing rows" : "nothing is in doubt"]) {
        process.stderr.write(`${plan.name}: ${message}\n`);
      }
    });
}
