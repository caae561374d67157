/** What a job's code needs beside the kernel, and so must take along to where Rowcast is not installed. */
import { LIBRARY_NAMES, type LibraryName } from "../kernel/libraries.ts";
import { definitionOf } from "./expressions/calls.ts";
import type { Expr, FunctionName } from "./expressions/expr.ts";
import type { Conversion } from "./plan.ts";

/** The names of the functions or lookups that any part of a plan calls. */
function namesCalled(part: unknown, kind: "call" | "lookup", found = new Set<string>()): Set<string> {
  if (typeof part !== "object" || part === null) return found;
  const node = part as Expr;
  if (node.kind === kind && "args" in node) found.add(node.name);
  for (const item of Object.values(part)) namesCalled(item, kind, found);
  return found;
}

export const lookupsCalledIn = (part: unknown): Set<string> => namesCalled(part, "lookup");

export function librariesOf({ tables, lookups }: Conversion): LibraryName[] {
  const functions = [...namesCalled([tables, lookups], "call")] as FunctionName[];
  const needed = new Set(functions.map((name) => definitionOf(name)?.library));
  if (lookups?.some(({ table }) => !table)) needed.add("mmdb-lib");
  return LIBRARY_NAMES.filter((name) => needed.has(name));
}
