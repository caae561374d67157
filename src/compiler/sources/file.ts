import type { FileSourceSpec } from "../spec/types.generated.ts";
import type { SourceCheck } from "./check.ts";

export const file: SourceCheck<FileSourceSpec> = ({ follow, snapshot, start, pos_file }, site) => {
  if (snapshot && (follow || start === "end" || pos_file !== undefined)) {
    const message = `"snapshot" reads everything and then ends, so it cannot ${follow ? "follow" : "start part of the way in"}`;
    site.at("snapshot").key.report("conflicting-options", message);
  }
  return { follows: follow, facts: ["source.path"] };
};
