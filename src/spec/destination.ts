import { quote } from "../base/wording.ts";
import { nameFault } from "../kernel/syntax/names.ts";
import { strftime } from "../kernel/time/strftime.ts";
import { zoneNamed } from "../kernel/time/zone.ts";
import type { NameRule } from "../kernel/types.ts";
import { type Expr, type Template, timeFormatOf, type ValueType } from "../plan/expressions/expr.ts";
import type { Scope } from "./scope.ts";
import type { Site } from "./site.ts";
import { readTemplate } from "./templates.ts";

/** 2024-09-05T01:02:03Z, whose small numbers bring out any padding. */
const SAMPLE_EPOCH = 1_725_498_123;
const SAMPLES: Partial<Record<ValueType, string>> = {
  integer: "1",
  timestamp: "2024-09-05T01:02:03Z",
  datetime: "2024-09-05T01:02:03",
  date: "2024-09-05",
  time: "01:02:03",
};

function sampleOf(part: Expr): string {
  if (part.kind === "text") return part.text;
  const format = timeFormatOf(part);
  return format === undefined ? (SAMPLES[part.type] ?? "x") : strftime(format, SAMPLE_EPOCH, 0, zoneNamed("UTC"));
}

/**
 * Reads a destination's template, and reports it if its fixed text or its times would make an illegal name whatever a
 * row holds. `before` is what stands in front of it in the whole name.
 */
export function readDestination(text: string, site: Site, scope: Scope, rule: NameRule, before = ""): Template {
  const reported = site.ledger.findings.length;
  const template = readTemplate(text, site, scope);
  if (site.ledger.findings.length > reported) return template;

  const sample = template.map(sampleOf).join("");
  const fault = nameFault(rule, before + sample);
  const bare = template.some((part) => part.kind === "text" && /%[YymdHM]/.test(part.text));
  const timeHelp = "to use a row's time, write $<column.strftime('%Y%m%d')>";
  if (fault) {
    const isDecorator = rule === "bigquery" && sample.includes("$");
    const help = isDecorator
      ? 'in place of a "$" suffix, use "partition: {field: …, by: day}"'
      : bare
        ? timeHelp
        : undefined;
    const subject = sample === text ? `the name ${quote(text)}` : `this would give the name ${quote(sample)}: it`;
    site.report("bad-destination", `${subject} ${fault}`, help);
  } else if (bare) site.report("bare-time-format", `the "%" in ${quote(text)} is plain text here`, timeHelp);
  return template;
}
