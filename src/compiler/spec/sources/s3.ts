import { duration, flag, text } from "../option.ts";
import { s3Options } from "../services.ts";
import { source, streamOptions } from "../source.ts";

export const s3 = source({
  title: "S3SourceSpec",
  type: "s3",
  description: "Reads each object under a prefix once.",
  required: ["bucket"],
  options: {
    ...s3Options,
    prefix: text("Read only the keys that begin with this.", { minLength: 0 }),
    follow: flag("Keep waiting for new objects.", false),
    interval: duration("How long a job that follows waits between listings.", "1m"),
    ...streamOptions,
  },
});
