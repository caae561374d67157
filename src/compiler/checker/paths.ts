import type { Path, PathStep } from "../../kernel/types.ts";
import { quote } from "../quote.ts";
import type { Site } from "./site.ts";

const STEP = /(?:^|(?<!^)\.)([^.[\]]+)|\[(?:(\d{1,9})|(\*)|"((?:[^"\\]|\\.)*)"|'([^']*)')\]/gy;

/** `user.name`, `geo[0]`, `tags[*].text`, `Order ID` or `labels["app.name"]`. */
export function readPath(text: string, site: Site): Path | undefined {
  const steps: PathStep[] = [];
  let end = 0;
  for (const [whole, bare, index, each, doubleQuoted, singleQuoted] of text.matchAll(STEP)) {
    end += whole.length;
    if (each) steps.push({ kind: "each" });
    else if (index) steps.push({ kind: "index", index: Number(index) });
    else steps.push({ kind: "key", key: bare ?? singleQuoted ?? doubleQuoted.replace(/\\(.)/g, "$1") });
  }
  if (text.startsWith("$.")) {
    return site.report("bad-path", `the path ${quote(text)} needs no "$."`, `write ${quote(text.slice(2))}`);
  }
  if (end === text.length) return steps;
  const message = `the path ${quote(text)} has an unexpected ${quote(text[end])}`;
  const help = `write a.b, a[0], a[*] or a["any.key"]; if it is all one name, write '[${JSON.stringify(text)}]'`;
  return site.within(end, end + 1).report("bad-path", message, help);
}
