import type { SourceSpec } from "../spec/types.generated.ts";
import { bigquery } from "./bigquery.ts";
import type { SourceCheck } from "./check.ts";
import { file } from "./file.ts";
import { forward } from "./forward.ts";
import { http } from "./http.ts";
import { s3 } from "./s3.ts";
import { sql } from "./sql.ts";
import { stdin } from "./stdin.ts";
import { twitter } from "./twitter.ts";

const checks: { [Options in SourceSpec as Options["type"]]: SourceCheck<Options> } = {
  file,
  stdin,
  sql,
  twitter,
  http,
  forward,
  s3,
  bigquery,
};

export const checkSourceType: SourceCheck<SourceSpec> = (options, site, spec) =>
  (checks[options.type] as SourceCheck<SourceSpec>)(options, site, spec);
