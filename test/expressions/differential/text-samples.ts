import type { Random } from "../../support/random.ts";
import type { Sample, Samples } from "./samples.ts";

const quoted = (text: string): string => JSON.stringify(text);
const words = (text: string): string[] => text.trim().split(/\s+/);

function some(random: Random, pieces: readonly string[], most: number): string {
  return Array.from({ length: random.below(most + 1) }, () => random.pick(pieces)).join("");
}

const madeOf =
  (pieces: readonly string[], most: number): Sample =>
  (random) =>
    quoted(some(random, pieces, most));

/** With letters that have more than two cases, and space that only some call so. */
const CHARACTERS = [..."aabbABk1_-,. \n\r\vé\u0301Éσςßẞİıſ\u212a😀\u0085\u3000\ufeffﬁ"];

const PATTERN_PIECES = words(String.raw`
  a a b b A k s i é σ ß 😀 \n . . * * + ? ? | ( ) (?: (a) (a|b) (b*) (?:ab) (?P<n>b)
  (?i) (?i) (?s) (?m) (?U) (?-i) (?i:a) ^ $ \A \z \b \d \w \W \s \S (?=a) \1
  [ab] [^a] [^\W] [\W1] [^\Sa] []a] [a-] [a-k] [^k] [&&a] [[:alpha:]] [[:^upper:]] [[:space:][:punct:]]
  \pL \p{Lu} \P{Ll} \p{^Greek} [\P{L}é] {2} {0,2} {1,} {0} {,2} {02} {1001} { } ] \Qa.\E \x41 \x{e9} \141 \. \-
`);

const JSON_SCALARS = words(String.raw`
  null true false 0 -0.0 1.50 -12.25 1e2 1E-7 1e15 0.30000000000000004 9007199254740993 -9223372036854775808
  9223372036854775808 0.1234567890123456789 "" "x" "😀" "é\u00e9\/\n" "\u2028" "\u0000\""
`);

function json(random: Random, depth = 0): string {
  const kind = depth < 2 ? random.below(3) : 0;
  if (kind === 0) return random.pick(JSON_SCALARS);
  const keys = ['"b"', '"a"', '"0"', '"a b"', '"\\u0063"'].filter(() => random.below(2) === 0);
  const items = keys.map((key) => (kind === 1 ? `${key} : ` : "") + json(random, depth + 1));
  return (kind === 1 ? "{" : "[") + items.join(random.pick([",", ",\n "])) + (kind === 1 ? "}" : "]");
}

const JSON_TEXTS: Sample[] = [
  (random) => quoted(json(random)),
  (random) => quoted(json(random).slice(0, -1).toWellFormed()),
];
const JSON_READERS = words("JSON_VALUE JSON_QUERY JSON_VALUE_ARRAY JSON_QUERY_ARRAY JSON_EXTRACT JSON_EXTRACT_SCALAR");

const paths = (...steps: string[]): Sample[] => [
  "'$'",
  ...Array<Sample>(4).fill((random) => quoted(`$${some(random, [".a", ".b", ".c", ".0", "[0]", "[1]", ...steps], 2)}`)),
  madeOf([..."$$.[]*a0\"' "], 4),
];

const SMALL = ["0", "1", "2", "3", "7", "-1", "-2"];
const URLS = ["'https://user@www.Example.co.uk:8080/a?b#c'", "'//a.b.com'", "'example.org/x'", "'http://[::1]:80/'"];
const each = (keys: string, samples: Sample[]) => Object.fromEntries(words(keys).map((key) => [key, samples]));

export const TEXT_SAMPLES: Samples = {
  values: {
    string: [
      ...["''", "'a'", "'b'", '"abc"', "'a,b,,c'", "' a b '", "'Hello, World'", "'ÉéßİΣ'", "'日本語'", "'a😀b𝒳'"],
      ...[String.raw`'\uffff'`, String.raw`'a\tb\n"c\\'`, String.raw`r'\d%_'`, "'''it's'''", "'12'", "'a%'"],
      ...[madeOf(CHARACTERS, 3), madeOf(CHARACTERS, 8), madeOf(CHARACTERS, 8)],
    ],
    bytes: ["b''", "b'a'", "b'b'", "b'abc'", "b'a,b'", String.raw`b'\x00\xff'`, String.raw`b'\xc3\xa9'`],
    json: ["1", "1.5", "true", "null", '"a"', "[1,[2],null]", '[1,"x"]', '{"a":{"b":[1,"x"]},"b":null}'].map(
      (text) => `JSON '${text}'`,
    ),
  },
  prepared: {
    pattern: ["'(b+)'", String.raw`r'\w+'`, madeOf(PATTERN_PIECES, 2), madeOf(PATTERN_PIECES, 4)],
    replacement: ["''", "'$&'", String.raw`r'<\0>'`, String.raw`r'\1\\'`, String.raw`r'\n'`],
    jsonPath: paths('."a b"'),
    legacyJsonPath: paths("['a b']", "[a]"),
  },
  arguments: {
    ...each(JSON_READERS.map((name) => `${name}.0.string`).join(" "), JSON_TEXTS),
    ...each("NET.HOST.0.string NET.REG_DOMAIN.0.string NET.PUBLIC_SUFFIX.0.string", URLS),
    ...each(
      `SUBSTR.1.integer SUBSTR.2.integer LEFT.1.integer RIGHT.1.integer LPAD.1.integer RPAD.1.integer REPEAT.1.integer
      REGEXP_EXTRACT.2.integer REGEXP_EXTRACT.3.integer jsonElement.1.integer`,
      SMALL,
    ),
    "like.1.string": [madeOf([..."ab😀%%%__\\"], 5)],
    "jsonMember.1.string": ["'a'", "'b'"],
    "PARSE_JSON.0.string": JSON_TEXTS,
    "FARM_FINGERPRINT.0.string": [madeOf(CHARACTERS, 30), madeOf(CHARACTERS, 200)],
    "FROM_HEX.0.string": [madeOf([..."09afAF"], 7)],
    "FROM_BASE64.0.string": [madeOf([..."YQw+/YQw+/= .-"], 8)],
  },
  calls: {
    TO_JSON_STRING: [(random) => `TO_JSON_STRING(PARSE_JSON(${quoted(json(random))}), boolean1)`],
  },
};
