import { call, concat } from "../../plan/expressions/calls.ts";
import { type Expr, option, pattern } from "../../plan/expressions/expr.ts";
import type { TransformSpec } from "../../plan/options.generated.ts";
import { listOf, type Site } from "../../spec/site.ts";
import { readSecret } from "../../spec/templates.ts";
import { readPattern } from "./patterns.ts";
import { readText } from "./settings.ts";

/** `input` with these transforms applied to it. */
export function readTransforms(input: Expr, specs: TransformSpec | TransformSpec[] | undefined, site: Site): Expr {
  return listOf(specs).reduce((value, spec, index) => readTransform(value, spec, site.at(index)) ?? value, input);
}

function readTransform(input: Expr, spec: TransformSpec, site: Site): Expr | undefined {
  if (typeof spec === "string") return call(spec, input);
  const { hmac, extract, replace } = spec;
  if (Object.keys(spec).length > 1) {
    site.report("conflicting-options", "a transform does one thing", "make each an item of the list");
  }
  if (hmac !== undefined) return call("hmac", input, concat(readSecret(hmac, site.at("hmac"), "hmac")));
  if (extract !== undefined) {
    const found = readPattern(extract, site.at("extract"));
    return found && call("extract", input, pattern(found));
  }
  const found = replace && readPattern(replace[0], site.at("replace", 0));
  return found && call("replace", input, pattern(found), option(readText(replace[1], site.at("replace", 1))));
}
