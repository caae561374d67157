import type { Path, PathStep } from "../types.ts";

const STEP = /(?:^|(?<!^)\.)([^.[\]]+)|\[(?:(\d{1,9})|(\*)|"((?:[^"\\]|\\.)*)"|'([^']*)')\]/gy;

/** `user.name`, `geo[0]`, `tags[*].text`, `Order ID` or `labels["app.name"]`. `end` is where it stops being a path. */
export function parsePath(text: string): { steps: Path; end: number } {
  const steps: PathStep[] = [];
  let end = 0;
  for (const [whole, bare, index, each, doubleQuoted, singleQuoted] of text.matchAll(STEP)) {
    end += whole.length;
    if (each) steps.push({ kind: "each" });
    else if (index) steps.push({ kind: "index", index: Number(index) });
    else steps.push({ kind: "key", key: bare ?? singleQuoted ?? doubleQuoted.replace(/\\(.)/g, "$1") });
  }
  return { steps, end };
}

/** Undefined if the path has a step that is not a key. */
export function keysOf(path: Path): string[] | undefined {
  return path.every((step) => step.kind === "key") ? path.map((step) => step.key) : undefined;
}

export function spellPath(path: Path): string {
  const steps = path.map((step, index) => {
    if (step.kind !== "key") return step.kind === "each" ? "[*]" : `[${step.index}]`;
    if (/^$|^\s|\s$|[.[\]"'$\p{Cc}]/u.test(step.key)) return `["${step.key.replace(/["\\]|(?<=\$)[<{]/g, "\\$&")}"]`;
    return index === 0 ? step.key : `.${step.key}`;
  });
  return steps.join("");
}
