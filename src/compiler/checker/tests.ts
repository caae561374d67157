import type { SpecTest } from "../plan.ts";
import type { TestSpec } from "../spec/types.generated.ts";
import type { Site } from "./site.ts";

/** A test that failed validation is undefined. */
export function readTests(specs: readonly (TestSpec | undefined)[], site: Site): SpecTest[] {
  return specs.flatMap((spec, index): SpecTest | [] => {
    if (!spec) return [];
    const { name = `test ${index + 1}`, input, env, expect } = spec;
    const { file, start } = site.at(index).place;
    return {
      name,
      file: file.path,
      line: file.lineAt(start).number,
      input: typeof input === "string" ? input : input.map((line) => `${line}\n`).join(""),
      ...(env && { env }),
      expect: (Array.isArray(expect) ? { rows: expect } : expect) as SpecTest["expect"],
    };
  });
}
