import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { oneLine } from "../../base/builder.ts";
import { fingerprint } from "../../base/hash.ts";
import { schemaConversion } from "../../compiler/converter/index.ts";
import { converterSource } from "../../compiler/converter/source.ts";
import { distFile } from "../../kernel/dist-file.ts";
import { EXIT, UserError } from "../../kernel/errors.ts";
import { libraryFile, type LibraryName } from "../../kernel/libraries.ts";
import { type Setting, settingVariables } from "../../kernel/settings/settings.ts";
import { DICTIONARY_FILE, DICTIONARY_NOTICE } from "../../kernel/words/dictionary-format.ts";
import { librariesOf } from "../../plan/libraries.ts";
import type { CheckedPlan, CheckedTable } from "../../plan/plan.ts";
import { onlyTable } from "../../plan/queries.ts";
import { ALL_ROWS, layoutOf } from "../../plan/records.ts";
import { rowVariables } from "../../plan/variables.ts";
import { havingOf, inputOf, pieceTestsOf, shapeOf, timeColumnOf } from "../aggregate/shape.ts";
import type { JobConverters, JobFacts } from "./job/definition.ts";
import { whyUnsplittable } from "./job/splitting.ts";

export const JOB_FILE = "job.mjs";

export interface Bundle {
  readonly facts: JobFacts<Setting>;
  /** The files that a mapper needs. */
  readonly files: readonly string[];
  /** The environment variables that the steps read. */
  readonly variables: readonly string[];
  write(folder: string): void;
}

export function bundleOf(plan: CheckedPlan): Bundle {
  const table = onlyTable(plan);
  if (!table.aggregate) throw new UserError(`${plan.name} has no \`aggregate\` to run on a cluster`, EXIT.checkFailed);
  const { name, maxRejects, rejects } = plan;
  const shape = shapeOf(plan, table);
  const layout = layoutOf(plan);
  const converters = convertersOf(plan, table);
  const program = readFileSync(distFile("job-runtime.js"), "utf8");
  const libraries = librariesOf(plan).map(librarySource).join("");
  const facts: JobFacts<Setting> = {
    name,
    fingerprint: fingerprint([program, libraries, shape, converters.input, converters.pieceTests]),
    settingVariables: settingVariables({ ...plan, sinks: [] }),
    layout,
    readsObjects: plan.source?.options.type === "s3",
    unsplittable: whyUnsplittable(layout),
    shape,
    eventTime: timeColumnOf(table),
    columns: table.schema.map((field) => field.name),
    maxRejects,
    rejects,
  };
  const japanese = shape.explode?.by.kind === "japanese";
  return {
    facts,
    files: japanese ? [JOB_FILE, DICTIONARY_FILE] : [JOB_FILE],
    variables: rowVariables(plan),
    write(folder) {
      mkdirSync(folder, { recursive: true });
      writeFileSync(join(folder, JOB_FILE), scriptOf(program, libraries, facts, converters));
      if (!japanese) return;
      for (const file of [DICTIONARY_FILE, DICTIONARY_NOTICE]) copyFileSync(distFile(file), join(folder, file));
    },
  };
}

function convertersOf(plan: CheckedPlan, table: CheckedTable): JobConverters<string> {
  const having = havingOf(plan, table);
  const pieceTests = pieceTestsOf(plan, table);
  const delimited = (encoding: "csv" | "tsv"): string =>
    converterSource(schemaConversion(plan, table.schema), [{ ...ALL_ROWS, encoding }]);
  return {
    input: converterSource(plan, [inputOf(table)]),
    ...(pieceTests && { pieceTests }),
    ...(having && { having: converterSource(having.conversion, having.outputs) }),
    csv: delimited("csv"),
    tsv: delimited("tsv"),
  };
}

function librarySource(name: LibraryName): string {
  return `runtime.useLibraries({ "${name}": load(function (module, exports, require) {
${readFileSync(libraryFile(name), "utf8")}}) });
`;
}

function scriptOf(
  program: string,
  libraries: string,
  facts: JobFacts<Setting>,
  converters: JobConverters<string>,
): string {
  return `// The Rowcast job ${oneLine(facts.name)}, written by \`rowcast bundle\`. See \`node ${JOB_FILE} --help\`.
import { createRequire } from "node:module";

function load(code) {
  const module = { exports: {} };
  code(module, module.exports, createRequire(import.meta.url), process.argv[1]);
  return module.exports;
}

const runtime = load(function (module, exports, require, __filename) {
${program}
});
${libraries}
runtime.main(${JSON.stringify(facts, undefined, 2)}, {
${Object.entries(converters)
  .map(([role, source]) => `${role}: ${source},`)
  .join("\n")}
});
`;
}
