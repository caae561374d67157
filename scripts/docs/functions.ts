import { readFileSync } from "node:fs";
import * as arithmetic from "../../src/plan/expressions/arithmetic.ts";
import type { Definition } from "../../src/plan/expressions/definition.ts";
import * as hashes from "../../src/plan/expressions/hashes.ts";
import * as json from "../../src/plan/expressions/json.ts";
import * as network from "../../src/plan/expressions/network.ts";
import * as numbers from "../../src/plan/expressions/numbers.ts";
import * as operators from "../../src/plan/expressions/operators.ts";
import * as text from "../../src/plan/expressions/text.ts";
import * as time from "../../src/plan/expressions/time.ts";
import { code, NOTICE, table } from "./markdown.ts";

export const FUNCTION_GROUPS: Record<string, Record<string, Definition>> = {
  "Comparisons, logic, choices and arrays": operators,
  "Arithmetic and CAST": arithmetic,
  Numbers: numbers,
  Text: text,
  "Dates and times": time,
  JSON: json,
  "Hashes and encodings": hashes,
  "URLs, addresses and user agents": network,
};

/** A page's own text, and below its notice the list of functions. */
export function withFunctions(path: string): string[] {
  const [own] = readFileSync(path, "utf8").split(NOTICE);
  const sections = Object.entries(FUNCTION_GROUPS).flatMap(([title, functions]) => {
    // Declarations have no order of their own once they are imported.
    const rows = Object.values(functions)
      .flatMap(({ usage, does = "", example = ["", ""], operator }) =>
        usage ? { usage, does, example, operator } : [],
      )
      .sort((a, b) => Number(!a.operator) - Number(!b.operator) || (a.usage < b.usage ? -1 : 1))
      .map(({ usage, does, example: [given, result] }) => [code(usage), does, `${code(given)} → ${code(result)}`]);
    return [`### ${title}`, table(["Written", "Gives", "Example"], rows)];
  });
  return [own.trimEnd(), NOTICE, ...sections];
}
