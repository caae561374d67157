import { checkBucket } from "../sinks/s3.ts";
import type { S3SourceSpec } from "../spec/types.generated.ts";
import type { SourceCheck } from "./check.ts";

export const s3: SourceCheck<S3SourceSpec> = (options, site) => {
  checkBucket(options.bucket, site.at("bucket"));
  return { follows: options.follow, facts: ["source.path"] };
};
