import { namesAt, type Site } from "./site.ts";
import { entriesOf, itemsOf } from "./yaml/parse.ts";

/** A table's entry in `tables`, or the job if it has none. */
export function tableSite(root: Site, table: string): Site {
  const own = root.at("tables", table);
  return own.node ? own : root;
}

/** The option that says where a sink writes, or else `fallback`. */
export function destinationSite(sink: Site, fallback = sink): Site {
  return ["table", "path", "prefix", "key"].map((key) => sink.at(key)).find(({ node }) => node) ?? fallback;
}

const columnKeys = (level: Site): string[] =>
  [...(entriesOf(level.node)?.keys() ?? [])].filter((key) => /^(field|schema_file)/.test(key));

/** Finds where the job or a table declares a column, unless that is in a schema file. */
export function declarationSites(level: Site): (path: readonly string[]) => Site | undefined {
  const shorthands = columnKeys(level)
    .filter((key) => key.startsWith("field_"))
    .flatMap((key) => {
      const { node } = level.at(key);
      return namesAt(itemsOf(node)?.map(({ text = "" }) => text) ?? node?.text, level.at(key));
    });
  const short = new Map(shorthands.map(({ name, site }) => [name, site]));
  return (path) =>
    level.at("fields", path[0]).node ? level.at(...path.flatMap((name) => ["fields", name])).key : short.get(path[0]);
}

/** Finds where a column of a table's schema is declared, or else where it would be. */
export function columnSites(root: Site, table: string): (path: readonly string[]) => Site {
  const own = tableSite(root, table);
  const [inTable, inJob] = [own, root].map(declarationSites);
  const file = [own, root].map((level) => level.at("schema_file")).find(({ node }) => node);
  const fallback = own.at("aggregate").node
    ? own.at("aggregate")
    : (file ?? own.at(...columnKeys(own).slice(0, 1))).key;
  return (path) => {
    const measure = own.at("aggregate", "measures", path[0]);
    return measure.node ? measure.key : (inTable(path) ?? inJob(path) ?? fallback);
  };
}
