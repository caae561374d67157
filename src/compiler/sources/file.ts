import type { FileSourceSpec } from "../spec/types.generated.ts";
import type { SourceCheck } from "./check.ts";

export const file: SourceCheck<FileSourceSpec> = ({ follow, snapshot, start }, site) => {
  if (snapshot && (follow || start === "end")) {
    const message = `"snapshot" reads everything and then ends, so it cannot ${follow ? "follow" : "start at the end"}`;
    site.at("snapshot").key.report("conflicting-options", message);
  }
  return { follows: follow, facts: ["source.path"] };
};
