import { template, text } from "../option.ts";
import { sink } from "../sink.ts";

export const duckdb = sink({
  title: "DuckDbSinkSpec",
  type: "duckdb",
  description: "Writes rows to tables in an embedded DuckDB database.",
  required: ["database"],
  options: {
    database: text("The database file."),
    table: template("The table that a row goes to.", "$<job.name>"),
  },
});
