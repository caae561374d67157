import { isFixed } from "../checker/options.ts";
import { forbid, type Site } from "../checker/site.ts";
import { quote } from "../quote.ts";
import type { S3SinkSpec } from "../spec/types.generated.ts";
import { encodingOf, formatByExtension, type SinkCheck } from "./check.ts";
import { readDestination } from "./destination.ts";

export const s3: SinkCheck<S3SinkSpec> = (options, site, { scope, replaces }) => {
  checkBucket(options.bucket, site.at("bucket"));
  if (options.key !== undefined) forbid(options, site, ["prefix"], 'cannot stand beside "key"');
  if (!replaces)
    forbid(options, site, ["key"], 'is for a result that replaces the last one; rows that add up need "prefix"');
  const format = options.format ?? formatByExtension(options.key ?? "");
  const option = options.key === undefined ? "prefix" : "key";
  return {
    encoding: encodingOf(format, options, site),
    destination: readDestination(options[option] ?? "", site.at(option), scope, "object-key"),
    nameRule: "object-key",
    implied: { format },
  };
};

export function checkBucket(bucket: string, site: Site): void {
  // Old buckets and other stores allow more than S3 does today, so only what can never work is refused.
  const illegal = isFixed(bucket) && !bucket.startsWith("arn:") ? /[^\w.-]/u.exec(bucket)?.[0] : undefined;
  if (!illegal) return;
  const help = 'give the bare name, without "s3://", and put the rest in "prefix"';
  site.report(
    "bad-destination",
    `the bucket ${quote(bucket)} holds ${quote(illegal)}, which a bucket's name cannot`,
    help,
  );
}
