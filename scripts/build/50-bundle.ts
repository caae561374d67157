import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build, type Plugin } from "rolldown";

const { dependencies } = JSON.parse(readFileSync("package.json", "utf8")) as { dependencies: Record<string, string> };

// Every command waits for these, and one file loads faster than their many.
const inlined = [
  "ajv",
  "commander",
  "fastest-levenshtein",
  "js-yaml",
  "picocolors",
  "string-width",
  "tinyglobby",
  "yaml",
];
const external = Object.keys(dependencies).filter((name) => !inlined.includes(name));

function replacing(id: RegExp, text: string, replacement: string): Plugin {
  const handler = (code: string): string => {
    if (!code.includes(text)) throw new Error(`${id.source} no longer has "${text}": review its replacement`);
    return code.replace(text, replacement);
  };
  return { name: `replacing ${text}`, transform: { filter: { id }, handler } };
}

rmSync("dist/chunks", { recursive: true, force: true });
await build({
  input: { "chunks/main": "src/cli/main.ts", "chunks/worker": "src/runtime/worker.ts", index: "src/index.ts" },
  platform: "node",
  external: (id) => external.some((name) => id === name || id.startsWith(`${name}/`)),
  // The same parser, without the Node build's look at `process.env` for each token.
  resolve: { alias: { yaml: fileURLToPath(new URL("browser/index.js", import.meta.resolve("yaml/package.json"))) } },
  plugins: [
    // V8 gives a new shape to each object that begins with a spread, which halves this parser's speed over many files.
    replacing(/js-yaml\.mjs$/, "...DEFAULT_PARSER_OPTIONS,", 'filename: "", $&'),
    // Only subcommands that are programs of their own need it, and it takes a twentieth of a short command's time.
    replacing(/commander.lib.command\.js$/, "require('node:child_process')", "{}"),
  ],
  output: {
    dir: "dist",
    // CommonJS starts faster, and keeps the kernel's buffers constants in the eyes of V8.
    format: "cjs",
    dynamicImportInCjs: false,
    // Across chunks those buffers would be reached through getters.
    codeSplitting: { groups: [{ name: "kernel", test: /src\/kernel\/(?!aggregate|words|errors|units)/ }] },
    // Pure ASCII loads as one byte for each character.
    minify: { compress: false, mangle: false, codegen: { removeWhitespace: false, asciiOnly: true } },
    comments: { legal: true, annotation: false, jsdoc: false },
    entryFileNames: "[name].cjs",
    chunkFileNames: "chunks/[name].cjs",
  },
});

await build({ input: "src/launch.ts", platform: "node", output: { file: "dist/launch.cjs", format: "cjs" } });
const launcher = (name: string): string =>
  `require("./launch.cjs").launch(require("node:path").join(__dirname, "chunks", "${name}.cjs"));\n`;
writeFileSync("dist/rowcast.cjs", `#!/usr/bin/env node\n${launcher("main")}`, { mode: 0o755 });
writeFileSync("dist/worker.cjs", launcher("worker"));
