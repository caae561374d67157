import { type Setting } from "../../kernel/settings/settings.ts";
import { definitionOf } from "../../plan/expressions/calls.ts";
import { type Call, calls, columnsIn, type Expr, nodesIn, readsOf } from "../../plan/expressions/expr.ts";
import type { Aggregate, CheckedPlan, CheckedTable, Column } from "../../plan/plan.ts";
import { typeIn, usedColumns } from "../../plan/queries.ts";

/** Something in a job that SQL cannot compute with the same result. `path` holds the keys that lead to it in the spec. */
export interface SqlFault {
  readonly path: readonly (string | number)[];
  readonly message: string;
  readonly help?: string;
}

const UNSUPPORTED_TYPES = ["record", "json", "geography", "bytes"];
/** `CAST(… AS STRING)` spells these as we do. */
const CAST_EQUALLY = ["string", "integer", "boolean", "date"];

export function sqlFaults({ parse }: CheckedPlan, table: CheckedTable): SqlFault[] {
  const { aggregate } = table;
  if (!aggregate) return [];
  return [
    ...(parse.length > 0 ? [{ path: ["source", "parse"], message: "SQL cannot read a field again" }] : []),
    ...usedColumns(table, aggregate).flatMap(columnFaults),
    ...conditionFaults(table.where, ["where"]),
    ...explodeFaults(aggregate),
    ...measureFaults(table, aggregate),
    ...conditionFaults(aggregate.having, ["aggregate", "having"]),
    ...totalFaults(table, aggregate),
  ];
}

/** The calls that SQL has no equal of, each with the reason. */
function refusedCalls(expr: Expr | undefined): [Call, string][] {
  return nodesIn(expr, "call").flatMap((call) => {
    const { notInSql } = definitionOf(call.name);
    return notInSql ? [[call, notInSql]] : [];
  });
}

function conditionFaults(condition: Expr | undefined, path: SqlFault["path"]): SqlFault[] {
  return refusedCalls(condition).map(([call, reason]) => ({
    path,
    message: `SQL cannot test "${columnsIn(call)[0]}" with \`${call.name}\`: ${reason}`,
    help: "use `contains`, `starts_with` or `in`",
  }));
}

function transformFaults(value: Expr, path: SqlFault["path"]): SqlFault[] {
  return refusedCalls(value).map(([call, reason]) => ({
    path,
    message: `SQL cannot do \`${call.name}\`: ${reason}`,
    help: "do it in the job that loads the table",
  }));
}

function columnFaults({ name, type, mode, expr }: Column): SqlFault[] {
  const reads = readsOf(expr).length;
  const editsText = nodesIn(expr, "call").some(({ name }) => name === "nullIf" || definitionOf(name).transform);
  const refused = [
    UNSUPPORTED_TYPES.includes(type) && `the type ${type}`,
    reads === 0 && "a `value`",
    nodesIn(expr, "convert").some(({ args }) => args.length > 1) && "a `format`",
    type !== "string" && editsText && "`transform` or `null_if`, and is not a string",
    mode === "repeated" && reads > 1 && "several paths, and is repeated",
    mode === "repeated" && calls(expr, "orDefault") && "a `default`, and is repeated",
  ];
  return [
    ...refused.filter(Boolean).map((what) => ({
      path: ["fields", name],
      message: `SQL cannot work with the column "${name}", which has ${what}`,
      help: "store the value in the table as the aggregate needs it",
    })),
    ...transformFaults(expr, ["fields", name, "transform"]),
  ];
}

function explodeFaults({ explode }: Aggregate<Setting>): SqlFault[] {
  if (!explode) return [];
  const faults = transformFaults(explode.normalize, ["aggregate", "explode", "normalize"]);
  if (explode.by.kind === "words" || explode.by.kind === "japanese") {
    faults.push({
      path: ["aggregate", "explode", "by"],
      message: `SQL cannot split text with \`by: ${explode.by.kind}\``,
      help: "export the table to files, and aggregate those with `run` or on Spark",
    });
  }
  return faults;
}

function measureFaults(table: CheckedTable, { measures }: Aggregate<Setting>): SqlFault[] {
  return measures.flatMap((measure) => {
    const path = ["aggregate", "measures", measure.name];
    const faults = conditionFaults(measure.where, [...path, "where"]);
    if (measure.kind !== "sum" && measure.kind !== "avg") return faults;
    const type = typeIn(table, measure.column);
    if (type === "float" || (type === "bignumeric" && measure.kind === "avg")) {
      faults.push({
        path,
        message: `BigQuery does not work out the ${measure.kind} of a ${type} column exactly, as Rowcast does`,
        help: `store "${measure.column}" as numeric or integer`,
      });
    }
    return faults;
  });
}

function totalFaults(table: CheckedTable, { total, groupBy: [first] }: Aggregate<Setting>): SqlFault[] {
  if (total === undefined || first === undefined || CAST_EQUALLY.includes(typeIn(table, first))) return [];
  return [
    {
      path: ["aggregate", "total"],
      message: `\`total\` makes "${first}" a string, and SQL spells a ${typeIn(table, first)} in its own way`,
      help: "put a string, integer, boolean or date first in `group_by`",
    },
  ];
}
