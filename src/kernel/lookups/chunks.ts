import { closeSync, openSync, readFileSync, readSync } from "node:fs";
import { type Chunk, CHUNK_BYTES, type FrameState } from "../chunk.ts";
import { codeOf, UserError } from "../errors.ts";
import { createFramer } from "../formats/framer.ts";
import { foreignEncoding, framerFor, isGzip, requireText, transcoder } from "../text-input.ts";
import type { Format } from "../types.ts";

export interface FileLayout {
  readonly format: Format;
  readonly encoding?: string;
  readonly skipLines?: number;
}

function gunzipped(path: string): Buffer {
  try {
    // Loaded here, so that no other command waits for it.
    return process.getBuiltinModule("node:zlib").gunzipSync(readFileSync(path));
  } catch (error) {
    throw codeOf(error)?.startsWith("Z_") ? new UserError(`${path} is gzip that is damaged or cut short`) : error;
  }
}

/** Each is valid until the next is asked for. */
function* blocksOf(path: string): Generator<Buffer> {
  const file = openSync(path, "r");
  try {
    const buffer = Buffer.allocUnsafeSlow(CHUNK_BYTES);
    let size = readSync(file, buffer);
    // Even a table with no rows has a header, or brackets. No bytes at all are what a failed export leaves.
    if (size === 0) throw new UserError(`${path} is empty`);
    const whole = isGzip(path, buffer.subarray(0, size)) ? gunzipped(path) : undefined;
    requireText(path, whole ?? buffer.subarray(0, size));
    if (whole) for (let at = 0; at < whole.length; at += CHUNK_BYTES) yield whole.subarray(at, at + CHUNK_BYTES);
    else for (; size > 0; size = readSync(file, buffer)) yield buffer.subarray(0, size);
  } finally {
    closeSync(file);
  }
}

/** Cuts a file as a source would, but without waiting, since a standalone converter cannot. */
export function* chunksOf(path: string, layout: FileLayout): Generator<{ chunk?: Chunk; skippedLines: number }> {
  const decodedFrom = foreignEncoding(layout.encoding);
  const toUtf8 = decodedFrom ? transcoder(decodedFrom, path) : (block?: Buffer) => block ?? Buffer.alloc(0);
  const framer = framerFor(path, createFramer(layout.format, layout.skipLines));
  let frame: FrameState = {};
  let buffer = Buffer.alloc(0);
  let left = buffer;

  function* cut(block: Buffer, atEnd: boolean): ReturnType<typeof chunksOf> {
    const size = left.length + block.length;
    if (size > buffer.length) buffer = Buffer.allocUnsafeSlow(2 * size);
    block.copy(buffer, left.copy(buffer));
    for (left = buffer.subarray(0, size); left.length > 0;) {
      const { consumed, chunk, skippedLines, frame: next } = framer(left, frame, atEnd);
      if (consumed === 0) return;
      [frame, left] = [next, left.subarray(consumed)];
      yield { chunk: chunk && { bytes: chunk.bytes, context: { ...chunk.context, decodedFrom } }, skippedLines };
    }
  }

  for (const block of blocksOf(path)) yield* cut(toUtf8(block), false);
  yield* cut(toUtf8(), true);
}
