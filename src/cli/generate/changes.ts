import { readFileSync } from "node:fs";
import { join } from "node:path";
import { artefacts, type Content } from "../../compiler/emit/artefacts.ts";
import type { Plan } from "../../compiler/plan.ts";
import { readBytes } from "../read-bytes.ts";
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
      const wanted = await make(plan);
      const found = readBytes(path);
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
