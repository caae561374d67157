import { js } from "../../base/javascript.ts";
import type { Definition, Form, Parameter } from "./definition.ts";

/** A form for strings, and its like for bytes. */
function withBytes(form: Form, run = form.run): Form[] {
  const swap = <Name extends Parameter>(name: Name): Name =>
    typeof name === "string" ? (name.replace("string", "bytes") as Name) : name;
  return [form, { takes: form.takes.map(swap), gives: swap(form.gives), run }];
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
