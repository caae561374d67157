import { existsSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { WORTH_WORKERS } from "../pipeline/pool.ts";
import type { Job } from "./job.ts";

function sizeOf(path: string): number {
  try {
    return statSync(path).size;
  } catch {
    // The source reports it, or takes it as a glob.
    return 0;
  }
}

/** Whether the job plainly has much to read, so that workers can start while its state is being opened. */
export function hasLargeInput({ plan, source, options, replaces }: Job, stateFolder: string): boolean {
  if (source?.type !== "file" || source.start === "end" || options.from === "now") return false;
  if (!replaces && existsSync(stateFolder)) return false;
  return [source.path].flat().some((path) => sizeOf(resolve(dirname(plan.file), path)) >= WORTH_WORKERS.bytes);
}
