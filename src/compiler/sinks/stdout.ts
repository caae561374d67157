import type { StdoutSinkSpec } from "../spec/types.generated.ts";
import { encodingOf, type SinkCheck } from "./check.ts";

export const stdout: SinkCheck<StdoutSinkSpec> = (options, site) => ({
  encoding: encodingOf(options.format, options, site),
  destination: [],
  nameRule: "none",
});
