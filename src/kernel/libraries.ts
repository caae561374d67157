/** Third parties' code, which only the jobs that need it load. The build makes one file of each. */
import { createRequire } from "node:module";
import { distFile } from "./dist-file.ts";

interface Libraries {
  isbot: typeof import("isbot");
  "mmdb-lib": typeof import("mmdb-lib");
  tldts: typeof import("tldts");
  "ua-parser-js": typeof import("ua-parser-js");
}

export const LIBRARY_NAMES = ["isbot", "mmdb-lib", "tldts", "ua-parser-js"] as const;
export type LibraryName = (typeof LIBRARY_NAMES)[number];

const loaded: Partial<Libraries> = {};

export const libraryFile = (name: LibraryName): string => distFile(`libraries/${name}.cjs`);

export function library<Name extends LibraryName>(name: Name): Libraries[Name] {
  return (loaded[name] ??= createRequire(libraryFile(name))(libraryFile(name)) as Libraries[Name]);
}

/** Generated code runs where Rowcast is not installed, so it brings its own copies. */
export function useLibraries(copies: Partial<Libraries>): void {
  Object.assign(loaded, copies);
}
