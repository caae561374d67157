import { js } from "../../base/javascript.ts";
import { LONE_BACKSLASH } from "../../kernel/functions/like.ts";
import type { Definition, Form, KernelName } from "./definition.ts";
import { runWith, withBytes } from "./text-forms.ts";

export * from "./regexps.ts";

/** For a function that counts characters in a string, and bytes in bytes. */
function counting(form: Omit<Form, "run">, name: KernelName): Form[] {
  return withBytes({ ...form, run: runWith(name, false) }, runWith(name, true));
}

/** The form without its last argument, which is then `text`. */
function byDefault(text: string, form: Form): Form {
  const { run } = form;
  return {
    ...form,
    takes: form.takes.slice(0, -1),
    run: (args, writer, call) => {
      const all = [...args, writer.constant("text", writer.call("constantText", text))];
      return typeof run === "string" ? writer.call(run, ...all) : run(all, writer, call);
    },
  };
}

function trimming(name: KernelName): Form[] {
  const [strings, bytes] = counting({ takes: ["string", "string"], gives: "string" }, name);
  return [{ ...strings, takes: ["string", "string?"] }, bytes];
}

function padding(name: KernelName): Form[] {
  const forms = counting({ takes: ["string", "integer", "string"], gives: "string" }, name);
  return forms.flatMap((form) => [byDefault(" ", form), form]);
}

export const join: Definition = {
  operator: "||",
  usage: "a || b",
  does: "Two strings, bytes or arrays, one after the other.",
  example: ["'row' || 'cast'", "'rowcast'"],
  forms: [
    ...withBytes({ takes: ["string", "string"], gives: "string", run: "concatTexts" }),
    { takes: ["T[]", "T[]"], gives: "T[]", run: ([first, second]) => js`[...${first}, ...${second}]` },
  ],
};

export const CONCAT: Definition = {
  usage: "CONCAT(text, …)",
  does: "The texts, one after the other. Null if any is null.",
  example: ["CONCAT('a', '-', 'b')", "'a-b'"],
  forms: withBytes({ takes: ["string..."], gives: "string", run: "concatTexts" }),
};

export const STARTS_WITH: Definition = {
  usage: "STARTS_WITH(text, prefix)",
  does: "Whether the text starts with the prefix.",
  example: ["STARTS_WITH('/api/users', '/api/')", "TRUE"],
  forms: withBytes({ takes: ["string", "string"], gives: "boolean", run: "hasPrefix" }),
};

export const ENDS_WITH: Definition = {
  usage: "ENDS_WITH(text, suffix)",
  does: "Whether the text ends with the suffix.",
  example: ["ENDS_WITH('logo.png', '.png')", "TRUE"],
  forms: withBytes({ takes: ["string", "string"], gives: "boolean", run: "hasSuffix" }),
};

export const STRPOS: Definition = {
  usage: "STRPOS(text, part)",
  does: "Where the part first occurs, counting from 1, or 0 if it does not.",
  example: ["STRPOS('café au lait', 'au')", "6"],
  forms: withBytes({ takes: ["string", "string"], gives: "integer", run: "characterPosition" }, "bytePosition"),
};

export const like: Definition = {
  operator: "LIKE",
  usage: "text LIKE pattern",
  does: "Whether the whole text fits the pattern, in which `%` stands for any characters and `_` for one. A backslash makes the next character stand for itself.",
  example: ["'/img/logo.png' LIKE '/img/%.png'", "TRUE"],
  forms: counting(
    {
      takes: ["string", "string"],
      gives: "boolean",
      fault: ([, pattern = ""]) => (pattern.replaceAll("\\\\", "").endsWith("\\") ? LONE_BACKSLASH : undefined),
    },
    "isLike",
  ),
};

export const LENGTH: Definition = {
  usage: "LENGTH(text)",
  does: "The number of characters, or of bytes in bytes. A character is a code point.",
  example: ["LENGTH('café')", "4"],
  forms: withBytes({ takes: ["string"], gives: "integer", run: "characterLength" }, "byteLength"),
};

export const CHAR_LENGTH: Definition = {
  usage: "CHAR_LENGTH(text)",
  does: "The number of characters in a string.",
  example: ["CHAR_LENGTH('日本語')", "3"],
  forms: [{ takes: ["string"], gives: "integer", run: "characterLength" }],
};

export const BYTE_LENGTH: Definition = {
  usage: "BYTE_LENGTH(text)",
  does: "The number of bytes, in UTF-8.",
  example: ["BYTE_LENGTH('café')", "5"],
  forms: withBytes({ takes: ["string"], gives: "integer", run: "byteLength" }),
};

export const LOWER: Definition = {
  usage: "LOWER(text)",
  does: "In lower case. In bytes, only ASCII letters change.",
  example: ["LOWER('ÉCOLE')", "'école'"],
  forms: counting({ takes: ["string"], gives: "string" }, "lowerCase"),
};

