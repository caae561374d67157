import { createReadStream } from "node:fs";
import type { CarriedReject, Channel } from "./protocol.ts";

/** Merges an earlier step's output, from files or else from standard input, and gives its rejects. */
export async function* readParts(channel: Channel, files: readonly string[]): AsyncGenerator<CarriedReject> {
  if (files.length === 0) yield* channel.read(process.stdin.setEncoding("utf8"), "stdin");
  for (const file of files) yield* channel.read(createReadStream(file, "utf8"), file);
}

/** Writes what it reads, with equal keys merged. So it can be repeated, or left out. */
export async function* reduce(channel: Channel, files: readonly string[]): AsyncGenerator<string> {
  for await (const reject of readParts(channel, files)) yield channel.rejectLine(reject);
  yield* channel.closingLines();
}
