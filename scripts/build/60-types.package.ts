// Declarations for the library: its entry, and only the files that its types lead to.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import ts from "typescript";

const OUT = "dist/types";
rmSync(OUT, { recursive: true, force: true });

const files = new Set(["index.ts"]);
for (const file of files) {
  const { outputText, diagnostics = [] } = ts.transpileDeclaration(readFileSync(join("src", file), "utf8"), {
    fileName: file,
    reportDiagnostics: true,
  });
  for (const { messageText } of diagnostics)
    throw new Error(`${file}: ${ts.flattenDiagnosticMessageText(messageText, "\n")}`);
  for (const { fileName } of ts.preProcessFile(outputText).importedFiles) files.add(join(dirname(file), fileName));
  const target = join(OUT, file.replace(/\.ts$/, ".d.ts"));
  mkdirSync(dirname(target), { recursive: true });
  writeFileSync(target, outputText.replace(/(from "[^"]+)\.ts"/g, '$1.js"'));
}

// The code is CommonJS, and so must its types be for `require` to accept them.
writeFileSync(join(OUT, "package.json"), '{ "type": "commonjs" }\n');
