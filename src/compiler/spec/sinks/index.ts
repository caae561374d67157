import { bigquery } from "./bigquery.ts";
import { duckdb } from "./duckdb.ts";
import { file } from "./file.ts";
import { maxcompute } from "./maxcompute.ts";
import { s3 } from "./s3.ts";
import { stdout } from "./stdout.ts";

export const sinks = [stdout, file, duckdb, bigquery, s3, maxcompute];
