import { flatName } from "../../kernel/formats/binding.ts";
import { headerMatcher } from "../../kernel/formats/csv-header.ts";
import { knownFields } from "../../kernel/formats/fields.ts";
import { RETIRED_FIELDS } from "../../kernel/formats/twitter-v2.ts";
import type { Format } from "../../kernel/types.ts";
import { suggest } from "../diagnostics/near.ts";
import type { Column, Conversion } from "../plan.ts";
import { quote } from "../quote.ts";
import type { Declaration } from "./declarations.ts";
import type { Site } from "./site.ts";

/** The fields that a column reads from a record that has no nesting. */
function fieldsReadBy({ name, origin }: Column): string[] {
  if (origin.kind === "value") return [];
  return origin.kind === "name" ? [name] : origin.paths.map((path) => flatName({ slot: 0, column: name, path }));
}

/** Tells a CSV format which fields the job reads, so that it can find its header under a title. */
export function withExpectations(
  { format, parse }: Pick<Conversion, "format" | "parse">,
  columns: readonly Column[],
): Format {
  if (format.kind !== "csv" && format.kind !== "tsv") return format;
  return { ...format, expects: [...new Set([...columns.flatMap(fieldsReadBy), ...parse.map(({ field }) => field)])] };
}

interface Offer {
  readonly names: readonly string[];
  has(name: string): boolean;
}

function offerOf(format: Format): Offer | undefined {
  const names = knownFields(format);
  if (!names) return undefined;
  const cells = format.kind === "csv" || format.kind === "tsv" ? headerMatcher(names) : undefined;
  const exact = new Set(names);
  return { names, has: (name) => exact.has(name) || !!cells?.(name).length };
}

/** Where a format's fields are known, reports each column that it could never fill. */
export function checkSupply(
  { format, parse, separator, columns }: Conversion,
  declarations: readonly Declaration[],
  source: Site,
): void {
  const outer = offerOf(format);
  // A `parse` that failed validation may have been meant to supply anything.
  if (!outer || (source.at("parse").node && source.at("parse", "").excused)) return;
  const layers = parse.map(({ field, format }) => ({ field, inner: offerOf(format) }));

  const check = (name: string, joint: string, site: Site): void => {
    const prefixed = layers.map(({ field, inner }) => ({ prefix: field.replaceAll(".", joint) + joint, inner }));
    if (outer.has(name)) return;
    if (
      prefixed.some(({ prefix, inner }) => name.startsWith(prefix) && (inner?.has(name.slice(prefix.length)) ?? true))
    )
      return;
    const offered = [
      ...outer.names,
      ...prefixed.flatMap(({ prefix, inner }) => inner?.names.map((it) => prefix + it) ?? []),
    ];
    const help = offered.length > 0 ? suggest(name, offered) : "name the pattern's groups, as in (?<name>…)";
    site.report("unknown-field", `the ${format.kind} format gives no field ${quote(name)}`, help);
  };
  for (const { field } of parse) check(field, ".", source.at("parse", field).key);
  columns.forEach((column, index) => {
    const { site, nameSite } = declarations[index];
    if (column.origin.kind !== "name")
      fieldsReadBy(column).forEach((name, at) => check(name, ".", site.at("from", at)));
    else if (!site.at("from").excused) check(column.name, separator, nameSite);
  });
}

/** Saved posts may be old enough to have these fields, but what X sends today does not. */
export function checkRetiredFields({ separator, columns }: Conversion, declarations: readonly Declaration[]): void {
  columns.forEach((column, index) => {
    const spell = (path: string): string => (column.origin.kind === "name" ? path.replaceAll(".", separator) : path);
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
