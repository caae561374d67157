import { forbid } from "../checker/site.ts";
import type { TwitterSourceSpec } from "../spec/types.generated.ts";
import type { SourceCheck } from "./check.ts";

export const twitter: SourceCheck<TwitterSourceSpec> = (options, site) => {
  for (const [stream, key] of [
    ["filter", "rules"],
    ["search", "query"],
  ] as const) {
    if (site.at("stream").excused) break;
    if (options.stream !== stream) forbid(options, site, [key], `is only for "stream: ${stream}"`);
    else if (options[key] === undefined) site.at(key).report("missing-key", `"stream: ${stream}" needs "${key}"`);
  }
  return { follows: true, format: { kind: "twitter" } };
};
