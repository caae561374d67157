import { type Bundle, JOB_FILE } from "./bundle.ts";
import { shellText } from "./engine.ts";
import { streamingArguments, VARIABLES_FILE } from "./hadoop.ts";

export const EMR_STEPS_FILE = "emr-steps.json";

interface EmrJob {
  readonly bundle: Bundle;
  readonly splits: boolean;
  /** The folder on S3 that holds the bundle, and gets the result. */
  readonly home: string;
  readonly inputs: readonly string[];
}

/** What `aws emr add-steps --steps` takes. The last step merges the parts on the primary node. */
export function emrSteps({ bundle, splits, home, inputs }: EmrJob): object[] {
  const { name, fingerprint } = bundle.facts;
  const output = `hdfs:///tmp/rowcast-${fingerprint}`;
  const locate = (file: string): string => `${home}/${file}`;
  const variables = bundle.variables.length > 0 ? [VARIABLES_FILE] : [];
  const removeParts = ["hadoop", "fs", "-rm", "-r", "-f", "-skipTrash", output];
  const upload = (file: string): string => shellText(["hadoop", "fs", "-put", "-f", file, locate(file)]);
  const finish = [
    "node",
    JOB_FILE,
    "finish",
    "--rejects",
    "rejects.ndjson",
    ...variables.flatMap((file) => ["--variables", file]),
  ];
  const merge = [
    'set -e; work=$(mktemp -d); trap \'rm -rf "$work"\' EXIT; cd "$work"',
    shellText(["hadoop", "fs", "-get", ...[JOB_FILE, ...variables].map(locate), "."]),
    shellText(["hadoop", "fs", "-getmerge", output, "parts"]),
    `status=0; ${shellText(finish)} parts > result.ndjson || status=$?`,
    // With too many rejects, they are published and the old result stays.
    upload("rejects.ndjson"),
    '[ "$status" = 0 ] || exit "$status"',
    upload("result.ndjson"),
    shellText(removeParts),
  ];
  const streaming = streamingArguments({
    bundle,
    splits,
    inputs,
    output,
    locate,
    node: "node",
    settings: {},
    extra: [],
  });
  const step = (what: string): object => ({ Name: `rowcast ${name}: ${what}`, ActionOnFailure: "CANCEL_AND_WAIT" });
  const command = { Type: "CUSTOM_JAR", Jar: "command-runner.jar" };
  return [
    { ...step("clear"), ...command, Args: removeParts },
    { ...step("map and reduce"), Type: "STREAMING", Args: streaming },
    { ...step("finish"), ...command, Args: ["bash", "-c", merge.join("; ")] },
  ];
}
