import { checkBucket } from "../sinks/s3.ts";
import type { S3SourceSpec } from "../spec/types.generated.ts";
import type { SourceCheck } from "./check.ts";

export const s3: SourceCheck<S3SourceSpec> = (options, site, { sinks = [] }) => {
  checkBucket(options.bucket, site.at("bucket"));
  const readsOwnRows = sinks.some(
    (sink) =>
      sink.type === "s3" &&
      sink.bucket === options.bucket &&
      sink.endpoint === options.endpoint &&
      (sink.key ?? sink.prefix ?? "").startsWith(options.prefix ?? ""),
  );
  if (readsOwnRows) {
    const message = "a sink writes under this source's prefix, so the job would read its own rows";
    site.at("bucket").report("conflicting-options", message, "give the source and the sink separate prefixes");
  }
  return { follows: options.follow, facts: ["source.path"] };
};
