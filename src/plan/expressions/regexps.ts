import { replacementFaultIn } from "../../kernel/functions/regexps.ts";
import type { Definition, Form, KernelName, Prepared } from "./definition.ts";

const PATTERN: Prepared = { name: "pattern", prepare: "regexp" };
const EXTRACTING: Prepared = { name: "pattern", prepare: "extractingRegexp" };
const REPLACEMENT: Prepared = { name: "replacement", prepare: "replacement" };

function timeLimited(name: KernelName): Form["run"] {
  return (args, writer) => {
    writer.usesPatterns = true;
    return writer.call(name, ...args);
  };
}

export const REGEXP_CONTAINS: Definition = {
  usage: "REGEXP_CONTAINS(text, pattern)",
  does: "Whether the pattern, a regular expression in RE2's syntax, matches anywhere in the text.",
  example: ["REGEXP_CONTAINS('Logo.PNG', r'(?i)\\.(png|jpe?g)$')", "TRUE"],
  forms: [{ takes: ["string", PATTERN], gives: "boolean", run: timeLimited("regexpContains") }],
};

export const REGEXP_EXTRACT: Definition = {
  usage: "REGEXP_EXTRACT(text, pattern[, position[, occurrence]])",
  does: "The first match, or the text of the pattern's one group in it. Null if there is none. It can start from a position, and take a later match.",
  example: ["REGEXP_EXTRACT('/items/42/edit', r'/items/(\\d+)')", "'42'"],
  forms: [
    { takes: ["string", EXTRACTING, "integer?", "integer?"], gives: "string", run: timeLimited("regexpExtract") },
  ],
};

export const REGEXP_EXTRACT_ALL: Definition = {
  usage: "REGEXP_EXTRACT_ALL(text, pattern)",
  does: "An array of all matches, or of the text of the pattern's one group in each.",
  example: ["REGEXP_EXTRACT_ALL('#cats and #dogs', r'#(\\w+)')", "['cats', 'dogs']"],
  forms: [{ takes: ["string", EXTRACTING], gives: "string[]", run: timeLimited("regexpExtractAll") }],
};

export const REGEXP_REPLACE: Definition = {
  usage: "REGEXP_REPLACE(text, pattern, replacement)",
  does: "With each match replaced. In the replacement, `\\1` to `\\9` stand for groups, `\\0` for the match and `\\\\` for a backslash.",
  example: ["REGEXP_REPLACE('/users/7/posts/19', r'/\\d+', '/:id')", "'/users/:id/posts/:id'"],
  forms: [
    {
      takes: ["string", PATTERN, REPLACEMENT],
      gives: "string",
      run: timeLimited("regexpReplace"),
      fault: ([, pattern, text]) =>
        pattern === undefined || text === undefined ? undefined : replacementFaultIn(pattern, text),
    },
  ],
};
