import { statSync } from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { attempt } from "../../base/disk.ts";
import { fixedPart, GLOB_SIGN, inodeOf } from "../../connectors/file/listing.ts";
import { liveName } from "../../connectors/file/rotation.ts";
import { EXIT, UserError } from "../../kernel/errors.ts";
import { fixedText } from "../../plan/expressions/expr.ts";
import type { Job } from "../job/job.ts";
import { entriesUnder, realPlace } from "../job/links.ts";

/** Refuses a fixed output file which the job would read back as input, and returns that check for all others. */
export async function guardAgainstOwnOutput({ source, plan, sinks }: Job): Promise<(path: string) => void> {
  const writers = sinks.filter(({ options }) => options.type === "file");
  if (source?.type !== "file" || writers.length === 0) return () => {};
  const inputs = await Promise.all([source.path].flat().map((pattern) => inputOf(dirname(plan.file), pattern)));
  const withLiveName = (path: string): string[] => {
    const live = !source.snapshot && liveName(basename(path));
    return live ? [path, join(dirname(path), live)] : [path];
  };
  const passed = new Set<string>();
  const check = (path: string): void => {
    if (passed.has(path)) return;
    const real = realPlace(path);
    const reader = inputs.find(({ namesOf, matches }) =>
      withLiveName(real).flatMap(namesOf).flatMap(withLiveName).some(matches),
    );
    if (!reader) return void passed.add(path);
    const isDirect = withLiveName(path).some(reader.matches);
    throw new UserError(
      `the output ${path} matches the input ${reader.pattern} or a rotated copy of it${isDirect ? "" : ", through a link"}, ` +
        "so the job would read its own rows. Write it somewhere else",
      EXIT.checkFailed,
    );
  };
  for (const { destination, folder, locate } of writers) {
    const fixed = fixedText(destination);
    if (fixed !== undefined) check(resolve(folder, locate(fixed)));
  }
  return check;
}

interface Input {
  readonly pattern: string;
  readonly matches: (path: string) => boolean;
  /** The paths by which a search for the pattern can come to this real path. */
  readonly namesOf: (real: string) => string[];
}

async function inputOf(folder: string, pattern: string): Promise<Input> {
  const absolute = resolve(folder, pattern);
  const base = fixedPart(folder, pattern);
  const rest = relative(base, absolute);
  const glob = GLOB_SIGN.test(pattern) ? (await import("picomatch")).default(rest) : undefined;
  const matches = (path: string): boolean => path === absolute || !!glob?.(relative(base, path));
  const depth = rest.includes("**") ? Infinity : rest.split(sep).length - 1;

  const waysIn = [base, absolute];
  for (const [path, entry] of entriesUnder(base, depth)) if (entry.isSymbolicLink()) waysIn.push(path);
  const targets = waysIn.map((path) => join(realPlace(path), sep));
  const namesOf = (real: string): string[] => {
    const names = waysIn.flatMap((path, index) =>
      (real + sep).startsWith(targets[index]) ? join(path, relative(targets[index], real)) : [],
    );
    const inode = sharedInode(real);
    if (inode) for (const [path] of entriesUnder(base, depth)) if (sharedInode(path) === inode) names.push(path);
    return names;
  };
  return { pattern, matches, namesOf };
}

/** Only for a file that has hard links. */
function sharedInode(path: string): string | undefined {
  const stats = attempt(() => statSync(path, { bigint: true, throwIfNoEntry: false }));
  return stats?.isFile() && stats.nlink > 1 ? inodeOf(stats) : undefined;
}
