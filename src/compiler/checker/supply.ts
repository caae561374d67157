import { quote } from "../../base/wording.ts";
import { RETIRED_FIELDS } from "../../kernel/formats/twitter-v2.ts";
import { derive, ifKnown, isSetting, type Setting } from "../../kernel/settings/settings.ts";
import { lackIn } from "../../kernel/settings/supply.ts";
import type { Format } from "../../kernel/types.ts";
import { nodesIn, readsOf } from "../../plan/expressions/expr.ts";
import type { Column, Conversion, FormatPlan } from "../../plan/plan.ts";
import { suggest } from "../../spec/diagnostics/near.ts";
import type { Site } from "../../spec/site.ts";
import type { Declaration } from "./declarations.ts";

/** The fields that a column reads from a record that has no nesting. */
function fieldsReadBy({ expr }: Column): (string | Setting)[] {
  return readsOf(expr).map((read) => (read.kind === "field" ? read.name : derive("flatName", read.path)));
}

const isReadByName = ({ expr }: Column): boolean => nodesIn(expr, "field").length > 0;

/** Tells a CSV format which fields the job reads, so that it can find its header under a title. */
export function withExpectations(
  { format, parse }: Pick<Conversion, "format" | "parse">,
  columns: readonly Column[],
): FormatPlan {
  if (format.kind !== "csv" && format.kind !== "tsv") return format;
  return { ...format, expects: [...new Set([...columns.flatMap(fieldsReadBy), ...parse.map(({ field }) => field)])] };
}

/** The options of a format that name its fields, unless one of them waits for the environment. */
function namingPart(format: FormatPlan): Format | undefined {
  switch (format.kind) {
    case "csv":
    case "tsv":
      return ifKnown({ kind: format.kind, columns: format.columns });
    case "regex":
      return ifKnown({ kind: format.kind, pattern: format.pattern });
    case "text":
      return { kind: format.kind };
    default:
      return ifKnown(format);
  }
}

/** Where a format's fields are known, reports each column that it could never fill. */
export function checkSupply(
  { format, parse, separator }: Conversion,
  columns: readonly Column[],
  declarations: readonly Declaration[],
  source: Site,
): void {
  const lack = lackIn({
    format: namingPart(format),
    parse: parse.map((layer) => ({ ...layer, format: namingPart(layer.format) })),
  });
  // A `parse` that failed validation may have been meant to supply anything.
  if (!lack || (source.at("parse").node && source.at("parse", "").excused)) return;

  const check = (name: string | Setting, joint: string | Setting, site: Site): void => {
    if (isSetting(name) || isSetting(joint)) return;
    const offered = lack(name, joint);
    if (!offered) return;
    const help = offered.length > 0 ? suggest(name, offered) : "name the pattern's groups, as in (?<name>…)";
    site.report("unknown-field", `the ${format.kind} format gives no field ${quote(name)}`, help);
  };
  for (const { field } of parse) check(field, ".", source.at("parse", field).key);
  columns.forEach((column, index) => {
    const { site, nameSite } = declarations[index];
    if (!isReadByName(column)) fieldsReadBy(column).forEach((name, at) => check(name, ".", site.at("from", at)));
    else if (!site.at("from").excused) check(column.name, separator, nameSite);
  });
}

/** Saved posts may be old enough to have these fields, but what X sends today does not. */
export function checkRetiredFields(
  { separator }: Conversion,
  columns: readonly Column[],
  declarations: readonly Declaration[],
): void {
  columns.forEach((column, index) => {
    const joint = isReadByName(column) ? separator : ".";
    const spell = (path: string): string => (isSetting(joint) ? path : path.replaceAll(".", joint));
    const retired = fieldsReadBy(column).map((name) => RETIRED_FIELDS.find((path) => spell(path) === name));
    if (!retired[0] || retired.includes(undefined)) return;
    const message = `X no longer sends ${quote(retired[0])}, so ${quote(column.name)} will always be null`;
    declarations[index].nameSite.report(
      "retired-field",
      message,
      'to keep the column without this warning, give it "value: null"',
    );
  });
}
