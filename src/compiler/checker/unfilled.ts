import { entriesOf, itemsOf, type Node } from "../yaml/parse.ts";
import type { Site } from "./site.ts";

const VARIABLE = /\$[<{]\s*env\.\w+\s*[>}]/;
/** Keys whose text is prose or data, in which a placeholder is only mentioned. */
const QUOTING_KEYS = ["description", "tests", "allow_breaking"];

/** Reports a variable in text that is taken as it is written. */
export function forbidVariable(text: string, site: Site, key: string): void {
  const found = VARIABLE.exec(text);
  if (!found) return;
  site
    .within(found.index, found.index + found[0].length)
    .report("bad-template", `"${key}" shapes the job itself, so it cannot come from the environment`);
}

/** Once the whole job is read: a variable that nothing fills in would silently stand for itself. */
export function checkUnfilled(site: Site, key = ""): void {
  const { node, ledger } = site;
  const visit = (node: Node, step: string | number, key: string): void => {
    if (node.text?.includes("$") ?? true) checkUnfilled(site.at(step), key);
  };
  if (typeof node?.value === "string" && !ledger.filled.has(node)) forbidVariable(node.value, site, key);
  itemsOf(node)?.forEach((item, index) => visit(item, index, key));
  entriesOf(node)?.forEach((item, name) => {
    if (key === "fields" || !QUOTING_KEYS.includes(name)) visit(item, name, name);
  });
}
