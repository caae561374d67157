import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { compileEach } from "../../compiler/compile.ts";
import { artefacts, KERNEL_FILE, kernelModule, libraryName, MARK } from "../../compiler/emit/artefacts.ts";
import { LIBRARY_NAMES, libraryFile } from "../../kernel/libraries.ts";
import { librariesOf } from "../../plan/libraries.ts";
import type { CheckedPlan } from "../../plan/plan.ts";
import { onlyTable } from "../../plan/queries.ts";
import { findSpecs } from "../specs/find-specs.ts";
import { readBytes } from "../specs/read-bytes.ts";

/** A file that is stale, missing (no `before`) or left over (no `after`). */
export interface Change {
  readonly path: string;
  readonly before?: string;
  readonly after?: string;
}

export async function* changesUnder(out: string, plans: readonly CheckedPlan[]): AsyncGenerator<Change> {
  for (const plan of plans) {
    for (const [name, make] of Object.entries(artefacts))
      yield* changeOf(join(out, plan.name, name), await make(plan, onlyTable(plan)));
  }
  if (plans.length > 0) yield* changeOf(join(out, KERNEL_FILE), kernelModule);
  const libraries = new Set(plans.flatMap(librariesOf));
  for (const name of LIBRARY_NAMES.filter((name) => libraries.has(name)))
    yield* changeOf(join(out, libraryName(name)), `// ${MARK}\n${readFileSync(libraryFile(name), "utf8")}`);
  for (const path of await findLeftovers(out, plans)) yield { path, before: readFileSync(path, "utf8") };
}

function changeOf(path: string, after: string): Change[] {
  // Git on Windows checks files out with CRLF.
  const before = readBytes(path)?.toString().replaceAll("\r\n", "\n");
  return before === after ? [] : [{ path, before, after }];
}

/** The files that `generate` once wrote under `out` for jobs that are gone. */
async function findLeftovers(out: string, plans: readonly CheckedPlan[]): Promise<string[]> {
  if (!existsSync(out)) return [];
  const wanted = new Set(plans.map(({ name }) => name));
  const others = readdirSync(out, { withFileTypes: true })
    .filter((entry) => entry.isDirectory() && !wanted.has(entry.name))
    .map(({ name }) => ({ name, files: generatedFiles(join(out, name)) }))
    .filter(({ files }) => files.length > 0);
  if (others.length === 0) return [];
  const mayExist = await jobsAround(plans);
  return others.flatMap(({ name, files }) => (mayExist(name) ? [] : files));
}

/** JSON has no room for the mark, so `schema.json` goes by the files beside it. */
function generatedFiles(folder: string): string[] {
  const files = readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && Object.hasOwn(artefacts, entry.name))
    .map(({ name }) => join(folder, name));
  const marked = files.filter((file) => readFileSync(file, "utf8").startsWith(MARK, "// ".length));
  return marked.length > 0 ? files.filter((file) => marked.includes(file) || file.endsWith(".json")) : [];
}

/** A command may name only some of a project's specs, and the others' files are not left over. */
async function jobsAround(plans: readonly CheckedPlan[]): Promise<(name: string) => boolean> {
  const { files, read } = await findSpecs([".", ...new Set(plans.map(({ file }) => dirname(file)))]);
  const { jobs, broken } = compileEach(files, read);
  const names = new Set(jobs.map(({ plan }) => plan.name));
  const unread = [...broken].map((file) => `${basename(file)}\n${read(file)}`);
  return (name) => names.has(name) || unread.some((text) => text.includes(name));
}
