import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

const forbidImports = (files, regex, message) => ({
  files,
  rules: { "no-restricted-imports": ["error", { patterns: [{ regex, message }] }] },
});

export default defineConfig(
  { ignores: ["dist/", "generated/", "**/*.generated.*"] },
  js.configs.recommended,
  typescript.configs.strict,
  {
    languageOptions: { globals: globals.node },
    rules: {
      eqeqeq: "error",
      "@typescript-eslint/no-unused-vars": ["error", { argsIgnorePattern: "^_", ignoreRestSiblings: true }],
    },
  },
  {
    files: ["src/**"],
    rules: { "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }] },
  },
  forbidImports(
    ["src/kernel/**"],
    "^(?!\\.|node:)|/(compiler|runtime|cli)/",
    "The kernel ships inside generated files, so it imports only itself and Node's own modules.",
  ),
  forbidImports(
    ["src/compiler/**"],
    "/(runtime|cli)/|^node:(fs|net|http|child_process)",
    "The compiler is pure: text in, values out.",
  ),
  forbidImports(["src/runtime/**"], "/cli/|^yaml$", "The runtime reads the Plan, never YAML or the command line."),
);
