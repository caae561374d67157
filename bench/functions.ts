// `npm run bench:functions`: times each function's example alone, and names those that cost ten times their neighbours.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { FUNCTION_GROUPS } from "../scripts/docs/functions.ts";
import { rowcast } from "./harness.ts";

const ROWS = 1_000_000;
/** Cheaper calls are lost in the noise. */
const LEAST_NS = 20;

const folder = mkdtempSync(join(tmpdir(), "rowcast-bench-"));
writeFileSync(join(folder, "input"), "x\n".repeat(ROWS));

function nanoseconds(expr: string): number {
  // The sink's condition keeps no row, but every row is worked out before it.
  const spec = {
    source: { type: "file", path: "input", format: "text" },
    fields: { result: { expr } },
    sinks: [{ type: "file", path: "out.jsonl", where: "FALSE" }],
  };
  writeFileSync(join(folder, "job.yaml"), JSON.stringify(spec));
  const times = [1, 2].map(() => {
    rmSync(join(folder, ".rowcast"), { recursive: true, force: true });
    const [node, ...args] = rowcast("run", "job.yaml", "--workers", "1");
    const start = performance.now();
    execFileSync(node, args, { cwd: folder, stdio: "pipe" });
    return performance.now() - start;
  });
  return (Math.min(...times) * 1e6) / ROWS;
}

const only = new RegExp(process.argv[2] ?? "");
const base = nanoseconds("1");
for (const [title, functions] of Object.entries(FUNCTION_GROUPS)) {
  const costs = Object.entries(functions)
    .flatMap(([name, { example }]) =>
      example && only.test(name) ? { name, ns: Math.max(0, nanoseconds(example[0]) - base) } : [],
    )
    .sort((a, b) => a.ns - b.ns);
  const usual = Math.max(LEAST_NS, costs[costs.length >> 1]?.ns);
  const shown = costs.map(
    ({ name, ns }) => `${name} ${Math.round(ns)}${ns > 10 * usual ? " (ten times the median)" : ""}`,
  );
  if (costs.length > 0) console.log(`${title}, in ns for each row:\n  ${shown.join(", ")}`);
}
rmSync(folder, { recursive: true });
