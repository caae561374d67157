import { sql } from "../../base/googlesql.ts";
import { js } from "../../base/javascript.ts";
import type { Definition, Form, KernelName, Prepared } from "./definition.ts";
import { runWith } from "./text-forms.ts";

const PATH: Prepared = { name: "path", prepare: "jsonPath" };
const LEGACY_PATH: Prepared = { name: "path", prepare: "legacyJsonPath" };

/** The forms for a string and for JSON, each also without the path if that is optional. */
function reading(name: KernelName, paths: readonly Prepared[][], ofString: Form["gives"], ofJson = ofString): Form[] {
  return paths.flatMap((path): Form[] => [
    { takes: ["string", ...path], gives: ofString, run: runWith(name, false) },
    { takes: ["json", ...path], gives: ofJson, run: runWith(name, true) },
  ]);
}

const subscript: Definition["sql"] = ([json, key]) => sql`(${json})[${key}]`;

export const jsonMember: Definition = {
  operator: "[]",
  usage: "json.key, json['key']",
  does: "An object's member, as JSON. Null if there is none.",
  example: ['JSON_VALUE(PARSE_JSON(\'{"user": {"id": 7}}\').user.id)', "'7'"],
  forms: [{ takes: ["json", "string"], gives: "json", run: "jsonMember" }],
  sql: subscript,
};

export const jsonElement: Definition = {
  operator: "[]",
  usage: "json[index]",
  does: "An array's element, as JSON, counting from 0. Null if there is none.",
  example: ["JSON_VALUE(PARSE_JSON('[10, 20]')[1])", "'20'"],
  forms: [{ takes: ["json", "integer"], gives: "json", run: "jsonElement" }],
  sql: subscript,
};

export const JSON_VALUE: Definition = {
  usage: "JSON_VALUE(json[, path])",
  does: 'The string, number or boolean at a path such as `$.items[0]."unit price"`, as a string. Null for anything else, and for a string that is not JSON.',
  example: ["JSON_VALUE('{\"user\": {\"id\": 7}}', '$.user.id')", "'7'"],
  forms: reading("jsonValue", [[PATH], []], "string"),
};

export const JSON_QUERY: Definition = {
  usage: "JSON_QUERY(json, path)",
  does: "The JSON at a path. It is a string if the argument is one.",
  example: ["JSON_QUERY('{\"user\": {\"id\": 7}}', '$.user')", "'{\"id\":7}'"],
  forms: reading("jsonQuery", [[PATH]], "string", "json"),
};

export const JSON_VALUE_ARRAY: Definition = {
  usage: "JSON_VALUE_ARRAY(json[, path])",
  does: "The array at a path, as strings. Null if it holds an object or an array.",
  example: ["JSON_VALUE_ARRAY('{\"tags\": [\"a\", 1]}', '$.tags')", "['a', '1']"],
  forms: reading("jsonValueArray", [[PATH], []], "string[]"),
};

export const JSON_QUERY_ARRAY: Definition = {
  usage: "JSON_QUERY_ARRAY(json[, path])",
  does: "The JSON of each element of the array at a path.",
  example: ['JSON_QUERY_ARRAY(\'[{"id": 1}, "a"]\')', "['{\"id\":1}', '\"a\"']"],
  forms: reading("jsonQueryArray", [[PATH], []], "string[]", "json[]"),
};

export const JSON_EXTRACT_SCALAR: Definition = {
  usage: "JSON_EXTRACT_SCALAR(json[, path])",
  does: "The older `JSON_VALUE`, whose path quotes a key as in `$['unit price']`.",
  example: ["JSON_EXTRACT_SCALAR('{\"a.b\": 1}', \"$['a.b']\")", "'1'"],
  forms: reading("jsonValue", [[LEGACY_PATH], []], "string"),
};

export const JSON_EXTRACT: Definition = {
  usage: "JSON_EXTRACT(json, path)",
  does: "The older `JSON_QUERY`, with paths as in `JSON_EXTRACT_SCALAR`.",
  example: ["JSON_EXTRACT('{\"a\": [1, 2]}', '$.a')", "'[1,2]'"],
  forms: reading("jsonQuery", [[LEGACY_PATH]], "string", "json"),
};

export const PARSE_JSON: Definition = {
  usage: "PARSE_JSON(text)",
  does: "The JSON that a string spells. A number that neither a 64-bit integer nor a float keeps exactly is an error.",
  example: ['TO_JSON_STRING(PARSE_JSON(\'{"b": 1, "a": 2}\'))', '\'{"a":2,"b":1}\''],
  forms: [{ takes: ["string"], gives: "json", run: "parseJson" }],
};

export const TO_JSON_STRING: Definition = {
  usage: "TO_JSON_STRING(value[, pretty])",
  does: "Any value as JSON in a string. Null gives `null`. Integers beyond 2^53 and decimals with a fraction are quoted.",
  example: ["TO_JSON_STRING(['a', 'b'])", '\'["a","b"]\''],
  forms: (["T", "T[]"] as const).map((value) => ({
    takes: [value, "boolean?"],
    gives: "string",
    takesNulls: true,
    run: (args, writer, { args: [{ type, fields }] }) =>
      writer.call("toJsonString", writer.constant("shape", js`${{ type, fields }}`), ...args),
  })),
};

export const INT64: Definition = {
  usage: "INT64(json)",
  does: "A JSON number that is whole, as an integer. Anything else is an error.",
  example: ["INT64(PARSE_JSON('42'))", "42"],
  forms: [{ takes: ["json"], gives: "integer", run: "jsonToInteger" }],
};

export const FLOAT64: Definition = {
  usage: "FLOAT64(json)",
  does: "A JSON number as a float. Anything else is an error.",
  example: ["FLOAT64(PARSE_JSON('9.5'))", "9.5"],
  forms: [{ takes: ["json"], gives: "float", run: "jsonToFloat" }],
};

export const BOOL: Definition = {
  usage: "BOOL(json)",
  does: "A JSON boolean as a boolean. Anything else is an error.",
  example: ["BOOL(PARSE_JSON('true'))", "TRUE"],
  forms: [{ takes: ["json"], gives: "boolean", run: "jsonToBoolean" }],
};
