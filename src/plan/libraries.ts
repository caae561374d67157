import { LIBRARY_NAMES, type LibraryName } from "../kernel/libraries.ts";
import { definitionOf } from "./expressions/calls.ts";
import type { Call } from "./expressions/expr.ts";
import type { Conversion } from "./plan.ts";

/** The libraries that a job's tables need, wherever in them an expression stands. */
export function librariesOf({ tables, lookups }: Conversion): LibraryName[] {
  const needed = new Set<string | undefined>();
  const visit = (part: unknown): void => {
    if (typeof part !== "object" || part === null) return;
    if ("kind" in part && part.kind === "call" && "args" in part)
      needed.add(definitionOf((part as Call).name)?.library);
    Object.values(part).forEach(visit);
  };
  visit([tables, lookups]);
  if (lookups?.some(({ table }) => !table)) needed.add("mmdb-lib");
  return LIBRARY_NAMES.filter((name) => needed.has(name));
}
