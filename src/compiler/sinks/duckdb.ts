import type { DuckDbSinkSpec } from "../spec/types.generated.ts";
import type { SinkCheck } from "./check.ts";
import { readDestination } from "./destination.ts";

export const duckdb: SinkCheck<DuckDbSinkSpec> = ({ table }, site, { scope }) => ({
  encoding: "ndjson",
  destination: readDestination(table, site.at("table"), scope, "duckdb"),
  nameRule: "duckdb",
});
