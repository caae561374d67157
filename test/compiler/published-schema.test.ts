import { readdirSync, readFileSync } from "node:fs";
import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { parseAllDocuments } from "yaml";

const isValid = new Ajv({ allowUnionTypes: true }).compile(JSON.parse(readFileSync("dist/spec.schema.json", "utf8")));

test.each(readdirSync("specs").filter((name) => name.endsWith(".yaml")))("an editor finds no fault in %s", (name) => {
  for (const document of parseAllDocuments(readFileSync(`specs/${name}`, "utf8"))) {
    expect(isValid(document.toJS()), JSON.stringify(isValid.errors)).toBe(true);
  }
});

test("an editor finds a misspelt key, and an option of another type of sink", () => {
  expect(isValid({ field_strng: "a" })).toBe(false);
  expect(isValid({ sinks: [{ type: "stdout", dataset: "logs" }] })).toBe(false);
});
