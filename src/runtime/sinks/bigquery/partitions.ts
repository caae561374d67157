import type { Field } from "../../../compiler/plan.ts";
import { heap } from "../../../kernel/heap.ts";
import { daysAt, secondsAt } from "../warehouse/canonical.ts";
import { CellRows } from "../warehouse/cell-rows.ts";
import type { Progress } from "./progress.ts";
import type { Table } from "./table-changes.ts";

/** One job may touch 4,000, and nulls have one of their own. */
const PARTITIONS_PER_JOB = 3999;

/** The place in the rows of the column that the table is partitioned by, or -1. */
export function partitionColumn(
  schema: readonly Field[],
  { timePartitioning }: Pick<Table, "timePartitioning">,
): number {
  return schema.findIndex(({ name }) => name.toLowerCase() === timePartitioning?.field?.toLowerCase());
}

/** The place up to which the rows that are due fit in one load job. */
export async function endOfOneJob(progress: Progress, table: Table): Promise<number> {
  const { schema, rows: count } = progress.delivery;
  const column = partitionColumn(schema, table);
  const unit = table.timePartitioning?.type;
  // Partitions span only 200 years, so there are never too many months.
  if (column < 0 || (unit !== "HOUR" && unit !== "DAY")) return count;
  const touched = new Set<number>();
  const rows = new CellRows(schema);
  for await (const run of progress.runs(progress.notes.next)) {
    for (rows.begin(run); rows.next();) {
      const at = rows.starts[column];
      if (rows.fault !== undefined || at < 0) continue;
      touched.add(unit === "DAY" ? daysAt(heap, at) : Math.floor(secondsAt(heap, at) / 3600));
      if (touched.size > PARTITIONS_PER_JOB) return rows.place;
    }
  }
  return count;
}
