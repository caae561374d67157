import type { Command } from "commander";
import { Option } from "commander";
import { plural } from "../../base/wording.ts";
import { writeStdout } from "../../connectors/stdout/write.ts";
import { codeOf, EXIT, UserError } from "../../kernel/errors.ts";
import type { CheckedPlan } from "../../plan/plan.ts";
import type { StateOptions } from "../../runtime/state/places.ts";
import { jobFolder } from "../../runtime/state/places.ts";
import { listRejects } from "../../runtime/state/rejects.ts";
import { State } from "../../runtime/state/store.ts";
import { storedTables } from "../../runtime/state/table-names.ts";
import { withStateOptions } from "../running/run-options.ts";
import type { SupervisedFlags } from "../running/supervised.ts";
import { supervised, withDeliveryOptions } from "../running/supervised.ts";
import { jobOption, loadChosenPlans } from "../specs/load-specs.ts";

const BATCH_LENGTH = 1 << 16;

interface Choice extends StateOptions {
  readonly table?: string;
}

export function define(command: Command): void {
  command
    .argument("<spec>")
    .addOption(jobOption())
    .option("--table <name>", "only the rejects of this table")
    .option("--replay", "send them through the job again, as it is now")
    .addOption(new Option("--clear", "delete them for good").conflicts("replay"));
  withDeliveryOptions(withStateOptions(command)).action(
    async (spec: string, flags: SupervisedFlags & Choice & { job?: string; replay?: boolean; clear?: boolean }) => {
      const plans = withTable(await loadChosenPlans(spec, flags.job), flags);
      if (flags.clear) return clear(plans, flags);
      if (!flags.replay)
        return list(plans, flags).catch((error: unknown) => {
          if (codeOf(error) !== "EPIPE") throw error;
        });
      const { replayJobs } = await import("../../runtime/run.ts");
      await supervised(flags, (options) => replayJobs(plans, { ...options, table: flags.table }));
    },
  );
}

/** The jobs that have the table, or have had it. */
function withTable(plans: readonly CheckedPlan[], choice: Choice): readonly CheckedPlan[] {
  const { table } = choice;
  if (table === undefined) return plans;
  const names = plans.map((plan) => [
    ...plan.tables.map(({ name }) => name),
    ...storedTables(State.read(jobFolder(plan, choice)) ?? new State(), plan).values(),
  ]);
  const chosen = plans.filter((_plan, index) => names[index].includes(table));
  if (chosen.length > 0) return chosen;
  throw new UserError(`there is no table ${table}: choose from ${[...new Set(names.flat())].join(", ")}`, EXIT.usage);
}

async function clear(plans: readonly CheckedPlan[], options: Choice): Promise<void> {
  const { clearRejects } = await import("../../runtime/reset.ts");
  for (const plan of plans)
    process.stderr.write(`${plan.name}: deleted ${plural(await clearRejects(plan, options), "reject")}\n`);
}

async function list(plans: readonly CheckedPlan[], options: Choice): Promise<void> {
  let batch = "";
  process.stdout.on("error", () => {});
  for (const plan of plans) {
    const folder = jobFolder(plan, options);
    const job = plans.length > 1 ? plan.name : undefined;
    for (const { reject, expired, kind } of listRejects(folder, State.read(folder) ?? new State(), plan.rejects)) {
      const isChosen = options.table === undefined || options.table === (reject.table ?? plan.name);
      if (isChosen && !expired && kind !== "parked")
        batch += `${JSON.stringify({ job, ...reject, replay: undefined })}\n`;
      if (batch.length < BATCH_LENGTH) continue;
      await writeStdout(batch);
      batch = "";
    }
  }
  await writeStdout(batch);
}
