// Cuts the kernel into its top-level statements, so that a standalone converter can carry only those that it needs.
import { readFileSync, writeFileSync } from "node:fs";
import { build } from "rolldown";
import { parseAst } from "rolldown/parseAst";
import type { KernelText } from "../../src/compiler/emit/kernel-text.ts";

const { output } = await build({
  input: "src/kernel/standalone/index.ts",
  platform: "node",
  write: false,
  output: {
    format: "esm",
    // Top-level names stay, so that a change to the kernel shows in a diff as the few lines that it is.
    minify: { compress: false, mangle: { toplevel: false } },
    comments: false,
  },
});
const { code } = output[0];
const textOf = ({ start, end }: { start: number; end: number }): string => code.slice(start, end);

interface Statement {
  text: string;
  declares: string[];
}

const imports: string[] = [];
const statements: Statement[] = [];
const exported: Record<string, string> = {};

for (const node of parseAst(code).body) {
  if (node.type === "ImportDeclaration") imports.push(textOf(node));
  else if (node.type === "ExportNamedDeclaration") {
    for (const { local, exported: name } of node.specifiers) exported[textOf(name)] = textOf(local);
  } else if (node.type === "FunctionDeclaration" || node.type === "ClassDeclaration") {
    statements.push({ text: textOf(node), declares: node.id ? [node.id.name] : [] });
  } else if (node.type !== "VariableDeclaration") statements.push({ text: textOf(node), declares: [] });
  else {
    for (const declarator of node.declarations) {
      const declares = namesIn(textOf(declarator.id));
      if (declares[0] !== "FORMATS" || declarator.init?.type !== "ObjectExpression") {
        statements.push({ text: `${node.kind} ${textOf(declarator)};`, declares });
        continue;
      }
      // The registry would bring in every format, so each of its entries becomes a statement.
      statements.push({ text: "const FORMATS={};", declares });
      for (const entry of declarator.init.properties) {
        if (entry.type !== "Property") throw new Error("the registry of formats must list them one by one");
        const kind = textOf(entry.key);
        statements.push({ text: `FORMATS.${kind}=${textOf(entry.value)};`, declares: [`format ${kind}`] });
      }
    }
  }
}

/** May find too many, such as words in strings, which only costs room. */
function namesIn(text: string): string[] {
  return text.match(/(?<![\w$]|[^.]\.)[A-Za-z_$][\w$]*/g) ?? [];
}

const indexOf = new Map(statements.flatMap(({ declares }, index) => declares.map((name) => [name, index] as const)));
const needs = statements.map(({ text }) => new Set(namesIn(text).flatMap((name) => indexOf.get(name) ?? [])));
// A statement that declares nothing fills some table, and goes wherever a variable that it names does.
statements.forEach(({ declares }, index) => {
  if (declares.length > 0) return;
  for (const used of [...needs[index]]) if (!statements[used].text.startsWith("function")) needs[used].add(index);
});

const formats = [...indexOf].filter(([name]) => name.startsWith("format "));
if (formats.length === 0) throw new Error("the kernel has no registry called FORMATS");

const kernel: KernelText = {
  imports,
  statements: statements.map(({ text }, index) => ({ text, needs: [...needs[index]] })),
  exports: Object.entries(exported).map(([name, local]) => ({ name, local, statement: indexOf.get(local) ?? -1 })),
  formats: Object.fromEntries(formats.map(([name, index]) => [name.slice("format ".length), index])),
};
const result = readFileSync("src/kernel/standalone/result.ts", "utf8").replace(/^import .*\n+/, "");

writeFileSync(
  "src/compiler/emit/kernel.generated.ts",
  `// Made by scripts/build/30-kernel.ts. Do not edit.
import type { KernelText } from "./kernel-text.ts";
export const kernel: KernelText = JSON.parse(${JSON.stringify(JSON.stringify(kernel))});
export const resultTypes: string = ${JSON.stringify(result)};
`,
);
