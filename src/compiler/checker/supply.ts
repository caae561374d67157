const knownFields = (_: Format): string[] | undefined => undefined;
import type { Format } from "../../kernel/types.ts";
import { quote, suggest } from "../diagnostics/near.ts";
import type { Column, Conversion } from "../plan.ts";
import type { Declaration } from "./declarations.ts";
import type { Site } from "./site.ts";

/** Where a format's fields are known, reports each column that it could never fill. */
export function checkSupply(
  { format, parse, separator, columns }: Conversion,
  declarations: readonly Declaration[],
  source: Site,
): void {
  const outer = fieldsOf(format);
  const parsed = new Map(parse.map(({ field, format }) => [field, fieldsOf(format)]));
  const missing = (name: string, site: Site, kind: Format["kind"], names: Iterable<string>): void =>
    site.report("unknown-field", `the ${kind} format gives no field ${quote(name)}`, suggest(name, names));

  if (!outer) return;
  for (const { field } of parse) {
    if (!outer.has(field) && !nestedIn(field, "."))
      missing(field, source.at("parse", field).key, format.kind, outer.names);
  }
  /** Whether a name lies inside a field that is parsed again. */
  function nestedIn(name: string, joint: string): boolean {
    return [...parsed].some(([field, inner]) => {
      const prefix = field.replaceAll(".", joint) + joint;
      return name.startsWith(prefix) && (inner?.has(name.slice(prefix.length)) ?? true);
    });
  }
  const offered = (joint: string): string[] => [
    ...outer.names,
    ...[...parsed].flatMap(([field, inner]) => inner?.names.map((name) => field + joint + name) ?? []),
  ];

  columns.forEach(({ name, origin }: Column, index) => {
    const { site, nameSite } = declarations[index];
    if (origin.kind === "name" && !outer.has(name) && !nestedIn(name, separator)) {
      missing(name, nameSite, format.kind, offered(separator));
    }
    if (origin.kind !== "paths") return;
    origin.paths.forEach((path, position) => {
      const dotted = path
        .map((step) => (step.kind === "key" ? step.key : step.kind === "index" ? step.index : "*"))
        .join(".");
      if (!outer.has(dotted) && !nestedIn(dotted, "."))
        missing(dotted, site.at("from", position), format.kind, offered("."));
    });
  });
}

function fieldsOf(format: Format): { names: readonly string[]; has(name: string): boolean } | undefined {
  const names = knownFields(format);
  // People save headers in any case, so these formats match names loosely.
  const fold = (name: string): string =>
    format.kind === "csv" || format.kind === "tsv" ? name.trim().toLowerCase() : name;
  const folded = new Set(names?.map(fold));
  return names && { names, has: (name) => folded.has(fold(name)) };
}
