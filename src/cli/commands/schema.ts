import { type Command, Option } from "commander";
import { type SchemaFormat, schemaFormats, schemaText } from "../../compiler/emit/formats.ts";
import { jobOption, loadPlan } from "../specs/load-specs.ts";

export function define(command: Command): void {
  command
    .argument("<spec>", "a spec file")
    .addOption(jobOption())
    .option("--table <name>", "one of the job's tables (default: all, where the format can hold them)")
    .addOption(
      new Option("--format <format>", "json is what `bq mk` takes").choices(Object.keys(schemaFormats)).default("json"),
    )
    .action(async (spec: string, options: { job?: string; table?: string; format: SchemaFormat }) => {
      const plan = await loadPlan(spec, options.job);
      process.stdout.write(await schemaText(options.format, plan, options.table));
    });
}
