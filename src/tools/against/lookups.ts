/** Changes to what a lookup gives for a key, as far as the spec shows them. */
import { quote } from "../../base/wording.ts";
import type { CheckedJob } from "../../compiler/checker/job.ts";
import { findNamed } from "../../compiler/expressions/checker.ts";
import type { Expr } from "../../plan/expressions/expr.ts";
import { sqlTypeName } from "../../plan/expressions/types.ts";
import type { Lookup } from "../../plan/lookups.ts";
import { declarationSites } from "../../spec/column-sites.ts";
import { spellLineage, spellOption } from "../spell.ts";
import { flatten, NO_GOING_BACK, structureOf } from "./rows.ts";

const OPTIONS: Record<string, (lookup: Lookup) => string | undefined> = {
  file: ({ file }) => spellOption(file),
  key: ({ table }) => table?.key,
  match: ({ table }) => table?.match,
};

const fieldsOf = ({ table, fields }: Lookup): ReturnType<typeof flatten> => flatten(table?.columns ?? fields);
const spellField = (expr: Expr): string => `${sqlTypeName(expr)} from ${spellLineage(expr, "\0").join(", ")}`;

export function compareLookups(old: CheckedJob, job: CheckedJob): void {
  for (const lookup of job.plan.lookups ?? []) {
    const former = findNamed(old.plan.lookups ?? [], lookup.name);
    if (!former) continue;
    const site = job.site.at("lookups", lookup.name);
    const changes = (was: string, is: string): string =>
      `of the lookup ${quote(lookup.name)} changes from ${was} to ${is}`;
    for (const [option, read] of Object.entries(OPTIONS)) {
      const [was, is] = [former, lookup].map(read);
      if (was === is || was === undefined || is === undefined) continue;
      site.at(option).report("lookup-changed", `the ${option} ${changes(quote(was), quote(is))}`, NO_GOING_BACK);
    }
    const earlier = new Map(fieldsOf(former));
    const siteOf = declarationSites(site);
    for (const [key, { path, expr }] of fieldsOf(lookup)) {
      const before = earlier.get(key)?.expr;
      if (!before || JSON.stringify(structureOf(before)) === JSON.stringify(structureOf(expr))) continue;
      const [was, is] = [before, expr].map((one) => `\`${spellField(one)}\``);
      (siteOf(path) ?? site).report(
        "lookup-changed",
        `the field ${quote(path.join("."))} ${changes(was, is)}`,
        NO_GOING_BACK,
      );
    }
  }
}
