// The program inside every `job.mjs`. The build bundles it, and `bundle` adds one call of `main`.
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { parseArgs } from "node:util";
import { fingerprint } from "../../../base/hash.ts";
import type { Splitter } from "../../../kernel/aggregate/splitter.ts";
import * as kernel from "../../../kernel/api/index.ts";
import { codeOf, describeFailure, EXIT, UserError } from "../../../kernel/errors.ts";
import { bind, type Setting } from "../../../kernel/settings/settings.ts";
import type { Env } from "../../../kernel/types.ts";
import { DICTIONARY_FILE } from "../../../kernel/words/dictionary-format.ts";
import { loadDictionary } from "../../../kernel/words/dictionary.ts";
import { createWordSplitter } from "../../../kernel/words/index.ts";
import { Aggregation } from "../../aggregate/portable.ts";
import type { JobFactories, JobFacts } from "./definition.ts";
import { finish } from "./finish.ts";
import { map } from "./map.ts";
import { Channel } from "./protocol.ts";
import { reduce } from "./reduce.ts";
import { refuseUtf16 } from "./splitting.ts";

export { useLibraries } from "../../../kernel/libraries.ts";

const USAGE = `usage: node job.mjs map|reduce|finish [options] [FILE...]
Reads the files, or standard input.
  map     turns records into partial results
  reduce  merges partial results
  finish  merges them all, and prints the result
  --format ndjson|csv|tsv  how finish prints the result (default: ndjson)
  --rejects FILE           where finish keeps the rejects, in place of listing them
  --variables FILE         a JSON object that adds to the environment`;

const OPTIONS = {
  format: { type: "string", default: "ndjson" },
  rejects: { type: "string" },
  variables: { type: "string" },
  help: { type: "boolean", short: "h" },
} as const;

export function main(job: JobFacts<Setting>, converters: JobFactories): void {
  run(job, converters).catch((error: unknown) => {
    const code = codeOf(error);
    if (code === "EPIPE") return;
    process.stderr.write(`${job.name}: ${describeFailure(error)}\n`);
    const misused = code?.startsWith("ERR_PARSE_ARGS");
    process.exitCode = error instanceof UserError ? error.status : misused ? EXIT.usage : EXIT.unfinished;
  });
}

async function run(facts: JobFacts<Setting>, converters: JobFactories): Promise<void> {
  const { values, positionals } = parseArgs({ options: OPTIONS, allowPositionals: true });
  const [verb, ...files] = positionals;
  const format = values.format === "json" ? "ndjson" : values.format;
  if (values.help) return void process.stdout.write(`${USAGE}\n`);
  if (!["map", "reduce", "finish"].includes(verb) || (format !== "ndjson" && format !== "csv" && format !== "tsv")) {
    throw new UserError(USAGE, EXIT.usage);
  }
  const env = { ...process.env, ...(values.variables && readVariables(values.variables)) };
  const job = boundJob(facts, env);
  const aggregation = new Aggregation(job.shape, {
    env,
    split: verb === "map" ? wordSplitterOf(job) : undefined,
    pieceTests: verb === "map" ? converters.pieceTests?.(kernel, env) : undefined,
    having: verb === "finish" ? converters.having?.(kernel, env) : undefined,
  });
  const output = (): AsyncIterable<string | Uint8Array> => {
    if (verb === "map") return map(job, converters.input(kernel, env), aggregation, files);
    if (verb === "reduce") return reduce(new Channel(job.fingerprint, aggregation), files);
    const table = format === "ndjson" ? undefined : ({ format, converter: converters[format](kernel, env) } as const);
    return finish(job, aggregation, { files, table, rejectsFile: values.rejects });
  };
  try {
    await pipeline(output(), process.stdout);
  } finally {
    aggregation.close();
  }
}

function boundJob(facts: JobFacts<Setting>, env: Env): JobFacts {
  const values = facts.settingVariables.map((name) => kernel.fromEnv(env, name));
  const job = bind(facts, env);
  refuseUtf16(job.layout);
  return values.length > 0 ? { ...job, fingerprint: fingerprint([job.fingerprint, values]) } : job;
}

function readVariables(file: string): Env {
  const text = readFileSync(file, "utf8");
  try {
    return JSON.parse(text) as Env;
  } catch {
    // The parser's own message would quote the secrets.
    throw new UserError(`${file} is not valid JSON`);
  }
}

function wordSplitterOf({ shape }: JobFacts): Splitter | undefined {
  const by = shape.explode?.by;
  if (by?.kind !== "japanese") return by?.kind === "words" ? createWordSplitter({ kind: "words" }) : undefined;
  // Beside the script as it was named: Hadoop links each shipped file from a folder of its own.
  loadDictionary(join(dirname(process.argv[1]), DICTIONARY_FILE));
  return createWordSplitter(by);
}
