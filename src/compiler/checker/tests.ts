import { quote } from "../../base/wording.ts";
import { parseLiteral } from "../../kernel/values/literal.ts";
import type { TestSpec } from "../../plan/options.generated.ts";
import type { SpecTest } from "../../plan/plan.ts";
import { isError } from "../../spec/diagnostics/diagnostic.ts";
import { suggest } from "../../spec/diagnostics/near.ts";
import type { Site } from "../../spec/site.ts";

/** A test that failed validation is undefined. */
export function readTests(specs: readonly (TestSpec | undefined)[], site: Site, tables: readonly string[]): SpecTest[] {
  return specs.flatMap((spec, index): SpecTest | [] => {
    if (!spec) return [];
    const { name = `test ${index + 1}`, input, expect, ...context } = spec;
    if (context.time !== undefined && "fault" in parseLiteral("timestamp", context.time, "UTC")) {
      site.at(index, "time").report("invalid-value", `${quote(context.time)} is not a timestamp`);
    }
    const table = Array.isArray(expect) ? undefined : expect.table;
    const isExcused = site.ledger.findings.some(isError);
    if (table !== undefined && !tables.includes(table) && !isExcused)
      site
        .at(index, "expect", "table")
        .report("unknown-table", `the job has no table ${quote(table)}`, suggest(table, tables));
    if (table === undefined && tables.length > 1)
      site
        .at(index, "expect")
        .report(
          "missing-key",
          'the job has several tables, so "expect" needs "table"',
          `choose from ${tables.join(", ")}`,
        );
    const { file, start } = site.at(index).place;
    return {
      name,
      file: file.path,
      line: file.lineAt(start).number,
      input: typeof input === "string" ? input : input.map((line) => `${line}\n`).join(""),
      ...context,
      expect: (Array.isArray(expect) ? { rows: expect } : expect) as SpecTest["expect"],
    };
  });
}
