import { type Command, InvalidArgumentError } from "commander";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { CheckedPlan } from "../../plan/plan.ts";
import { bundleOf, clusterPlan, JOB_FILE } from "../../runtime/cluster/bundle.ts";
import { EMR_STEPS_FILE, emrSteps } from "../../runtime/cluster/emr.ts";
import { VARIABLES_FILE } from "../../runtime/cluster/hadoop.ts";
import { escapeGlob, isUri } from "../../runtime/cluster/inputs.ts";
import { SPLIT_HELP, splittingOf } from "../../runtime/cluster/job/splitting.ts";
import { collect } from "../running/run-options.ts";
import { jobOption, loadPlan } from "../specs/load-specs.ts";

interface Options {
  out: string;
  job?: string;
  table?: string;
  split?: boolean;
  emrFolder?: string;
  emrInput?: string[];
}

export function define(command: Command): void {
  command
    .argument("<spec>", "a job with an aggregate")
    .requiredOption("--out <dir>", "the folder to write")
    .addOption(jobOption())
    .option("--table <name>", "which table to compute, if several have an aggregate")
    .option("--split", SPLIT_HELP)
    .option("--emr-folder <uri>", "for the EMR steps: where on S3 the bundle will be, and the result will go", uri)
    .option("--emr-input <uri>", "for the EMR steps: what to read; may be repeated", collect)
    .action(bundle);
}

function uri(text: string): string {
  if (!isUri(text)) throw new InvalidArgumentError("It must be a URI such as s3://bucket/folder.");
  return text;
}

async function bundle(spec: string, { out, job, table, split = false, emrFolder, emrInput }: Options): Promise<void> {
  const plan = clusterPlan(await loadPlan(spec, job), table);
  const bundle = bundleOf(plan, process.env);
  const { splits, note } = splittingOf(bundle.facts.layout, split);
  const home = emrFolder?.replace(/\/+$/, "") ?? `s3://YOUR-BUCKET/${encodeURIComponent(plan.name)}`;
  const steps = emrSteps({ bundle, splits, home, inputs: emrInput ?? inputsOnS3(plan) ?? [`${home}/input`] });
  bundle.write(out);
  writeFileSync(join(out, EMR_STEPS_FILE), `${JSON.stringify(steps, undefined, 2)}\n`);

  const notes = [
    `wrote ${[...bundle.files, EMR_STEPS_FILE].join(", ")} in ${out}`,
    note,
    bundle.variables.length > 0 &&
      `${JOB_FILE} reads ${bundle.variables.join(", ")} from its environment, or on EMR from ${home}/${VARIABLES_FILE}`,
    !emrFolder && `for EMR, say where the bundle will be with --emr-folder s3://BUCKET/FOLDER`,
  ];
  for (const text of notes.filter(Boolean)) process.stderr.write(`${plan.name}: ${text}\n`);
}

/** The source's own place, where it is on Amazon's S3 and needs nothing from the environment. */
function inputsOnS3({ source }: CheckedPlan): string[] | undefined {
  if (source?.options.type !== "s3" || source.options.endpoint) return undefined;
  const { bucket, prefix = "" } = source.options;
  return (bucket + prefix).includes("$") ? undefined : [`s3://${bucket}/${escapeGlob(prefix)}*`];
}
