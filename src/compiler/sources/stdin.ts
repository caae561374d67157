import type { StdinSourceSpec } from "../spec/types.generated.ts";
import type { SourceCheck } from "./check.ts";

export const stdin: SourceCheck<StdinSourceSpec> = () => ({ follows: false, facts: ["source.path"] });
