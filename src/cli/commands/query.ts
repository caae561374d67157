import { type Command, Option } from "commander";
import { existsSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { asJsonLines, asTable } from "../../connectors/duckdb/answer.ts";
import { type Naming, query } from "../../connectors/duckdb/query.ts";
import { resolveOptions } from "../../connectors/resolve-options.ts";
import { codeOf, EXIT, UserError } from "../../kernel/errors.ts";
import type { CheckedPlan } from "../../plan/plan.ts";
import { trialWarehouse, trialWarehouses } from "../../runtime/state/places.ts";
import { jobOption, loadChosenPlans, loadPlan } from "../specs/load-specs.ts";
import { say } from "../terminal/messages.ts";

interface Options {
  job?: string;
  state?: string;
  local?: boolean;
  format?: "table" | "json";
}

export function define(command: Command): void {
  command
    .argument("<spec>", "the job's YAML file")
    .argument("<sql>", "a query in DuckDB's SQL, such as 'show tables'")
    .addOption(jobOption())
    .option("--local", "ask the trials' tables, even if the job has a duckdb sink")
    .option("--state <dir>", "the state folder that the trial was run with")
    .addOption(
      new Option("--format <format>", "default: a table on a terminal, otherwise JSON lines").choices([
        "table",
        "json",
      ]),
    )
    .action(async (spec: string, statement: string, options: Options) => {
      if (!/\w/.test(statement)) throw new UserError("the query is empty", EXIT.usage);
      const { paths, ...naming } = await databasesOf(spec, options);
      const answer = query(paths, statement, naming);
      const format = options.format ?? (process.stdout.isTTY ? "table" : "json");
      const text = format === "table" ? asTable(answer, process.stdout) : asJsonLines(answer);
      await pipeline(text, process.stdout, { end: false }).catch((error: unknown) => {
        if (codeOf(error) !== "EPIPE") throw error;
      });
    });
}

function ownDatabases(plan: CheckedPlan): string[] {
  return plan.sinks.flatMap(({ options }) =>
    options.type === "duckdb"
      ? resolve(dirname(plan.file), resolveOptions("sink", options, plan, process.env).options.database)
      : [],
  );
}

type Databases = Naming & { readonly paths: string[] };

async function databasesOf(spec: string, { job, local, state }: Options): Promise<Databases> {
  const plans = await loadChosenPlans(spec, job);
  const own = local ? [] : [...new Set(plans.flatMap(ownDatabases))];
  if (own.length === 0) return trialsOf(spec, plans, state);
  // Jobs that share one database need no --job.
  const plan = plans.length === 1 || own.length === 1 ? plans[0] : await loadPlan(spec, job);
  const paths = own.filter((path) => existsSync(path));
  if (paths.length > 0) return { paths };
  const hasTrial = existsSync(trialWarehouse(plan, state));
  const hint = hasTrial ? "add --local to ask the trial's warehouse" : `\`rowcast run ${spec}\` makes it`;
  throw new UserError(`there is no ${own[0]} yet: ${hint}`);
}

/** The jobs' own trials, and then all others of the state folder, each under its job's name. */
function trialsOf(spec: string, plans: readonly CheckedPlan[], state: string | undefined): Databases {
  const own = plans.map((plan) => trialWarehouse(plan, state)).filter((path) => existsSync(path));
  if (own.length === 0) {
    const jobs = plans.map(({ name }) => name).join(" or ");
    throw new UserError(`no trial of ${jobs} has made a table yet: \`rowcast run ${spec} --local\` runs one`);
  }
  const paths = [...new Set([...own, ...trialWarehouses(plans[0], state)])];
  const names = paths.map((path) => basename(dirname(path)));
  const onNamesakes = (table: string, [first, ...others]: readonly string[]): void => {
    if (plans.length === 1 && first === names[0]) return;
    say(
      `warning: several trials have a table ${table}. This is that of ${first}; "${others[0]}".${table} names another`,
    );
  };
  return { paths, names, onNamesakes };
}