export const UPPER: Definition = {
  usage: "UPPER(text)",
  does: "In upper case. In bytes, only ASCII letters change.",
  example: ["UPPER('straße')", "'STRASSE'"],
  forms: counting({ takes: ["string"], gives: "string" }, "upperCase"),
};

export const TRIM: Definition = {
  usage: "TRIM(text[, characters])",
  does: "Without white space, or any of the characters, at either end.",
  example: ["TRIM('  a b ')", "'a b'"],
  forms: trimming("trimEnds"),
};

export const LTRIM: Definition = {
  usage: "LTRIM(text[, characters])",
  does: "As `TRIM`, at the start only.",
  example: ["LTRIM('00420', '0')", "'420'"],
  forms: trimming("trimStart"),
};

export const RTRIM: Definition = {
  usage: "RTRIM(text[, characters])",
  does: "As `TRIM`, at the end only.",
  example: ["RTRIM('/docs//', '/')", "'/docs'"],
  forms: trimming("trimEnd"),
};

export const SUBSTR: Definition = {
  usage: "SUBSTR(text, position[, length])",
  does: "The part from a position on. The first character is 1, and the last is -1.",
  example: ["SUBSTR('2025-06-01', 6, 2)", "'06'"],
  forms: counting({ takes: ["string", "integer", "integer?"], gives: "string" }, "substring"),
};

export const SUBSTRING: Definition = {
  usage: "SUBSTRING(text, position[, length])",
  does: "The same as `SUBSTR`.",
  example: ["SUBSTRING('report.pdf', -3)", "'pdf'"],
  forms: SUBSTR.forms,
};

export const LEFT: Definition = {
  usage: "LEFT(text, length)",
  does: "The first characters.",
  example: ["LEFT('en-GB', 2)", "'en'"],
  forms: counting({ takes: ["string", "integer"], gives: "string" }, "leftPart"),
};

export const RIGHT: Definition = {
  usage: "RIGHT(text, length)",
  does: "The last characters.",
  example: ["RIGHT('en-GB', 2)", "'GB'"],
  forms: counting({ takes: ["string", "integer"], gives: "string" }, "rightPart"),
};

export const REPLACE: Definition = {
  usage: "REPLACE(text, from, to)",
  does: "With each `from` replaced by `to`.",
  example: ["REPLACE('1,234,567', ',', '')", "'1234567'"],
  forms: withBytes({ takes: ["string", "string", "string"], gives: "string", run: "replaceText" }),
};

const SPLITS = counting({ takes: ["string", "string"], gives: "string[]" }, "splitText");

export const SPLIT: Definition = {
  usage: "SPLIT(text[, delimiter])",
  does: "An array of the pieces between the delimiters, which by default are commas. An empty delimiter gives each character.",
  example: ["SPLIT('a/b//c', '/')", "['a', 'b', '', 'c']"],
  forms: [byDefault(",", SPLITS[0]), ...SPLITS],
};

export const ARRAY_TO_STRING: Definition = {
  usage: "ARRAY_TO_STRING(array, delimiter[, for_null])",
  does: "The elements, with the delimiter between them. Null elements are left out, unless `for_null` stands for them.",
  example: ["ARRAY_TO_STRING(['a', NULL, 'c'], '/')", "'a/c'"],
  forms: withBytes({ takes: ["string[]", "string", "string?"], gives: "string", run: "joinTexts" }),
};

export const LPAD: Definition = {
  usage: "LPAD(text, length[, filler])",
  does: "Filled at the start, by default with spaces, or else cut to the length. A result over 1 MiB is an error.",
  example: ["LPAD('42', 5, '0')", "'00042'"],
  forms: padding("padStart"),
};

export const RPAD: Definition = {
  usage: "RPAD(text, length[, filler])",
  does: "As `LPAD`, but filled at the end.",
  example: ["RPAD('ab', 5, '.')", "'ab...'"],
  forms: padding("padEnd"),
};

export const REPEAT: Definition = {
  usage: "REPEAT(text, count)",
  does: "The text, so many times. A result over 1 MiB is an error.",
  example: ["REPEAT('ab', 3)", "'ababab'"],
  forms: withBytes({ takes: ["string", "integer"], gives: "string", run: "repeatText" }),
};

export const REVERSE: Definition = {
  usage: "REVERSE(text)",
  does: "The characters from last to first.",
  example: ["REVERSE('café')", "'éfac'"],
  forms: counting({ takes: ["string"], gives: "string" }, "reverseText"),
};

export const NORMALIZE: Definition = {
  usage: "NORMALIZE(text[, form])",
  does: "In a normal form of Unicode: `NFC`, which is the default, `NFKC`, `NFD` or `NFKD`.",
  example: ["NORMALIZE('ＡＢＣ①', NFKC)", "'ABC1'"],
  forms: [
    { takes: ["string"], gives: "string", run: "normalized" },
    { takes: ["string", "part"], gives: "string", parts: ["NFC", "NFKC", "NFD", "NFKD"], run: "normalized" },
  ],
};
