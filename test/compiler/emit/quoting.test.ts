import { parse as parseHcl } from "@cdktn/hcl2json";
import fc from "fast-check";
import { cstVisitor, parse } from "sql-parser-cst";
import ts from "typescript";
import { expect, test } from "vitest";
import { rowInterface } from "../../../src/compiler/emit/typescript.ts";
import { alterTable, createTable } from "../../../src/connectors/bigquery/ddl.ts";
import { tablePath } from "../../../src/connectors/bigquery/googlesql.ts";
import { bigQuerySchema } from "../../../src/connectors/bigquery/schema.ts";
import { terraform } from "../../../src/connectors/bigquery/terraform.ts";
import { createMaxComputeTable } from "../../../src/connectors/maxcompute/ddl.ts";
import { seededRuns } from "../../support/seeds.ts";

const campaign = seededRuns(100);

const PIECES = [
  ..."\"'`\\\n\r\t\0\x7f\x85\u2028;$%{}()<>#, a猫😺",
  "${",
  "%{",
  "$${",
  "--",
  "/*",
  "*/",
  '"""',
  "\\u0041",
];
const hostile = fc.array(fc.constantFrom(...PIECES), { minLength: 1, maxLength: 10 }).map((pieces) => pieces.join(""));

const described = (description: string, attributes = {}) => [
  { name: "a", type: "string", mode: "required", description, attributes },
  { name: "r", type: "record", mode: "repeated", fields: [{ name: "b", type: "date", mode: "nullable", description }] },
];

function parseSql(text: string) {
  const tree = parse(text, { dialect: "bigquery" });
  const strings = [];
  cstVisitor({ string_literal: (node) => void strings.push(node.value) })(tree);
  return { kinds: tree.statements.map(({ type }) => type).filter((type) => type !== "empty"), strings };
}

test("a GoogleSQL parser reads back every description, in one statement", () => {
  const holds = fc.property(hostile, (text) => {
    const ddl = createTable(tablePath(["d", "t"]), { schema: described(text), description: text });
    expect(parseSql(ddl.text)).toEqual({ kinds: ["create_table_stmt"], strings: [text, text, text] });
    const [altered] = alterTable(tablePath(["t"]), [{ kind: "describe", path: ["a"], field: described(text)[0] }]);
    expect(parseSql(altered.text)).toEqual({ kinds: ["alter_table_stmt"], strings: [text] });
  });
  fc.assert(holds, campaign);
});

test("no name, default or collation can add to the GoogleSQL", () => {
  const holds = fc.property(hostile, (text) => {
    const schema = described("", { defaultValueExpression: text, collation: text });
    expect(parseSql(createTable(tablePath(["t"]), { schema }).text).kinds).toEqual(["create_table_stmt"]);
    const [nested] = alterTable(tablePath(["t"]), [{ kind: "add", path: [text, "a"], field: schema[0] }]);
    expect(parseSql(nested.text).kinds).toEqual([]);
    // The parser knows no escapes between backticks, so GoogleSQL's rule for them stands here.
    expect(tablePath([text]).text).toMatch(/^`(?:[^`\\\n\r]|\\[`\\n]|\\u[\da-f]{4})+`$/);
  });
  fc.assert(holds, campaign);
});

test("HashiCorp's parser reads back every description, and finds no interpolation", async () => {
  const holds = fc.asyncProperty(hostile, async (text) => {
    const schema = described(text);
    const parsed = await parseHcl(
      "main.tf",
      terraform([{ resource: text, dataset: "d", table: "t", schema, description: text }]),
    );
    expect(Object.keys(parsed)).toEqual(["resource"]);
    const [[table]] = Object.values(parsed.resource.google_bigquery_table);
    expect(Object.keys(table).sort()).toEqual(["dataset_id", "description", "schema", "table_id"]);
    // It marks text that only looks like an interpolation by doubling the sign.
    expect(table.description).toBe(text.replace(/([$%])\{/g, "$1$1{"));
    const literal = /^\$\{jsonencode\((.*)\)\}$/s.exec(table.schema)[1];
    expect(literal).not.toMatch(/[$%]\{/);
    const asJavaScript = literal.replace(/"(?:[^"\\]|\\.)*"| =/g, (token) => (token === " =" ? ":" : token));
    expect(new Function(`return ${asJavaScript}`)()).toEqual(bigQuerySchema(schema));
  });
  await fc.assert(holds, campaign);
});

test("MaxCompute comments stay inside their quotes, with no semicolon or variable", () => {
  const ddl = (text: string) =>
    createMaxComputeTable({ table: "t" }, { schema: described(text), partitionKeys: ["day"], description: text }).text;
  const LITERAL = /'((?:[^'\\;$\n]|\\['\\]|\\[0-7]{3})*)'/g;
  const unescaped = (text: string) =>
    text.replace(/\\(?:([0-7]{3})|(.))/g, (_, octal, plain) => plain ?? String.fromCharCode(parseInt(octal, 8)));
  const holds = fc.property(hostile, (text) => {
    expect(ddl(text).replace(LITERAL, "''")).toBe(ddl(""));
    expect([...ddl(text).matchAll(LITERAL)].map((match) => unescaped(match[1]))).toEqual([text, text]);
  });
  fc.assert(holds, campaign);
});

test("a description stays a comment in TypeScript", async () => {
  const withoutComments = async (text: string) =>
    ts
      .createPrinter({ removeComments: true })
      .printFile(ts.createSourceFile("row.ts", await rowInterface(described(text)), ts.ScriptTarget.Latest));
  const expected = await withoutComments("plain");
  const holds = fc.asyncProperty(hostile, async (text) => void expect(await withoutComments(text)).toBe(expected));
  await fc.assert(holds, campaign);
});
