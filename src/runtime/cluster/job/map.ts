import { createReadStream } from "node:fs";
import { CHUNK_BYTES, type Converter } from "../../../kernel/chunk.ts";
import { UserError } from "../../../kernel/errors.ts";
import type { Aggregation } from "../../aggregate/portable.ts";
import { chunkStream } from "../../sources/chunker.ts";
import { gunzipped } from "../../sources/gunzip.ts";
import { rawFields } from "../../state/rejects.ts";
import type { JobFacts } from "./definition.ts";
import { Channel } from "./protocol.ts";

interface MapInput {
  readonly name: string;
  /** Whether it begins where its file does, so that its lines can be numbered. */
  readonly whole: boolean;
  open(): AsyncIterable<Uint8Array>;
}

/** Hadoop says in the environment which part of which file a mapper gets, and our Spark driver does the same. */
function standardInput({ unsplittable }: JobFacts): MapInput {
  const { mapreduce_map_input_file: name = "stdin", mapreduce_map_input_start: start = "0" } = process.env;
  const whole = start === "0";
  if (!whole && unsplittable) throw new UserError(`${name} was split between mappers, but ${unsplittable}`);
  return { name, whole, open: () => process.stdin };
}

function fileInput(path: string): MapInput {
  return {
    name: path,
    whole: true,
    open() {
      const stream = createReadStream(path, { highWaterMark: CHUNK_BYTES });
      return /\.gz$/i.test(path) ? gunzipped(stream) : stream;
    },
  };
}

/** Records in; rejects, combined partials and a summary out. */
export async function* map(
  job: JobFacts,
  converter: Converter,
  aggregation: Aggregation,
  files: readonly string[],
): AsyncGenerator<string> {
  const channel = new Channel(job.fingerprint, aggregation);
  const { summary } = channel;
  for (const { name, whole, open } of files.length > 0 ? files.map(fileInput) : [standardInput(job)]) {
    let firstLine = 1;
    for await (const { chunk, origin } of chunkStream(open(), job.layout, { name, path: name })) {
      firstLine += origin?.skippedLines ?? 0;
      if (!chunk) continue;
      const converted = converter.convert(chunk);
      const { read, kept, filtered, rejects, nulled, absent } = converted;
      aggregation.add(converted);
      const counts = { read, kept, filtered, rejected: rejects.length, refused: 0 };
      channel.add({ counts, nulled, absent: kept + filtered > 0 ? absent : undefined, mappers: 0, unread: 0 });
      const lines = rejects.map(({ start, end, line, column, reason }) => {
        const raw = rawFields(chunk.bytes.subarray(start, end), job.rejects);
        return channel.rejectLine({ source: name, line: whole ? firstLine + line : undefined, column, reason, ...raw });
      });
      if (lines.length > 0) yield lines.join("");
      firstLine += converted.lines;
    }
  }
  summary.mappers++;
  yield* channel.closingLines();
  // Hadoop shows this among the job's counters.
  const { rejected } = summary.counts;
  if (rejected > 0) process.stderr.write(`reporter:counter:Rowcast,rejected,${rejected}\n`);
}
