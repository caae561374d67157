import { bigquery } from "./bigquery.ts";
import { file } from "./file.ts";
import { forward } from "./forward.ts";
import { http } from "./http.ts";
import { s3 } from "./s3.ts";
import { sql } from "./sql.ts";
import { stdin } from "./stdin.ts";
import { twitter } from "./twitter.ts";

export const sources = [file, stdin, sql, twitter, http, forward, s3, bigquery];
