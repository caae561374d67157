import { createRequire } from "node:module";
import { dirname, join } from "node:path";

/** A file that the build made, whether this code runs from there or from its source. */
export function distFile(name: string): string {
  return join(dirname(createRequire(import.meta.url).resolve("rowcast/package.json")), "dist", name);
}
