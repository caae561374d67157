import { choice, size, text, url } from "../option.ts";
import { source } from "../source.ts";

export const bigquery = source({
  title: "BigQuerySourceSpec",
  type: "bigquery",
  description: "A table that `submit --engine bigquery` aggregates inside BigQuery.",
  required: ["dataset", "table"],
  options: {
    project: text("The project. Default: that of the credentials."),
    dataset: text("The dataset."),
    table: text("The table."),
    location: text("The dataset's location, such as `US` or `asia-northeast1`."),
    key_file: text("A service account's JSON key. Default: application default credentials."),
    endpoint: url("The API's address, if not Google's own."),
    max_bytes_billed: size("Have BigQuery refuse the query if it would bill more than this."),
    auth: choice(["none"], "`none` sends no credentials, for an emulator."),
  },
});
