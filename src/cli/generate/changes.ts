import { closeSync, openSync, readFileSync, readSync, statSync } from "node:fs";
import { join } from "node:path";
import { artefacts, type Content } from "../../compiler/emit/artefacts.ts";
import type { Plan } from "../../compiler/plan.ts";
import { findLeftovers } from "./leftovers.ts";

/** A file that is stale, missing (no `before`) or left over (no `after`). */
export interface Change {
  readonly path: string;
  readonly before?: string;
  readonly after?: string;
}

export async function* changesUnder(out: string, plans: readonly Plan[]): AsyncGenerator<Change> {
  for (const plan of plans) {
    for (const [name, make] of Object.entries(artefacts)) {
      const path = join(out, plan.name, name);
      const [found, wanted] = [readIfThere(path), await make(plan)];
      if (found && holds(found, wanted)) continue;
      // Git on Windows checks files out with CRLF.
      const [before, after] = [found?.toString().replaceAll("\r\n", "\n"), wanted.join("")];
      if (before !== after) yield { path, before, after };
    }
  }
  for (const path of await findLeftovers(out, plans)) yield { path, before: readFileSync(path, "utf8") };
}

function holds(found: Buffer, content: Content): boolean {
  let at = 0;
  return content.every((part) => part.equals(found.subarray(at, (at += part.length)))) && at === found.length;
}

let room = Buffer.alloc(0);

/** Valid until the next call: a buffer for each of thousands of files would keep the collector busy. */
function readIfThere(path: string): Buffer | undefined {
  const size = statSync(path, { throwIfNoEntry: false })?.size;
  if (size === undefined) return undefined;
  if (size > room.length) room = Buffer.allocUnsafe(2 * size);
  const descriptor = openSync(path, "r");
  try {
    return room.subarray(0, readSync(descriptor, room, 0, size, 0));
  } finally {
    closeSync(descriptor);
  }
}
