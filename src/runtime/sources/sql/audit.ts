import type { SqlSourceSpec } from "../../../compiler/spec/types.generated.ts";
import { plural } from "../../counts.ts";
import type { SourceContext } from "../source.ts";
import { rowsOf } from "./database.ts";
import { countUnordered, selectLast, type Mark, type Relation } from "./relation.ts";
import type { Session } from "./session.ts";

const AUDIT_INTERVAL_MS = 60_000;

/** Looks, now and then, for rows that polling can never reach, and reports each finding once. */
export function auditor(
  context: SourceContext<SqlSourceSpec>,
  session: Session,
  relation: Relation,
): (mark: Mark | null) => Promise<void> {
  const names = relation.order.map((column) => column.name);
  let reported: string[] = [];
  let due = 0;

  async function unorderedRows(): Promise<string | undefined> {
    const sql = countUnordered(relation);
    const count = sql ? Number((await session.run((connection) => rowsOf(connection, { sql, values: [] })))[0][0]) : 0;
    if (count === 0) return undefined;
    return `${plural(count, "row")} cannot be read, since ${names.join(" or ")} is NULL there`;
  }

  async function cursorWentBack(mark: Mark): Promise<string | undefined> {
    const found = async (from?: Mark): Promise<boolean> =>
      (await session.run((connection) => rowsOf(connection, selectLast(relation, from)))).length > 0;
    if ((await found(mark)) || !(await found())) return undefined;
    return (
      `every row lies before the saved position, ${names[0]} = ${mark[0]}. If the newest rows were deleted, all is ` +
      "well; if the table was refilled or restored, its rows are not read until `rowcast reset`"
    );
  }

  return async (mark) => {
    if (Date.now() < due) return;
    due = Date.now() + AUDIT_INTERVAL_MS;
    const findings = [await unorderedRows(), mark && (await cursorWentBack(mark))].filter(
      (text) => typeof text === "string",
    );
    for (const finding of findings) if (!reported.includes(finding)) context.reportGap(finding);
    reported = findings;
  };
}
