import type { FileSinkSpec, SinkSpec } from "../../compiler/spec/types.generated.ts";

export function isTextFile(options: SinkSpec): options is FileSinkSpec {
  return options.type === "file" && options.format !== "parquet";
}
