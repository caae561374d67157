import { basename, dirname, join, relative, resolve } from "node:path";
import { EXIT, UserError } from "../../kernel/errors.ts";
import { fixedText } from "../sinks/target.ts";
import { fixedPart, GLOB_SIGN } from "../sources/file/listing.ts";
import { liveName } from "../sources/file/rotation.ts";
import type { Job } from "./job.ts";

/** Refuses a fixed output file which the job would read back as input, and returns that check for all others. */
export async function guardAgainstOwnOutput({ source, plan, sinks }: Job): Promise<(path: string) => void> {
  const patterns = source?.type === "file" ? [source.path].flat() : [];
  const matchers = await Promise.all(patterns.map((pattern) => matcherOf(dirname(plan.file), pattern)));
  const readsRotated = source?.type === "file" && !source.snapshot;
  const check = (path: string): void => {
    const live = readsRotated && liveName(basename(path));
    const names = live ? [path, join(dirname(path), live)] : [path];
    const pattern = patterns.find((_pattern, index) => names.some(matchers[index]));
    if (pattern === undefined) return;
    throw new UserError(
      `the output ${path} matches the input ${pattern} or a rotated copy of it, so the job would read its own rows. ` +
        "Write it somewhere else",
      EXIT.checkFailed,
    );
  };
  for (const { options, destination, folder, locate } of sinks) {
    const fixed = fixedText(destination);
    if (options.type === "file" && fixed !== undefined) check(resolve(folder, locate(fixed)));
  }
  return check;
}

async function matcherOf(folder: string, pattern: string): Promise<(path: string) => boolean> {
  const absolute = resolve(folder, pattern);
  if (!GLOB_SIGN.test(pattern)) return (path) => path === absolute;
  const { default: picomatch } = await import("picomatch");
  const base = fixedPart(folder, pattern);
  const matches = picomatch(relative(base, absolute));
  return (path) => path.startsWith(base) && matches(relative(base, path));
}
