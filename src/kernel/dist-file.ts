import { fileURLToPath } from "node:url";

/** A file that the build made. This code lies two folders deep, both in `src/kernel/` and in `dist/chunks/`. */
export function distFile(name: string): string {
  return fileURLToPath(new URL(`../../dist/${name}`, import.meta.url));
}
