import { basename } from "node:path";
import { expect } from "vitest";
import { compileText } from "../../src/compiler/compile.ts";

/** Compiles `job.yaml`, beside `files`. */
export const compileWith = (text: string, files: Record<string, string> = {}) =>
  compileText(text, "job.yaml", (path) => files[basename(path)]);

/** The plan of a spec that must have no diagnostics. */
export function planOf(text: string, files?: Record<string, string>) {
  const { plans, diagnostics } = compileWith(text, files);
  expect(diagnostics).toEqual([]);
  return plans[0];
}

export const codesOf = (text: string, files?: Record<string, string>) =>
  compileWith(text, files).diagnostics.map(({ code }) => code);
