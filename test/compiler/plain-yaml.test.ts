import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { parseDocuments } from "../../src/compiler/yaml/parse.ts";
import { parsePlain } from "../../src/compiler/yaml/plain.ts";
import { SpecFile } from "../../src/compiler/yaml/spec-file.ts";
import { seeded } from "../support/random.ts";
import { seeds } from "../support/seeds.ts";

const EXAMPLES = readdirSync("specs")
  .filter((name) => name.endsWith(".yaml"))
  .map((name) => readFileSync(`specs/${name}`, "utf8"));

const WORDS = [
  ..."a b key 0 -0 +1 0801 0o17 0x1F 0b1 1_000 1. .5 1e3 1e999 -.inf .NaN 9007199254740993 12:30 2024-01-02".split(" "),
  ..."~ null Null true TRUE tRue yes off << = __proto__ $<a.b('%Y')> http://h:1/a?b#c -a :a a: é 日本 😀".split(" "),
  ...["", "two words", " padded ", "a: b", "a #b", "it's", '"', "\\", "one\ntwo\n", "one\n\n  two\nthree", "\n\na\n\n"],
];
const SIGNS = [
  ..."[]{}:,&*!|>'\"#?-%@`\\ \n\t\r\x01\x7f\x85\xa0\u2028\u3000\ufeff",
  ...[
    ": ",
    "- ",
    "? ",
    ", ",
    " #",
    " # c\n",
    "  ",
    "\n ",
    "\n  ",
    "\n    ",
    "\n\n",
    "\r\n",
    " \n",
    "\n#\n",
    "\n  # c\n",
  ],
  ...["|\n", ">\n", "|-\n ", ">-\n  ", "|+\n", "|2\n", "\n---\n", "--- ", "\n...\n", "%YAML 1.1\n---\n", "{}", "[]"],
  ...[
    "&x ",
    "*x",
    "<<: ",
    "!!str ",
    "!!int ",
    "! ",
    "''",
    '""',
    "\\n",
    "\\x41",
    "\\ud83d",
    "\\U0001F600",
    "\\\n",
    "a: b",
  ],
  " ".repeat(1030),
  "k".repeat(1030),
];

const LINES = [
  ...[
    "k:",
    "k:",
    "k: a",
    "k: a",
    "k: 'a' # c",
    "- a",
    "- k: a",
    "- k:",
    "-",
    "- - a",
    "a",
    "",
    "",
    "#",
    "# k: a",
    "---",
  ],
  ...["k: |", "k: >", "- >-", "k: [", "k: {", "[a,", "a,", "k: a,", "]", "}", "k: [a]", "{k: a}"],
];

function valueOf(random, depth) {
  if (depth > 3 || (depth > 0 && random.below(5) > 1)) return random.pick(WORDS);
  const items = Array.from({ length: random.below(4) }, () => valueOf(random, depth + 1));
  return random.below(3) === 0 ? items : new Map(items.map((item) => [random.pick(WORDS), item]));
}

function dumped(random) {
  const { below, pick } = random;
  return stringify(valueOf(random, 0), {
    // Numbers and the like are then written bare.
    schema: "failsafe",
    collectionStyle: pick(["any", "any", "flow"]),
    defaultKeyType: "PLAIN",
    defaultStringType: pick(["PLAIN", "PLAIN", "QUOTE_SINGLE", "QUOTE_DOUBLE", "BLOCK_LITERAL", "BLOCK_FOLDED"]),
    indent: 1 + below(4),
    indentSeq: below(2) === 0,
    lineWidth: pick([20, 80]),
  });
}

/** Lines at any indentation, where parsers have most to decide. */
function stacked({ below, pick }) {
  const line = (_, index) => " ".repeat(pick([0, 0, 1, 2, 2, 4])) + pick(LINES).replace("k", `k${index}`);
  return Array.from({ length: 1 + below(7) }, line).join("\n") + pick(["", "\n"]);
}

function textOf(random) {
  const { below, pick } = random;
  const source = below(20) === 0 ? () => pick(EXAMPLES) : pick([dumped, stacked]);
  let text = source(random);
  for (let edits = below(source === stacked ? 2 : 4); edits > 0; edits--) {
    const cut = below(text.length + 1);
    text = text.slice(0, cut) + pick(pick([SIGNS, SIGNS, WORDS, [""]])) + text.slice(cut + below(3));
  }
  return below(8) === 0 ? text.replaceAll("\n", "\r\n") : text;
}

/** A tree with its order and its places. Whether the comments after a block belong to it is left open. */
function outline({ file, start, end, key, value, text }) {
  const written = file.text.slice(start, end);
  if (text !== undefined) return { start, written, key: key && outline(key), value, text };
  const children = Array.from(value, (child) =>
    value instanceof Map ? [child[0], outline(child[1])] : outline(child),
  );
  return { start, written: written.replace(/\n(\s|#.*)*$/, "\n"), key: key && outline(key), children };
}

/** Whether the quick parser took the text. If so, it must have read what the full one does. */
function isTaken(text) {
  const file = new SpecFile("job.yaml", text);
  const quick = parsePlain(file);
  if (!quick) return false;
  const findings = [];
  const full = parseDocuments(file, findings);
  expect(
    findings.map(({ message }) => message),
    JSON.stringify(text),
  ).toEqual([]);
  expect(quick.map(outline), JSON.stringify(text)).toStrictEqual(full.map(outline));
  return true;
}

test("the two parsers never read one text in two ways", () => {
  const cases = seeds(5000);
  const taken = cases.filter((seed) => isTaken(textOf(seeded(seed))));
  expect(taken.length).toBeGreaterThan(cases.length / 5);
});

test.each([
  `${"k".repeat(1030)}: a`,
  "{a: b\n#\n}",
  "{a #\n:b}",
  "a:\n- ''b: c",
  " --- {}",
  " %a\n---\n[]",
  "a: {}\nb:\n\n#\n c\nd: e",
  "a: 1\na: 2",
  "a: &x 1\nb: *x",
  "<<: {a: 1}",
  "a: !!str 1",
])("the full parser alone decides %j", (text) => expect(isTaken(text)).toBe(false));

test("everyday specs take the quick parser", () => {
  for (const text of EXAMPLES) expect(isTaken(text), text).toBe(true);
  expect(isTaken(`---\n${EXAMPLES.join("---\n")}`.replaceAll("\n", "\r\n"))).toBe(true);
});
