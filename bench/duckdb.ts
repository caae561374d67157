import { createRequire } from "node:module";
import { DuckDBInstance } from "@duckdb/node-api";
import { remove, type Contender } from "./harness.ts";

const OFFLINE = { autoinstall_known_extensions: "false" };

/** DuckDB as a process of its own, on all cores, and free to reorder rows, which makes it faster. */
export function duckdb(folder: string, sql: string, outputs: string[], database = ":memory:"): Contender {
  const library = createRequire(import.meta.url).resolve("@duckdb/node-api");
  const settings = { ...OFFLINE, preserve_insertion_order: "false" };
  const script = `require(${JSON.stringify(library)}).DuckDBInstance.create(process.argv[2], ${JSON.stringify(settings)})
    .then(async (db) => { const c = await db.connect(); await c.run(process.argv[1]); c.closeSync(); db.closeSync(); })`;
  return {
    name: "DuckDB",
    command: [process.execPath, "-e", script, sql, database],
    prepare: () => remove(folder, ...outputs),
  };
}

/** Throws unless two relations hold the same rows, in any order, and at least one. Paths in them start at `folder`. */
export async function assertSameRows(folder: string, ours: string, theirs: string): Promise<void> {
  const database = await DuckDBInstance.create(":memory:", OFFLINE);
  const connection = await database.connect();
  await connection.run(`SET file_search_path = '${folder.replaceAll("'", "''")}'`);
  const digest = async (relation: string): Promise<string> =>
    (await connection.runAndReadAll(`SELECT count(*), sum(hash(t)) FROM ${relation} AS t`))
      .getRows()[0]
      .join(" rows, digest ");
  const [one, other] = [await digest(ours), await digest(theirs)];
  connection.closeSync();
  database.closeSync();
  if (one !== other || one.startsWith("0 ")) throw new Error(`the rows differ: ours ${one}; theirs ${other}`);
}

const TYPES: Record<string, string> = { integer: "BIGINT", float: "DOUBLE", string: "VARCHAR" };

/** DuckDB's `columns` argument for a spec's `fields` of plain types. */
export function duckdbColumns(fields: Record<string, string>): string {
  const columns = Object.entries(fields).map(([name, type]) => `"${name}": '${TYPES[type] ?? type.toUpperCase()}'`);
  return `{${columns.join(", ")}}`;
}

export function jsonRows(path: string, fields: Record<string, string>): string {
  return `read_json('${path}', format = 'newline_delimited', hive_partitioning = false, columns = ${duckdbColumns(fields)})`;
}
