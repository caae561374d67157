import { checkDataset } from "../sinks/bigquery.ts";
import type { BigQuerySourceSpec } from "../spec/types.generated.ts";
import type { SourceCheck } from "./check.ts";

export const bigquery: SourceCheck<BigQuerySourceSpec> = (options, site, spec) => {
  checkDataset(options, site);
  if (!spec.aggregate)
    site.at("type").report("missing-key", 'a bigquery source needs an "aggregate" to run inside BigQuery');
  return { follows: false };
};
