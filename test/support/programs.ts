import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** Looks in `folders`, in Debian's folders and on PATH. */
export function program(name: string, folders: string[] = []): string {
  const all = [...folders, "/usr/sbin", "/usr/bin", ...(process.env.PATH ?? "").split(delimiter)];
  const path = all.map((folder) => join(folder, name)).find(existsSync);
  if (!path) throw new Error(`${name} is not installed`);
  return path;
}
