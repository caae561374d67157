import { duration, flag, text, url } from "../option.ts";
import { source, streamOptions } from "../source.ts";

export const s3 = source({
  title: "S3SourceSpec",
  type: "s3",
  description: "Reads each object under a prefix once.",
  required: ["bucket"],
  options: {
    bucket: text("The bucket."),
    prefix: text("Read only the keys that begin with this.", { minLength: 0 }),
    region: text("The bucket's region. Default: as the AWS SDK finds it."),
    endpoint: url("The address of an S3-compatible server."),
    follow: flag("Keep waiting for new objects.", false),
    interval: duration("How long a job that follows waits between listings.", "1m"),
    ...streamOptions,
  },
});
