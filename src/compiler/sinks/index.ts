import type { SinkSpec } from "../spec/types.generated.ts";
import { bigquery } from "./bigquery.ts";
import type { SinkCheck } from "./check.ts";
import { duckdb } from "./duckdb.ts";
import { file } from "./file.ts";
import { maxcompute } from "./maxcompute.ts";
import { s3 } from "./s3.ts";
import { stdout } from "./stdout.ts";

const checks: { [Options in SinkSpec as Options["type"]]: SinkCheck<Options> } = {
  stdout,
  file,
  duckdb,
  bigquery,
  s3,
  maxcompute,
};

export const checkSinkType: SinkCheck<SinkSpec> = (options, site, job) =>
  (checks[options.type] as SinkCheck<SinkSpec>)(options, site, job);
