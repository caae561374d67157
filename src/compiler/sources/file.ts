import { listOf } from "../checker/site.ts";
import { formatByExtension } from "../sinks/check.ts";
import type { FileSourceSpec } from "../spec/types.generated.ts";
import type { SourceCheck } from "./check.ts";

export const file: SourceCheck<FileSourceSpec> = ({ path, follow, snapshot, start, pos_file }, site) => {
  if (snapshot && (follow || start === "end" || pos_file !== undefined)) {
    const message = `"snapshot" reads everything and then ends, so it cannot ${follow ? "follow" : "start part of the way in"}`;
    site.at("snapshot").key.report("conflicting-options", message);
  }
  const table = site.at("format").node
    ? undefined
    : listOf(path)
        .map(formatByExtension)
        .find((it) => it.endsWith("sv"));
  if (table) {
    site
      .at("format")
      .report("missing-key", `a .${table} file needs a "format", since the default is json`, `add "format: ${table}"`);
  }
  return { follows: follow, facts: ["source.path"] };
};
