import { type Template, timeFormatOf } from "../../plan/expressions/expr.ts";

/** The files that a path template may have given, with `rename` applied to its pattern. */
export async function filesOf(
  folder: string,
  template: Template,
  rename = (pattern: string): string => pattern,
): Promise<string[]> {
  const { escapePath, glob } = await import("tinyglobby");
  const parts = template.map((part) => {
    if (part.kind === "text") return escapePath(part.text);
    // A path, and a time's format, may name folders too.
    if (part.kind === "context" && part.name === "source.path") return "{*,*/**/*}";
    return timeFormatOf(part)?.replace(/[^/]+/g, "*") || "*";
  });
  return glob(rename(parts.join("")), { cwd: folder, absolute: true, expandDirectories: false });
}
