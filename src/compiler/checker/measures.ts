import { quote } from "../../base/wording.ts";
import type { Field } from "../../kernel/types.ts";
import { SCALAR_TYPES } from "../../kernel/types.ts";
import { ORDERED_TYPES } from "../../plan/expressions/expr.ts";
import type { AggregateSpec, MeasureSpec } from "../../plan/options.generated.ts";
import type { Measure } from "../../plan/plan.ts";
import { suggest } from "../../spec/diagnostics/near.ts";
import { byName, findColumn, findTyped, hasType, type Scope } from "../../spec/scope.ts";
import { forbid, type Site } from "../../spec/site.ts";
import { checkCycles } from "./cycles.ts";
import { readWhere } from "./where.ts";

const NUMBER_TYPES = ["integer", "float", "numeric", "bignumeric"];
const TAKES = {
  sum: NUMBER_TYPES,
  avg: NUMBER_TYPES,
  min: ORDERED_TYPES,
  max: ORDERED_TYPES,
  percentile: ORDERED_TYPES,
  count_distinct: SCALAR_TYPES,
};
const FUNCTIONS = ["count", "ratio", ...(Object.keys(TAKES) as (keyof typeof TAKES)[])] as const;

export interface CheckedMeasure {
  readonly measure: Measure;
  /** Its column in the result. */
  readonly field: Field;
}

export function readMeasures(specs: AggregateSpec["measures"] = {}, site: Site, scope: Scope): CheckedMeasure[] {
  const checked = Object.entries(specs).flatMap(([name, written]): CheckedMeasure | [] => {
    const spec = written === "count" ? { count: true } : written;
    const result = readMeasure(name, spec, site.at(name), scope);
    const where = readWhere(spec.where, site.at(name, "where"), scope);
    return result ? { ...result, measure: { ...result.measure, ...(where && { where }) } } : [];
  });

  const fields = byName(checked.map(({ field }) => field));
  const ratios = checked.flatMap(({ measure }) =>
    measure.kind === "ratio"
      ? { name: measure.name, uses: [measure.numerator, measure.denominator], site: site.at(measure.name) }
      : [],
  );
  for (const ratio of ratios) {
    ratio.uses.forEach((name, index) => {
      const here = ratio.site.at("ratio", index);
      const operand = fields.get(name);
      if (operand) hasType(operand, here, '"ratio"', NUMBER_TYPES);
      else if (!site.at(name).node)
        here.report(
          "unknown-column",
          `"ratio" names ${quote(name)}, which is not a measure`,
          suggest(name, fields.keys()),
        );
    });
  }
  checkCycles(ratios, "measure");
  return checked;
}

function readMeasure(name: string, spec: MeasureSpec, site: Site, scope: Scope): CheckedMeasure | undefined {
  const [kind, ...others] = FUNCTIONS.filter((key) => spec[key] !== undefined && spec[key] !== false);
  if (!kind)
    return site
      .at("function")
      .report("missing-key", `the measure ${quote(name)} needs a function`, `choose from ${FUNCTIONS.join(", ")}`);
  forbid(spec, site, others, `cannot stand beside "${kind}": a measure has one function`);
  if (kind !== "percentile") forbid(spec, site, ["p"], 'is only for "percentile"');
  const counted: Field = { name, type: "integer", mode: "required" };
  const nullable = (type: Field["type"]): Field => ({ name, type, mode: "nullable" });

  if (kind === "ratio") {
    forbid(spec, site, ["where"], "belongs on the measures that a ratio divides");
    const [numerator, denominator] = spec.ratio ?? [];
    return { measure: { name, kind, numerator, denominator }, field: nullable("float") };
  }
  const column = spec[kind];
  if (typeof column !== "string") return { measure: { name, kind: "count" }, field: counted };
  if (kind === "count") {
    findColumn(scope, column, site.at(kind), '"count" names');
    return { measure: { name, kind, column }, field: counted };
  }
  const input = findTyped(scope, column, site.at(kind), `"${kind}"`, TAKES[kind]);
  if (!input) return undefined;
  const field = kind === "count_distinct" ? counted : nullable(kind === "avg" ? "float" : input.type);
  if (kind !== "percentile") return { measure: { name, kind, column }, field };
  if (spec.p === undefined)
    site.at("p").report("missing-key", `the percentile ${quote(name)} needs "p", from 0 to 100`);
  return { measure: { name, kind, column, p: spec.p ?? 0 }, field };
}
