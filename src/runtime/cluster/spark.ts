import { copyFileSync } from "node:fs";
import { basename, join } from "node:path";
import { distFile } from "../../kernel/dist-file.ts";
import { UserError } from "../../kernel/errors.ts";
import type { EngineSteps, Submission } from "./engine.ts";
import { escapeGlob } from "./inputs.ts";

const DRIVER = "spark-driver.py";

export function sparkSteps(submission: Submission): EngineSteps {
  const { bundle, inputs, splits, folder, parts, node, reducers, extra } = submission;
  const unreadable = inputs.files.find((path) => /^[._]|:|\._COPYING_$/.test(basename(path)));
  if (unreadable) {
    throw new UserError(
      `Spark passes over a file whose name starts with "_" or ".", or holds ":": rename ${unreadable}`,
    );
  }
  const command = [
    ["spark-submit", "--name", `rowcast ${bundle.facts.name}`, "--conf", "spark.log.level=WARN"],
    Object.entries(inputs.settings).flatMap(([name, value]) => ["--conf", `spark.hadoop.${name}=${value}`]),
    extra,
    // The driver must run here, to leave the reducers' output where we can read it.
    ["--deploy-mode", "client", join(folder, DRIVER), "--node", node, "--output", parts],
    bundle.files.flatMap((file) => ["--ship", join(folder, file)]),
    bundle.variables.flatMap((name) => ["--variable", name]),
    splits ? ["--split"] : [],
    reducers ? ["--reducers", String(reducers)] : [],
    inputs.files.map((path) => `file://${escapeGlob(path)}`),
    inputs.uris,
  ].flat();
  return { prepare: () => copyFileSync(distFile(DRIVER), join(folder, DRIVER)), commands: [command] };
}
