import { maxComputeNameFault } from "../../kernel/names.ts";
import type { Template } from "../plan.ts";
import { quote } from "../quote.ts";
import type { MaxComputeSinkSpec } from "../spec/types.generated.ts";
import type { SinkCheck } from "./check.ts";
import { readDestination } from "./destination.ts";

const MAX_COLUMNS = 1200;
const MAX_LEVELS = 6;

export const maxcompute: SinkCheck<MaxComputeSinkSpec> = ({ table, partition = {} }, site, { scope, schema }) => {
  for (const { name } of schema) {
    const fault = maxComputeNameFault(name);
    if (fault) site.at("type").report("bad-column-name", `the column name ${quote(name)} ${fault}`);
  }
  if (schema.length > MAX_COLUMNS) {
    site
      .at("type")
      .report("table-limit", `the table has ${schema.length} columns, but MaxCompute allows ${MAX_COLUMNS}`);
  }
  const taken = new Set(schema.map(({ name }) => name.toLowerCase()));
  const levels = Object.entries(partition).flatMap(([key, value], index): Template => {
    const here = site.at("partition", key);
    const refuse = (fault: string, help?: string): void =>
      here.key.report("bad-partition", `the partition key ${quote(key)} ${fault}`, help);
    const fault = maxComputeNameFault(key);
    if (fault) refuse(fault);
    if (index === MAX_LEVELS) refuse(`is one more than MaxCompute's ${MAX_LEVELS} levels`);
    if (taken.has(key.toLowerCase())) refuse("is also a column", 'rename the key, or give the column "output: false"');
    taken.add(key.toLowerCase());
    return [{ kind: "text", text: `/${key}=` }, ...readDestination(value, here, scope, "maxcompute", "table/key=")];
  });
  return {
    encoding: "ndjson",
    destination: [...readDestination(table, site.at("table"), scope, "maxcompute"), ...levels],
    nameRule: "maxcompute",
  };
};
