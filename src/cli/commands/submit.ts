import { type Command, Option } from "commander";
import { bindPlan } from "../../compiler/bind-plan.ts";
import { EXIT, UserError } from "../../kernel/errors.ts";
import type { Plan } from "../../plan/plan.ts";
import type { CheckedQuery } from "../../runtime/cluster/bigquery.ts";
import { clusterPlan } from "../../runtime/cluster/bundle.ts";
import { shellText } from "../../runtime/cluster/engine.ts";
import { SPLIT_HELP } from "../../runtime/cluster/job/splitting.ts";
import { clusterJob, type ClusterOptions } from "../../runtime/cluster/submit.ts";
import { publishComputed } from "../../runtime/run.ts";
import { collect, wholeNumber, withStateOptions } from "../running/run-options.ts";
import { supervised, type SupervisedFlags, withDeliveryOptions } from "../running/supervised.ts";
import { jobOption, loadPlan } from "../specs/load-specs.ts";

interface Flags extends SupervisedFlags, Pick<ClusterOptions, "split" | "reducers"> {
  readonly engine: ClusterOptions["engine"] | "bigquery";
  readonly job?: string;
  readonly table?: string;
  readonly dryRun?: boolean;
  readonly master?: string;
  readonly node?: string;
}

export function define(command: Command): void {
  const engine = new Option("--engine <engine>", "where to run").choices(["spark", "hadoop", "bigquery"]);
  command
    .argument("<spec>", "a job with an aggregate")
    .argument("[argument...]", "after --: more arguments for spark-submit or mapred streaming")
    .addOption(engine.makeOptionMandatory())
    .addOption(jobOption())
    .option("--table <name>", "which table to compute, if several have an aggregate")
    .option("--dry-run", "print the commands, or the query and its cost, and run nothing")
    .option("--master <url>", "Spark's master, such as yarn or local[4]")
    .option("--input <path>", "read a file, glob or URI in place of the source (repeatable)", collect)
    .option("--replace", "let a result replace the old one, though it is made from --input or lacks earlier times")
    .option("--split", SPLIT_HELP)
    .option("--reducers <count>", "how many reducers share the groups (default: the engine's)", wholeNumber())
    .option("--node <path>", "Node on the cluster's machines (default: node)");
  withStateOptions(command, "a trial: the result goes to the embedded warehouse, or a folder beside it");
  withDeliveryOptions(command).action(submit);
}

async function submit(spec: string, extra: string[], flags: Flags): Promise<void> {
  const { engine, master, node = "node" } = flags;
  if (master !== undefined && engine !== "spark") throw new UserError("--master is for --engine spark", EXIT.usage);
  const plan = bindPlan(clusterPlan(await loadPlan(spec, flags.job), flags.table), process.env);
  if (engine === "bigquery") return submitQuery(plan, extra, flags);

  const options = { ...flags, engine, node, extra: master === undefined ? extra : ["--master", master, ...extra] };
  const { commands, notes, run } = await clusterJob(plan, options, process.env);
  if (!flags.dryRun) {
    return supervised(flags, (options) => {
      for (const message of notes) options.log?.({ level: "info", job: plan.name, message });
      return run(options);
    });
  }
  for (const note of notes) process.stderr.write(`${plan.name}: ${note}\n`);
  process.stdout.write(commands.map((command) => `${shellText(command)}\n`).join(""));
}

async function submitQuery(plan: Plan, extra: readonly string[], flags: Flags): Promise<void> {
  if (plan.source?.options.type !== "bigquery") {
    throw new UserError(`${plan.name} needs a \`bigquery\` source to run inside BigQuery`, EXIT.checkFailed);
  }
  const misplaced = (["input", "split", "reducers", "node"] as const).find((name) => flags[name] !== undefined);
  if (misplaced || extra.length > 0) {
    throw new UserError(`${misplaced ? `--${misplaced}` : extra[0]} means nothing to BigQuery`, EXIT.usage);
  }
  const { checkedQuery } = await import("../../runtime/cluster/bigquery.ts");
  if (flags.dryRun) {
    const query = await checkedQuery(plan, process.env);
    process.stdout.write(`${query.text}\n`);
    return void process.stderr.write(`${plan.name}: ${costOf(query)}\n`);
  }
  await supervised(flags, (options) =>
    publishComputed(plan, options, async (signal) => {
      const query = await checkedQuery(plan, process.env, signal);
      options.log?.({ level: "info", job: plan.name, message: costOf(query), fields: { bytes: query.bytes } });
      return query.run();
    }),
  );
}

function costOf({ bytes }: CheckedQuery): string {
  return `BigQuery will bill for ${bytes} bytes (${(bytes / 2 ** 30).toFixed(2)} GiB), or its minimum of 10 MiB if that is more`;
}
