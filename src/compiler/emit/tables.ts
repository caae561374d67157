import { parseDuration } from "../../kernel/units.ts";
import { tokenize } from "../placeholders.ts";
import type { Plan } from "../plan.ts";
import type { BigQuerySinkSpec, SinkSpec } from "../spec/types.generated.ts";
import type { TableShape } from "./ddl.ts";
import { type Sql, tablePath } from "./googlesql.ts";

/** Names are as the spec has them, so they may hold placeholders. */
export interface BigQueryTable extends TableShape {
  readonly project?: string;
  readonly dataset?: string;
  readonly table: string;
}

export function sinksOfType<Type extends SinkSpec["type"]>(
  plan: Plan,
  type: Type,
): Extract<SinkSpec, { type: Type }>[] {
  return plan.sinks
    .map(({ options }) => options)
    .filter((options): options is Extract<SinkSpec, { type: Type }> => options.type === type);
}

export function tableShape(
  { schema, description }: Pick<Plan, "schema" | "description">,
  { partition, cluster }: Pick<BigQuerySinkSpec, "partition" | "cluster">,
): TableShape {
  const expireMs = partition?.expire === undefined ? undefined : parseDuration(partition.expire);
  return {
    schema,
    description,
    partition: partition && { field: partition.field, by: partition.by, expireMs },
    cluster: cluster === undefined ? undefined : [cluster].flat(),
  };
}

/** One for each `bigquery` sink. A job that has none gets a table of its own name. */
export function bigQueryTables(plan: Plan): BigQueryTable[] {
  const sinks = sinksOfType(plan, "bigquery");
  if (sinks.length === 0) return [{ table: plan.name, ...tableShape(plan, {}) }];
  return sinks.map((sink) => ({
    project: sink.project && withJobName(sink.project, plan),
    dataset: withJobName(sink.dataset, plan),
    table: withJobName(sink.table, plan),
    ...tableShape(plan, sink),
  }));
}

/** A project that comes from the environment is left to the session that runs the SQL. */
export function pathOf({ project, dataset, table }: BigQueryTable): Sql {
  return tablePath([fixed(project), dataset, table]);
}

export function withJobName(text: string, job: { name: string }): string {
  const parts = tokenize(text).map((token) =>
    token.kind === "placeholder" && token.body === "job.name" ? job.name : text.slice(token.start, token.end),
  );
  return parts.join("");
}

/** The name, unless it has a placeholder. */
export function fixed(name: string | undefined): string | undefined {
  return name !== undefined && tokenize(name).every(({ kind }) => kind === "text") ? name : undefined;
}
