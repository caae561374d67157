import { dirname, relative, resolve } from "node:path";
import { EXIT, UserError } from "../../kernel/errors.ts";
import { fixedPart, GLOB_SIGN } from "../sources/file/listing.ts";
import type { Job } from "./job.ts";

/** Returns a check that refuses an output file which the job would read back as input. */
export async function guardAgainstOwnOutput({ source, plan }: Job): Promise<(path: string) => void> {
  const folder = dirname(plan.file);
  const patterns = source?.type === "file" ? [source.path].flat() : [];
  const matchers = await Promise.all(patterns.map((pattern) => matcherOf(folder, pattern)));
  return (path) => {
    const pattern = patterns.find((_pattern, index) => matchers[index](path));
    if (pattern === undefined) return;
    throw new UserError(
      `the output ${path} matches the input ${pattern}, so the job would read its own rows. Write it somewhere else`,
      EXIT.checkFailed,
    );
  };
}

async function matcherOf(folder: string, pattern: string): Promise<(path: string) => boolean> {
  const absolute = resolve(folder, pattern);
  if (!GLOB_SIGN.test(pattern)) return (path) => path === absolute;
  const { default: picomatch } = await import("picomatch");
  const base = fixedPart(folder, pattern);
  const matches = picomatch(relative(base, absolute));
  return (path) => path.startsWith(base) && matches(relative(base, path));
}
