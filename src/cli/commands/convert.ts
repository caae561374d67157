import type { Command } from "commander";
import { Option } from "commander";
import { isatty } from "node:tty";
import { copyOf } from "../../base/bytes.ts";
import { printable } from "../../base/log.ts";
import { headerOf } from "../../connectors/common/file-formats.ts";
import { showsRanking, writeRanking, writeStdout } from "../../connectors/stdout/write.ts";
import { type Batch, readBatches } from "../../kernel/batch/batch.ts";
import { codeOf, EXIT } from "../../kernel/errors.ts";
import type { CheckedPlan } from "../../plan/plan.ts";
import { tableNamed } from "../../plan/queries.ts";
import { convertRecords, plainOutput } from "../../runtime/convert.ts";
import { exceedsMaxRejects } from "../../runtime/state/counts.ts";
import { describeReject } from "../../runtime/state/describe-reject.ts";
import { wholeNumber, workersOption } from "../running/run-options.ts";
import { jobOption, loadPlan } from "../specs/load-specs.ts";
import type { Progress } from "../terminal/progress-line.ts";
import { ProgressLine } from "../terminal/progress-line.ts";

interface Flags {
  job?: string;
  table?: string;
  limit?: number;
  format?: "json" | "ndjson" | "csv" | "tsv";
  workers?: number;
}

export function define(command: Command): void {
  const format = new Option("--format <format>", "how rows are written (default: JSON lines)");
  command
    .argument("<spec>")
    .argument("[file...]", "files or globs (default: standard input)")
    .addOption(jobOption())
    .option("--table <name>", "the table whose rows to write, where the job has several")
    .option("--limit <rows>", "stop after this many rows", wholeNumber())
    .addOption(format.choices(["json", "ndjson", "csv", "tsv"]))
    .addOption(workersOption())
    .action(async (spec: string, files: string[], flags: Flags) => {
      const plan = await loadPlan(spec, flags.job);
      process.stdout.on("error", () => {});
      await convert(plan, files.length > 0 ? files : ["-"], flags).catch((error: unknown) => {
        // Whoever read the rows has had enough, as with `| head`.
        if (codeOf(error) !== "EPIPE") throw error;
      });
    });
}

async function convert(plan: CheckedPlan, input: string[], flags: Flags): Promise<void> {
  const { limit, format, workers } = flags;
  const table = tableNamed(plan, flags.table);
  const encoding = format === undefined || format === "json" ? "ndjson" : format;
  const ranking: Batch[] | undefined = format === undefined && showsRanking(table) ? [] : undefined;
  const line = new ProgressLine();
  let progress: Progress = { read: 0, rejected: 0, done: 0, left: 0 };
  const say = (text: string): void => {
    line.clear();
    process.stderr.write(`${printable(text)}\n`);
  };
  if (input.includes("-") && isatty(0)) say("reading standard input: name a FILE, or type records and end with Ctrl-D");
  else line.show(() => progress, !ranking);
  let header = headerOf(table.schema, encoding, true);
  const writeHeader = async (): Promise<void> => {
    if (header) await writeStdout(header);
    header = "";
  };
  const { read, rejected, refused } = await convertRecords(plan, {
    input,
    outputs: [{ ...plainOutput(ranking ? "batch" : encoding), table: table.name }],
    workers,
    limit,
    async onRows(bytes) {
      await writeHeader();
      if (ranking) ranking.push(...readBatches(table.schema, copyOf(bytes)));
      else await writeStdout(bytes);
    },
    onReject: (reject) => say(describeReject(reject)),
    onProgress: (counts, bytes) => (progress = { ...counts, ...bytes }),
    warn: (message) => say(`warning: ${message}`),
  }).finally(() => line.stop());
  await (ranking ? writeRanking(table, ranking, limit) : writeHeader());
  if (exceedsMaxRejects(plan, rejected + refused, read)) process.exitCode = EXIT.tooManyRejects;
}
