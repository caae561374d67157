import { isAbsolute } from "node:path";
import { fingerprint } from "../../base/hash.ts";
import { type Code, js, list } from "../../base/javascript.ts";
import { calls, convert, element } from "../../plan/expressions/expr.ts";
import type { Lookup, LookupTable } from "../../plan/lookups.ts";
import type { Column, Conversion } from "../../plan/plan.ts";
import { quotesInput } from "../../plan/queries.ts";
import { ALL_ROWS } from "../../plan/records.ts";
import { variablesIn } from "../../plan/variables.ts";
import { columnCode } from "./columns.ts";
import { schemaConversion } from "./index.ts";
import { Scope } from "./scope.ts";
import { converterCode, factoryOf } from "./source.ts";

/** What a generated module must declare, if its lookups' folders are relative: the folder in which it lies. */
export const MODULE_FOLDER = js`moduleFolder`;

/** The lookups that each generated function has called so far. It is known by its declarations. */
const called = new WeakMap<object, Map<string, { file: Code; find: Code }>>();

/** From a `Text` that is not null to the `Text` of its record, or null. */
export function lookupCode(scope: Scope, lookup: Lookup, key: Code): Code {
  const known = called.get(scope.declarations) ?? new Map<string, { file: Code; find: Code }>();
  called.set(scope.declarations, known);
  let codes = known.get(lookup.name);
  if (!codes) {
    const file = scope.constant("lookupFile", fileCode(scope, scope.conversion, lookup));
    const finder = lookup.table ? scope.call("tableFinder", file) : maxMindCode(scope, lookup, file);
    known.set(lookup.name, (codes = { file, find: scope.constant(`find_${lookup.name}`, finder) }));
  }
  return js`${codes.find}(${key})`;
}

/** Makes a converter load the lookups that it calls, before its first record. */
export function withLookups(scope: Scope, converter: Code): Code {
  const files = [...(called.get(scope.declarations)?.values() ?? [])].map(({ file }) => file);
  return files.length > 0 ? scope.call("loadingFirst", converter, list(files)) : converter;
}

/** The text of `(kernel, env) => LookupFile[]`. */
export function lookupFilesSource(job: Conversion): string {
  const scope = new Scope(schemaConversion(job, []));
  return factoryOf(scope, list((job.lookups ?? []).map((lookup) => fileCode(scope, job, lookup)))).text;
}

function fileCode(scope: Scope, job: Conversion, lookup: Lookup): Code {
  const { name, file, folder, table } = lookup;
  const path = [...(isAbsolute(folder) ? [] : [MODULE_FOLDER]), js`${folder}`, scope.data(file)];
  if (!table) return scope.call("maxMindFile", js`${{ name, path, reading: [] }}`);
  const conversion = tableConversion(job, name, table);
  const source = converterCode(conversion, [
    { ...ALL_ROWS, columns: [table.key, ...lookup.fields.map(({ name }) => name)] },
  ]);
  const variables = variablesIn([conversion, table]).map((variable) => scope.call("fromEnv", js`env`, variable));
  const { columns, ...layout } = table;
  const optional = columns.filter(({ expr }) => calls(expr, "orDefault")).map(({ name }) => name);
  return scope.call(
    "tableFile",
    js`${{ name, path, reading: [fingerprint([source.text, layout]), ...variables] }}`,
    { ...layout, optional, quotes: quotesInput(conversion) },
    js`() => (${source})(kernel, env)`,
  );
}

function tableConversion(
  { timezone, separator }: Conversion,
  name: string,
  { format, columns }: LookupTable,
): Conversion {
  return { name, timezone, separator, format, parse: [], tables: [{ name, columns }] };
}

/** A database has too many records to convert them all, so each is converted when it is found, as a `record` column. */
function maxMindCode(scope: Scope, { name, fields }: Lookup, file: Code): Code {
  const expr = convert<never>("record", [element("raw")]);
  const column: Column = { name, type: "record", mode: "nullable", fields, expr, output: true };
  const placed = scope.place(column, name);
  const code = columnCode({ ...placed, scope, label: name, wanted: [], siblings: [], needs: () => "text" });
  return scope.call("maxMindFinder", file, placed.slot, js`() => ${code}`);
}
