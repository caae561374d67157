import fc from "fast-check";

/** Few keys, so that paths often meet, collide and repeat. */
const KEYS = ["a", "b", "a_b", "b_0", "0", "__proto__"];
const NAMES = ["a", "b", "a_b", "a_0", "b_0", "a_b_0", "a_a", "b_a", "a_0_b", "constructor"];
const TYPES = [
  "string",
  "string",
  "integer",
  "integer",
  "float",
  "numeric",
  "bignumeric",
  "boolean",
  "timestamp",
  "json",
];

const digits = (maxLength: number) => fc.string({ unit: fc.constantFrom(..."00123456789"), minLength: 1, maxLength });
const optional = (text: fc.Arbitrary<string>) => fc.oneof(fc.constant(""), text);
const concat = (...parts: (string | fc.Arbitrary<string>)[]) =>
  fc.tuple(...parts.map((part) => (typeof part === "string" ? fc.constant(part) : part))).map((all) => all.join(""));

const number = fc.oneof(
  fc.nat(20).map(String),
  fc.bigInt(-(2n ** 63n) - 2n, 2n ** 63n + 1n).map(String),
  fc.double({ noNaN: true, noDefaultInfinity: true }).map((value) => JSON.stringify(value)),
  concat(fc.bigInt(-(10n ** 40n), 10n ** 40n).map(String), optional(concat(".", digits(12)))),
  concat(
    fc.integer({ min: -99, max: 99 }).map(String),
    optional(concat(".", digits(8))),
    optional(concat("e", fc.integer({ min: -9, max: 19 }).map(String))),
  ),
);

const time = concat(
  fc
    .date({ min: new Date("0001-01-01"), max: new Date("9999-12-31"), noInvalidDate: true })
    .map((date) => date.toISOString().slice(0, 19)),
  optional(concat(".", digits(9))),
  fc.constantFrom("", "Z", "+09:00", "-0330"),
);

export const cellText = fc.oneof(
  fc.constantFrom(
    "",
    " ",
    "x",
    "X",
    "-",
    "12",
    " 12 ",
    "+7",
    "007",
    "1.",
    ".5",
    "-0",
    "Yes",
    "false",
    "NaN",
    "-inf",
    "12x",
    "2023-02-29",
  ),
  fc.constantFrom("[1, 2]", '{"a": 1}', "null", '"q"', "a,b", "a;b", "two\nlines", "\\", '"', "\t", "猫😺"),
  number,
  time,
  fc.string({ unit: "binary", maxLength: 12 }),
);

const escapeAll = (text: string) =>
  `"${text.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)}"`;
const quoted = (text: fc.Arbitrary<string>) =>
  fc.oneof(
    text.map((value) => JSON.stringify(value)),
    text.map((value) => JSON.stringify(value)),
    text.map(escapeAll),
  );

/** JSON with \0 wherever a line may break. */
export const jsonObject = fc.letrec<{ value: string; object: string; array: string }>((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    {
      weight: 3,
      arbitrary: fc.oneof(fc.constantFrom("null", "true", "false", "1", '"\\ud83d"'), number, quoted(cellText)),
    },
    { weight: 2, arbitrary: tie("object") },
    { weight: 1, arbitrary: tie("array") },
  ),
  object: fc
    .array(concat("\0", quoted(fc.constantFrom(...KEYS)), fc.constantFrom(":", " : "), tie("value")), { maxLength: 4 })
    .map((members) => `{${members}\0}`),
  array: fc.array(concat("\0", tie("value")), { maxLength: 3 }).map((items) => `[${items}\0]`),
})).object;

const path = (steps: string[]) =>
  concat(
    fc.constantFrom("a", "b", "a_b", "__proto__"),
    fc.array(fc.constantFrom(...steps), { maxLength: 2 }).map((all) => all.join("")),
  );

const fieldsOf = (column: fc.Arbitrary<object>) =>
  fc.dictionary(fc.constantFrom(...NAMES), column, { minKeys: 1, maxKeys: 3, noNullPrototype: true });

