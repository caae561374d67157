import { randomUUID } from "node:crypto";
import { dirname } from "node:path";
import { FINITE_RETRY, retry } from "../../base/retry.ts";
import { aggregateQuery } from "../../compiler/aggregate-sql/query.ts";
import { tablePath } from "../../connectors/bigquery/googlesql.ts";
import { type BigQueryJob, failureOf, type JobReference, waitForJob } from "../../connectors/bigquery/jobs.ts";
import { allowStatus, RestClient } from "../../connectors/bigquery/rest.ts";
import { readBigQuerySchema } from "../../connectors/bigquery/schema-file.ts";
import { isPassing, SinkError } from "../../connectors/common/sink.ts";
import { resolveOptions } from "../../connectors/resolve-options.ts";
import { UserError } from "../../kernel/errors.ts";
import type { Env, Field, ScalarType } from "../../kernel/types.ts";
import { parseSize } from "../../kernel/units.ts";
import { parseLiteral } from "../../kernel/values/literal.ts";
import type { BigQuerySourceSpec } from "../../plan/options.generated.ts";
import type { Plan } from "../../plan/plan.ts";
import type { ComputedResult } from "../run.ts";

interface Table {
  readonly type?: string;
  readonly numRows?: string;
  readonly streamingBuffer?: { readonly estimatedRows?: string };
  readonly location?: string;
  readonly schema?: { readonly fields?: unknown };
  readonly tableReference: { readonly projectId: string };
}

interface ResultPage {
  readonly rows?: readonly ResultRow[];
  readonly totalRows: string;
  readonly pageToken?: string;
}

/** A query that BigQuery has accepted in a dry run. */
export interface CheckedQuery {
  readonly text: string;
  /** How much of the table it reads, which is what BigQuery bills for. */
  readonly bytes: number;
  run(): Promise<ComputedResult>;
}

/** Takes a `clusterPlan`. */
export async function checkedQuery(plan: Plan, env: Env, signal?: AbortSignal): Promise<CheckedQuery> {
  const { options } = resolveOptions("source", plan.source?.options as BigQuerySourceSpec, plan, env);
  const [result] = plan.tables;
  const { dataset, table: name, max_bytes_billed: cap } = options;
  const rest = new RestClient(options, dirname(plan.file));
  const jobs = options.billing_project
    ? new RestClient({ ...options, project: options.billing_project }, dirname(plan.file))
    : rest;
  // Each request has a deadline of its own, and a query may run for hours.
  const policy = { ...FINITE_RETRY, deadlineMs: 24 * 3_600_000 };
  const ask = <T>(request: (signal: AbortSignal) => Promise<T>): Promise<T> =>
    retry(request, { policy, signal, isPassing }).catch((error: unknown) => {
      if (!(error instanceof SinkError)) throw error;
      const isUnbilled = jobs === rest && error.message.includes("bigquery.jobs.create");
      throw new UserError(
        isUnbilled ? `${error.message}. To query from another project, give \`billing_project\`` : error.message,
      );
    });

  const path = `datasets/${encodeURIComponent(dataset)}/tables/${encodeURIComponent(name)}`;
  const table = await ask((signal) => rest.call<Table>({ what: `reading table ${dataset}.${name}`, path }, signal));
  const source = {
    path: tablePath([table.tableReference.projectId, dataset, name]),
    // No aggregate can use a geography column, so that type stands in for those that we do not know.
    fields: readBigQuerySchema(table.schema?.fields ?? [], "geography"),
  };
  const { text, parameters } = aggregateQuery(plan, result, source, env);
  const query = {
    query: text,
    useLegacySql: false,
    maximumBytesBilled: cap === undefined ? undefined : String(parseSize(cap)),
    parameterMode: parameters.size > 0 ? "NAMED" : undefined,
    queryParameters: Array.from(parameters, ([name, value]) => ({
      name,
      parameterType: { type: "STRING" },
      parameterValue: { value },
    })),
  };
  const newReference = (): JobReference => ({
    jobId: `rowcast_${randomUUID()}`,
    location: options.location ?? table.location,
  });
  const submit = (reference: JobReference, what: string, dryRun: boolean): Promise<BigQueryJob | undefined> =>
    ask(async (signal) => {
      const data = {
        jobReference: { projectId: await jobs.project(), ...reference },
        configuration: { dryRun, query },
      };
      // An id that is taken means that an earlier try got through.
      return jobs.call<BigQueryJob>({ what, method: "POST", path: "jobs", data }, signal).catch(allowStatus(409));
    });

  const bytes = Number((await submit(newReference(), "checking the query", true))?.statistics?.totalBytesProcessed);
  return {
    text,
    bytes,
    async run() {
      const reference = newReference();
      await submit(reference, "starting the query", false);
      const failure = failureOf(await ask((signal) => waitForJob(jobs, reference, signal)), "the query failed");
      if (failure) throw new UserError(failure.message);
      const pageAt = (pageToken?: string): Promise<ResultPage> => {
        const params = { location: reference.location, pageToken, "formatOptions.useInt64Timestamp": "true" };
        return ask((signal) =>
          jobs.call({ what: "reading the result", path: `queries/${reference.jobId}`, params }, signal),
        );
      };
      const first = await pageAt();
      async function* rows(): AsyncGenerator<Uint8Array> {
        for (let page = first; ; page = await pageAt(page.pageToken)) {
          if (page.rows) yield Buffer.from(page.rows.map((row) => rowLine(result.schema, row)).join(""));
          if (!page.pageToken) return;
        }
      }
      // A view does not know its size, but one that gave a result was not empty.
      const stored = Number(table.numRows ?? 0) + Number(table.streamingBuffer?.estimatedRows ?? 0);
      const read = table.type === "TABLE" ? stored : Number(first.totalRows);
      return { counts: { read, kept: read, filtered: 0 }, rejects: [], rows: rows() };
    },
  };
}

/** A row of a query's result, asked for with timestamps as microseconds. */
export interface ResultRow {
  readonly f: readonly { readonly v: string | null }[];
}

export function rowLine(schema: readonly Field[], { f: cells }: ResultRow): string {
  const members = schema.map((field, index) => `${JSON.stringify(field.name)}:${jsonOf(field, cells[index].v)}`);
  return `{${members.join()}}\n`;
}

/** A value as our own rows spell it. */
function jsonOf({ name, type }: Field, text: string | null): string {
  if (text === null || type === "string") return JSON.stringify(text);
  const parsed = parseLiteral(type as ScalarType, type === "timestamp" ? isoTime(BigInt(text)) : text, "UTC");
  if ("fault" in parsed) throw new UserError(`BigQuery's value for "${name}" ${parsed.fault}`);
  const bare = type === "integer" || type === "boolean" || (type === "float" && Number.isFinite(Number(text)));
  return bare ? parsed.canonical : `"${parsed.canonical}"`;
}

function isoTime(epochMicros: bigint): string {
  const micros = ((epochMicros % 1000n) + 1000n) % 1000n;
  const time = new Date(Number((epochMicros - micros) / 1000n)).toISOString();
  return time.replace("Z", `${String(micros).padStart(3, "0")}Z`);
}
