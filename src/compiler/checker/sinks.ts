import { quote } from "../../base/wording.ts";
import type { SinkJob } from "../../connectors/common/connector.ts";
import { anySink, sinkType } from "../../connectors/registry.ts";
import { valueFault } from "../../kernel/syntax/names.ts";
import type { SinkSpec } from "../../plan/options.generated.ts";
import type { SinkPlan } from "../../plan/plan.ts";
import type { Site } from "../../spec/site.ts";
import { checkOptions } from "./options.ts";
import { readWhere } from "./where.ts";

/** A sink that failed validation is undefined. */
export function readSinks(specs: readonly (SinkSpec | undefined)[], list: Site, job: SinkJob): SinkPlan[] {
  const unnamed = new Map<string, number>();
  const names = new Set<string>();
  return specs.flatMap((options, index): SinkPlan | [] => {
    if (!options) return [];
    const site = list.at(index);
    checkOptions(options, anySink, site, job.scope.job.name);
    const { implied, ...output } = sinkType(options).check(options, site, job);
    if (output.encoding === "raw" && job.scope.owner !== "the job") {
      site.at("format").report("conflicting-options", "an aggregate's result has no raw records to write");
    }

    const number = (unnamed.get(options.type) ?? 0) + 1;
    if (options.name === undefined) unnamed.set(options.type, number);
    const name = options.name ?? (number === 1 ? options.type : `${options.type}${number}`);
    const fault = valueFault("path", name);
    if (fault) site.at("name").report("invalid-value", `the name ${quote(name)} ${fault}`);
    if (names.has(name)) site.at("name").report("duplicate-sink", `two sinks are named ${quote(name)}`);
    names.add(name);

    const where = readWhere(options.where, site.at("where"), job.scope);
    return {
      name,
      index,
      table: job.table.name,
      options: { ...options, ...implied } as SinkSpec,
      ...output,
      ...(where && { where }),
    };
  });
}