function column(depth: number, isFlat: boolean): fc.Arbitrary<object> {
  const rarely = <T>(value: fc.Arbitrary<T>) => fc.oneof({ weight: 3, arbitrary: fc.constant(undefined) }, value);
  const from = (steps: string[]) => rarely(fc.array(path(isFlat ? [""] : steps), { minLength: 1, maxLength: 2 }));
  const mode = fc.oneof(
    {
      weight: 4,
      arbitrary: fc.record({ from: from([".a", ".b", "[0]", "[1]"]), required: rarely(rarely(fc.constant(true))) }),
    },
    fc.record({ from: from([".a", "[*]", "[*]", "[0]"]), repeated: fc.constant(true) }),
  );
  const scalar = fc.record({
    type: fc.constantFrom(...TYPES),
    transform: rarely(fc.subarray(["trim", "lower", "upper"], { minLength: 1 })),
    null_if: rarely(fc.constant(["x", "12"])),
  });
  const type =
    depth === 0
      ? scalar
      : fc.oneof(
          { weight: 4, arbitrary: scalar },
          fc.record({ type: fc.constant("record"), fields: fieldsOf(column(depth - 1, false)) }),
        );
  return fc.tuple(mode, type, fc.boolean(), fc.boolean()).map(([mode, type, tolerant, hasDefault]) => ({
    ...mode,
    ...type,
    ...(tolerant && !("required" in mode && mode.required) && { on_error: "set_null" }),
    ...(hasDefault && type.type === "integer" && !("repeated" in mode) && { default: 5 }),
  }));
}

function where(fields: Record<string, object>) {
  const tests = Object.entries(fields).flatMap(([name, column]) => {
    const { type, repeated } = column as { type: string; repeated?: boolean };
    if (repeated || (type !== "string" && type !== "integer")) return [];
    const value = type === "integer" ? fc.integer({ min: -3, max: 20 }) : fc.constantFrom("x", "12", "猫", "1");
    const operators = [
      "eq",
      "ne",
      "lt",
      "lte",
      "gt",
      "gte",
      ...(type === "string" ? ["contains", "starts_with", "matches"] : []),
    ];
    const test = fc.oneof(
      fc.tuple(fc.constantFrom(...operators), value).map(([operator, value]) => ({ [operator]: value })),
      fc.uniqueArray(value, { minLength: 1, maxLength: 3 }),
      fc.record({ is_null: fc.boolean() }),
    );
    return [test.map((test) => ({ [name]: test }))];
  });
  if (tests.length === 0) return fc.constant(undefined);
  const one = fc.oneof(...tests);
  return fc.oneof(fc.constant(undefined), one, fc.record({ not: one }), fc.record({ any: fc.tuple(one, one) }));
}

export const jobOf = (isFlat: boolean) =>
  fieldsOf(column(2, isFlat)).chain((fields) => fc.record({ fields: fc.constant(fields), where: where(fields) }));

export const readSizes = fc.array(fc.integer({ min: 1, max: 120 }), { minLength: 1, maxLength: 5 });

/** Damage of the kinds that real files have: a piece lost, repeated or put in. */
export function damaged(text: fc.Arbitrary<string>) {
  const insertion = fc.constantFrom(
    "",
    "",
    "\n",
    "\r\n",
    '"',
    "\\",
    ",",
    " ",
    "{",
    "}",
    "[",
    "]",
    ":",
    "\t",
    "\n\n",
    "é",
  );
  const edit = fc.tuple(fc.nat(), fc.oneof(fc.nat(1), fc.nat(30)), insertion);
  return fc
    .tuple(text, fc.array(edit, { maxLength: 3 }))
    .map(([whole, edits]) =>
      edits
        .reduce(
          (all, [place, lost, added]) =>
            all.slice(0, place % (all.length + 1)) + added + all.slice((place % (all.length + 1)) + lost),
          whole,
        )
        .toWellFormed(),
    );
}

/** Lays out what `jsonObject` made, with each member on a line of its own. */
export function prettyPrinted(json: string, margin = "") {
  let depth = 0;
  return json.replace(/"(?:[^"\\]|\\.)*"|[[{]|\0[\]}]?/g, (token) => {
    if (token === "{" || token === "[") depth++;
    if (token[0] !== "\0") return token;
    return `\n${margin}${"  ".repeat(token.length > 1 ? --depth : depth)}${token.slice(1)}`;
  });
}

export const oneLine = (json: string) => json.replaceAll("\0", "");
