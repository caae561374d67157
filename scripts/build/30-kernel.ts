// Bundles the kernel as the text that `generate` writes beside its converters.
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { build } from "rolldown";

const { output } = await build({
  input: "src/kernel/standalone/index.ts",
  platform: "node",
  write: false,
  // It would lead to an installation of Rowcast, which a standalone converter has none of.
  transform: { define: { "import.meta.url": "undefined" } },
  experimental: { attachDebugInfo: "none" },
  output: {
    // Inside a function, V8 takes the kernel's buffers for constants.
    format: "iife",
    name: "kernel",
    globals: (id) => `process.getBuiltinModule("${id}")`,
    comments: false,
  },
});
const { code } = output[0];
const constants = {
  kernelCode: code,
  kernelId: createHash("sha256").update(code).digest("hex").slice(0, 8),
  resultTypes: readFileSync("src/kernel/standalone/result.ts", "utf8").replace(/^import .*\n+/, ""),
};

writeFileSync(
  "src/compiler/emit/kernel.generated.ts",
  `// Made by scripts/build/30-kernel.ts. Do not edit.\n${Object.entries(constants)
    .map(([name, text]) => `export const ${name}: string = ${JSON.stringify(text)};\n`)
    .join("")}`,
);
