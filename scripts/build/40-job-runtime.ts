import { copyFileSync } from "node:fs";
import { build } from "rolldown";

// `rowcast bundle` puts this text into each `job.mjs`. As CommonJS, it keeps the kernel's buffers constants.
await build({
  input: "src/runtime/cluster/job/main.ts",
  platform: "node",
  output: { file: "dist/job-runtime.js", format: "cjs", minify: true },
});
copyFileSync("src/runtime/cluster/spark-driver.py", "dist/spark-driver.py");
