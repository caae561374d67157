import { readdirSync } from "node:fs";

// `--quick` leaves out the steps that only the published package needs.
const quick = process.argv.includes("--quick");
const folder = new URL("build/", import.meta.url);

for (const step of readdirSync(folder).sort()) {
  if (/^\d/.test(step) && !(quick && step.endsWith(".package.ts"))) await import(new URL(step, folder).href);
}
