import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { compileEach } from "../../compiler/compile.ts";
import { forTable } from "../../compiler/converter/one-table.ts";
import { artefacts, folderOf, KERNEL_FILE, kernelModule, libraryName, MARK } from "../../compiler/emit/artefacts.ts";
import { LIBRARY_NAMES, libraryFile, type LibraryName } from "../../kernel/libraries.ts";
import { librariesOf } from "../../plan/needs.ts";
import type { CheckedPlan } from "../../plan/plan.ts";
import { findSpecs } from "../specs/find-specs.ts";
import { readBytes } from "../specs/read-bytes.ts";

/** A file that is stale, missing (no `before`) or left over (no `after`). */
export interface Change {
  readonly path: string;
  readonly before?: string;
  readonly after?: string;
}

export async function* changesUnder(out: string, plans: readonly CheckedPlan[]): AsyncGenerator<Change> {
  const folders = new Set<string>();
  for (const plan of plans) {
    for (const table of plan.tables) {
      const folder = join(out, ...folderOf(plan, table));
      folders.add(folder);
      for (const [name, make] of Object.entries(artefacts))
        yield* changeOf(join(folder, name), await make(plan, table, resolve(folder)));
    }
  }
  if (plans.length > 0) yield* changeOf(join(out, KERNEL_FILE), kernelModule);
  const libraries = new Set(
    plans.flatMap((plan) => plan.tables.flatMap((table) => librariesOf(forTable(plan, table)))),
  );
  for (const name of libraries)
    yield* changeOf(join(out, libraryName(name)), `// ${MARK}\n${readFileSync(libraryFile(name), "utf8")}`);

  const { leftOver, others } = await otherFiles(out, plans, folders);
  const isImported = (name: LibraryName): boolean =>
    others.some((file) => readFileSync(file, "utf8").includes(`/${libraryName(name)}"`));
  const unused = LIBRARY_NAMES.filter(
    (name) => !libraries.has(name) && isMarked(join(out, libraryName(name))) && !isImported(name),
  );
  for (const path of [...leftOver, ...unused.map((name) => join(out, libraryName(name)))])
    yield { path, before: readFileSync(path, "utf8") };
}

function changeOf(path: string, after: string): Change[] {
  // Git on Windows checks files out with CRLF.
  const before = readBytes(path)?.toString().replaceAll("\r\n", "\n");
  return before === after ? [] : [{ path, before, after }];
}

/** What `generate` once wrote outside these folders: for jobs and tables that are gone, and for jobs that were not named. */
async function otherFiles(
  out: string,
  plans: readonly CheckedPlan[],
  folders: ReadonlySet<string>,
): Promise<{ leftOver: string[]; others: string[] }> {
  const jobs = (existsSync(out) ? foldersIn(out) : []).map((job) => {
    // With a kernel of its own, it is another command's `--out`.
    const tables = existsSync(join(job, KERNEL_FILE)) ? [] : foldersIn(job);
    return { name: basename(job), files: [job, ...tables].filter((one) => !folders.has(one)).flatMap(generatedFiles) };
  });
  const named = new Set(plans.map(({ name }) => name));
  const unnamed = jobs.filter(({ name, files }) => !named.has(name) && files.length > 0);
  const mayExist = unnamed.length > 0 ? await jobsAround(plans) : () => false;
  const kept = new Set(unnamed.filter(({ name }) => mayExist(name)));
  return {
    leftOver: jobs.flatMap((job) => (kept.has(job) ? [] : job.files)),
    others: [...kept].flatMap(({ files }) => files),
  };
}

function foldersIn(folder: string): string[] {
  const entries = readdirSync(folder, { withFileTypes: true });
  return entries.filter((entry) => entry.isDirectory()).map(({ name }) => join(folder, name));
}

const isMarked = (file: string): boolean => !!readBytes(file)?.toString().startsWith(MARK, "// ".length);

/** JSON has no room for the mark, so `schema.json` goes by the files beside it. */
function generatedFiles(folder: string): string[] {
  const files = readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && Object.hasOwn(artefacts, entry.name))
    .map(({ name }) => join(folder, name));
  const marked = files.filter(isMarked);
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
