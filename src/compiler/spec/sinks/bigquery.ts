import { choice, duration, group, oneOrMore, template, url, verbatim } from "../option.ts";
import { bigQueryOptions } from "../services.ts";
import { sink } from "../sink.ts";

export const bigquery = sink({
  title: "BigQuerySinkSpec",
  type: "bigquery",
  description: "Writes rows to BigQuery tables, and creates those that are missing.",
  required: ["dataset", "table"],
  options: {
    ...bigQueryOptions,
    table: template("The table that a row goes to."),
    partition: group("Partition each table by time.", {
      field: verbatim("A timestamp, datetime or date column. Default: the time of ingestion."),
      by: choice(["hour", "day", "month", "year"], "The span of one partition, in UTC.", "day"),
      expire: duration("Have BigQuery delete a partition once it is this old."),
    }),
    cluster: oneOrMore(verbatim(), "Up to four columns to cluster by, most selective first."),
    method: choice(
      ["stream", "load"],
      "The Storage Write API, or load jobs. Default: `stream` for a job that follows, otherwise `load`.",
    ),
    stream_endpoint: url(
      "The Storage Write API's address. Default: `endpoint` if that is given, or else Google's own.",
    ),
    timeout: duration("How long a request may go unanswered before it is tried again.", "1m"),
  },
});
