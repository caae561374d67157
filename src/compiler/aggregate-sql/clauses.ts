import { type Sql, sql } from "../../base/googlesql.ts";

/** Each part on a line of its own. */
export function lines(...parts: (Sql | undefined | false)[]): Sql {
  return sql.join(
    parts.filter((part) => part !== false),
    "\n",
  );
}

export const select = (items: readonly Sql[]): Sql => sql`SELECT\n${sql.indent(sql.join(items, ",\n"))}`;

export function clause(keyword: string, items: readonly (Sql | undefined)[], separator = ", "): Sql | undefined {
  return items.some(Boolean) ? sql`${sql.raw(keyword)} ${sql.join(items, separator)}` : undefined;
}
