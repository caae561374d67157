import { plural } from "../../counts.ts";
import type { PageReader } from "./page.ts";
import { countUnordered, type Mark, type Relation } from "./relation.ts";
import type { Session } from "./session.ts";

const AUDIT_INTERVAL_MS = 60_000;

/** Looks, now and then, for rows that polling can never reach, and reports each finding once. */
export function auditor(
  session: Session,
  relation: Relation,
  pages: PageReader,
  report: (finding: string) => void,
): (mark: Mark | null) => Promise<void> {
  const names = relation.order.map((column) => column.name);
  let reported: string[] = [];
  let due = 0;

  async function unorderedRows(): Promise<string[]> {
    const sql = countUnordered(relation);
    const count = sql ? Number((await session.run((connection) => connection.rows(sql)))[0][0]) : 0;
    return count > 0 ? [`${plural(count, "row")} cannot be read, since ${names.join(" or ")} is NULL there`] : [];
  }

  async function cursorWentBack(mark: Mark | null): Promise<string[]> {
    if (!mark || (await pages.top(mark)) || !(await pages.top())) return [];
    return [
      `every row lies before the saved position, ${names[0]} = ${mark[0]}. If the newest rows were deleted, all is ` +
        "well; if the table was refilled or restored, its rows are not read until `rowcast reset`",
    ];
  }

  return async (mark) => {
    if (Date.now() < due) return;
    due = Date.now() + AUDIT_INTERVAL_MS;
    const findings = [...(await unorderedRows()), ...(await cursorWentBack(mark))];
    for (const finding of findings) if (!reported.includes(finding)) report(finding);
    reported = findings;
  };
}
