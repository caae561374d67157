import { structuredPatch } from "diff";
import type { Change } from "./changes.ts";

const MAX_LINES = 40;
const MAX_WIDTH = 200;

/** A unified diff for people, cut short where it is long. */
export function patchOf({ path, before, after }: Change): string {
  const patch = structuredPatch(path, path, before ?? "", after ?? "", "", "", { context: 3, maxEditLength: 2000 });
  const lines = patch?.hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
    ...lines,
  ]) ?? ["… too different to show"];
  const shown = lines
    .slice(0, MAX_LINES)
    .map((line) => (line.length > MAX_WIDTH ? `${line.slice(0, MAX_WIDTH)}…` : line));
  return [
    `--- ${before === undefined ? "/dev/null" : path}`,
    `+++ ${after === undefined ? "/dev/null" : path}`,
    ...shown,
    ...(lines.length > MAX_LINES ? [`… ${lines.length - MAX_LINES} more lines`] : []),
    "",
  ].join("\n");
}
