/** Ruby's methods of strings and numbers. Each takes only the arguments with which GoogleSQL gives the same value. */
import { refuse, type Ruby } from "./ruby-syntax.ts";
import { computed, isNumber, literal, operand, type Reader, type Value } from "./ruby-values.ts";

/** `valueOf` translates an argument. */
type Method = (receiver: Value, args: readonly Ruby[], reader: Reader, valueOf: (arg: Ruby) => Value) => Value;

const SPACES = String.raw`"\x00\t\n\v\f\r "`;
const DIGITS = String.raw`\d+(?:_\d+)*`;
/** What Onigmo and RE2 read alike: no lookaround, back reference, nested class or possessive repeat. */
const SHARED_SYNTAX =
  /^(?:\\[dDwWsSAztnr\W]|\[\^?(?:\\[dDwWsStnr\W]|&(?!&)|[^[\]\\&])+]|\((?:\?:|(?!\?))|(?:[*+?]\??|\{\d+(?:,\d*)?})(?![*+?{])|#(?![{$@])|[^\\[\](*+?{}#])+$/;

const integerIn = (arg: Ruby | undefined): number =>
  arg?.kind === "integer" && arg.text.length < 9 ? Number(arg.text) : refuse();
const stringIn = (arg: Ruby | undefined): string => (arg?.kind === "string" ? arg.text : refuse());
const escaped = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
const mayBeNil = (value: Value): Value => ({ ...value, nulls: "nil" });
const plus = (count: number): string => (count === 0 ? "" : count < 0 ? ` - ${-count}` : ` + ${count}`);

/** A regular expression, or a string that stands for itself, in RE2's syntax. */
function patternOf(arg: Ruby | undefined): { text: string; groups: number; matchesEmpty: boolean } {
  if (arg?.kind !== "regexp") return { text: escaped(stringIn(arg)), groups: 0, matchesEmpty: stringIn(arg) === "" };
  if (!SHARED_SYNTAX.test(arg.text) || !/^[im]*$/.test(arg.flags)) refuse();
  // In Ruby `^` and `$` match at each line, and the flag `m` lets a dot take line ends.
  const hasAnchor = /[$^]/.test(arg.text.replace(/\\.|\[(?:\\.|[^\]])+]/g, ""));
  const flags = arg.flags.replace("m", "s") + (hasAnchor ? "m" : "");
  const source = arg.text.replace(/\\(.)/g, (whole, char) => (char === "A" ? "^" : char === "z" ? "$" : whole));
  try {
    const groups = (new RegExp(`(?:)|${source}`).exec("") as RegExpExecArray).length - 1;
    return { text: flags ? `(?${flags}:${arg.text})` : arg.text, groups, matchesEmpty: new RegExp(source).test("") };
  } catch {
    return refuse();
  }
}

export function matches(receiver: Value, pattern: Ruby | undefined, reader: Reader): Value {
  const text = reader.string(receiver);
  if (pattern?.kind !== "regexp") refuse();
  return computed("boolean", `REGEXP_CONTAINS(${text.sql}, ${literal(patternOf(pattern).text)})`, [text]);
}

function taking(count: number, method: Method): Method {
  return (receiver, args, ...rest) => (args.length > count ? refuse() : method(receiver, args, ...rest));
}

function ofString(type: Value["type"], write: (text: Value) => string, isOpen = false): Method {
  return taking(0, (receiver, _, reader) => {
    const text = reader.string(receiver);
    return computed(type, write(text), [text], isOpen);
  });
}

function search(write: (text: string, wanted: string) => string, most: number): Method {
  return taking(most, (receiver, args, reader, valueOf) => {
    const [text, ...wanted] = [receiver, ...args.map(valueOf)].map((value) => reader.string(value));
    if (wanted.length === 0) refuse();
    return computed("boolean", wanted.map(({ sql }) => write(text.sql, sql)).join(" OR "), [text, ...wanted], true);
  });
}

/** `to_i` and `to_f` read as much of a string as is a number, and give 0 for the rest and for nil. */
function toNumber(type: "integer" | "float", name: string, pattern: string): Method {
  return taking(0, (receiver, _, reader) => {
    const value = reader.settle(
      receiver,
      "string",
      type === "integer" ? "a string, or a number with no exponent" : undefined,
    );
    let { sql } = value;
    if (value.type === "string") sql = `REPLACE(REGEXP_EXTRACT(${sql}, ${literal(pattern)}), "_", "")`;
    else if (!isNumber(value)) refuse();
    else if (type === "integer" && value.type !== type) sql = `TRUNC(${sql})`;
    const cast = `CAST(${sql} AS ${name})`;
    return value.type === "string" || value.nulls === "nil"
      ? computed(type, `IFNULL(${cast}, 0)`, [])
      : computed(type, cast, [value]);
  });
}

function toWhole(name: string): Method {
  return taking(0, (receiver, _, reader) => {
    const value = reader.number(receiver);
    return computed("integer", value.type === "integer" ? operand(value) : `CAST(${name}(${value.sql}) AS INT64)`, [
      value,
    ]);
  });
}

const round: Method = (receiver, args, reader, valueOf) => {
  if (args.length === 0 || integerIn(args[0]) === 0) return toWhole("ROUND")(receiver, [], reader, valueOf);
  const [value, places] = [reader.number(receiver), integerIn(args[0])];
  if (places < 0 || places > 9) refuse();
  // Ruby rounds 2.675 up, as it is written, though the float is a little less.
  const sql = `CAST(ROUND(CAST(CAST(${value.sql} AS STRING) AS BIGNUMERIC), ${places}) AS FLOAT64)`;
  return value.type === "integer" ? value : computed(value.type, sql, [value]);
};

const split: Method = (receiver, args, reader) => {
  const text = reader.string(receiver);
  const separator = args.length === 0 ? " " : stringIn(args[0]);
  if (separator === " ") return computed("list", `REGEXP_EXTRACT_ALL(${text.sql}, r"[^\\t-\\r ]+")`, [text]);
  // Where one separator can overlap the next, those at the end are not found by looking from the end.
  if (separator === "" || /^(.+).*\1$/s.test(separator)) refuse();
  // Ruby drops the empty pieces at the end.
  const trimmed =
    separator.length === 1
      ? `RTRIM(${text.sql}, ${literal(separator)})`
      : `REGEXP_REPLACE(${text.sql}, ${literal(`(?:${escaped(separator)})+$`)}, "")`;
  return computed("list", `SPLIT(NULLIF(${trimmed}, ""), ${literal(separator)})`, [text]);
};

function elementOf({ type, sql }: Value, index: number): Value {
  if (type !== "list") refuse();
  return {
    type: "string",
    sql: `${sql}[SAFE_OFFSET(${index < 0 ? `ARRAY_LENGTH(${sql})${plus(index)}` : index})]`,
    nulls: "nil",
  };
}

/** `count` is SQL, and is left out for all the rest. A slice that starts outside the string is nil. */
function sliceOf(text: Value, from: number, count?: string): Value {
  const part = `SUBSTR(${[text.sql, from < 0 ? from : from + 1, ...(count === undefined ? [] : [count])].join(", ")})`;
  if (from === 0) return computed("string", part, [text]);
  return mayBeNil(computed("string", `IF(LENGTH(${text.sql}) >= ${Math.abs(from)}, ${part}, NULL)`, []));
}

const subscript: Method = (receiver, [first = refuse(), second], reader) => {
  if (receiver.type === "list") return second ? refuse() : elementOf(receiver, integerIn(first));
  const text = reader.string(receiver);
  if (first.kind === "regexp") {
    const pattern = patternOf(first);
    if (pattern.groups !== (second ? integerIn(second) : 0) || pattern.groups > 1) refuse();
    return mayBeNil(computed("string", `REGEXP_EXTRACT(${text.sql}, ${literal(pattern.text)})`, []));
  }
  if (second) return integerIn(second) < 0 ? refuse() : sliceOf(text, integerIn(first), String(integerIn(second)));
  if (first.kind !== "call")
    return mayBeNil(computed("string", `NULLIF(${sliceOf(text, integerIn(first), "1").sql}, "")`, []));
  if (!first.name.startsWith("..")) refuse();
  const from = integerIn(first.args[0]);
  const last = first.args.length === 1 ? -1 : integerIn(first.args[1]);
  const extra = first.name === ".." || first.args.length === 1 ? 1 : 0;
  if (last === -1 && extra === 1) return sliceOf(text, from);
  const count = last + extra - from;
  if (last < 0 === from < 0) return sliceOf(text, from, String(Math.max(count, 0)));
  return last < 0 ? sliceOf(text, from, `GREATEST(LENGTH(${text.sql})${plus(count)}, 0)`) : refuse();
};

function substitution(isGlobal: boolean): Method {
  return taking(2, (receiver, [wanted, written], reader) => {
    const [text, pattern, replacement] = [reader.string(receiver), patternOf(wanted), stringIn(written)];
    // After a match, RE2 passes over an empty one where Ruby takes it.
    if (isGlobal && pattern.matchesEmpty) refuse();
    if (isGlobal && wanted.kind === "string" && !replacement.includes("\\"))
      return computed("string", `REPLACE(${text.sql}, ${literal(wanted.text)}, ${literal(replacement)})`, [text]);
    // To replace once, the pattern takes in all that comes before its match, and so has two more groups.
    const shift = isGlobal ? 0 : 2;
    const shifted = replacement.replace(/\\(.?)/gs, (_, group: string) =>
      /\d/.test(group) && Number(group) <= Math.min(pattern.groups, 7) ? `\\${Number(group) + shift}` : refuse(),
    );
    const args = isGlobal ? [pattern.text, shifted] : [String.raw`\A((?s:.*?))(${pattern.text})`, `\\1${shifted}`];
    return computed("string", `REGEXP_REPLACE(${text.sql}, ${args.map(literal).join(", ")})`, [text]);
  });
}

const length = taking(0, (receiver, _, reader) => {
  if (receiver.type === "list") return computed("integer", `IFNULL(ARRAY_LENGTH(${receiver.sql}), 0)`, []);
  const text = reader.string(receiver);
  return computed("integer", `LENGTH(${text.sql})`, [text]);
});

export const METHODS: ReadonlyMap<string, Method> = new Map(
  Object.entries<Method>({
    to_s: taking(0, (receiver, _, reader) => reader.spelt(receiver)),
    to_i: toNumber("integer", "INT64", String.raw`^\s*([-+]?${DIGITS})`),
    to_f: toNumber("float", "FLOAT64", String.raw`^\s*([-+]?(?:(?:${DIGITS})?\.)?${DIGITS}(?:[eE][-+]?\d+)?)`),
    "nil?": taking(0, (receiver, _, reader) =>
      computed("boolean", `${operand(reader.settle(receiver, "string"))} IS NULL`, [], true),
    ),
    round: taking(1, round),
    floor: toWhole("FLOOR"),
    ceil: toWhole("CEIL"),
    abs: taking(0, (receiver, _, reader) => {
      const value = reader.number(receiver);
      return computed(value.type, `ABS(${value.sql})`, [value]);
    }),
    downcase: ofString("string", ({ sql }) => `LOWER(${sql})`),
    upcase: ofString("string", ({ sql }) => `UPPER(${sql})`),
    strip: ofString("string", ({ sql }) => `TRIM(${sql}, ${SPACES})`),
    "empty?": ofString("boolean", (text) => `${operand(text)} = ""`, true),
    length,
    size: length,
    "include?": search((text, wanted) => `STRPOS(${text}, ${wanted}) > 0`, 1),
    "start_with?": search((text, wanted) => `STARTS_WITH(${text}, ${wanted})`, Infinity),
    "end_with?": search((text, wanted) => `ENDS_WITH(${text}, ${wanted})`, Infinity),
    "match?": taking(1, (receiver, [pattern], reader) => matches(receiver, pattern, reader)),
    sub: substitution(false),
    gsub: substitution(true),
    split: taking(1, split),
    first: taking(0, (receiver) => elementOf(receiver, 0)),
    last: taking(0, (receiver) => elementOf(receiver, -1)),
    "[]": taking(2, subscript),
    slice: taking(2, subscript),
  }),
);
