import { constants, createReadStream, fstatSync, openSync } from "node:fs";
import { Socket } from "node:net";
import { addAbortSignal, type Readable } from "node:stream";
import { CHUNK_BYTES } from "../../../kernel/chunk.ts";
import { messageOf, UserError } from "../../../kernel/errors.ts";
import { isGzip } from "../../../kernel/text-input.ts";
import type { SourceItem } from "../source.ts";
import { byHead } from "./binary.ts";
import { chunkStream, type Layout } from "./chunker.ts";
import { gunzipped } from "./gunzip.ts";

export const STDIN = "/dev/stdin";

/** Reads standard input or a named pipe to its end. Neither can be read again, so there is no position. */
export async function* readPipe(path: string, layout: Layout, signal: AbortSignal): AsyncGenerator<SourceItem> {
  const name = path === STDIN ? "stdin" : path;
  const stream = addAbortSignal(signal, open(path));
  try {
    const content = byHead(stream, (head, whole) => (isGzip(path, head) ? gunzipped(whole) : whole));
    yield* chunkStream(content, layout, { name, path: name });
    yield { origin: { id: name, name, forget: true } };
  } catch (error) {
    if (error instanceof UserError) throw error;
    if (!signal.aborted) throw new UserError(`cannot read ${name}: ${messageOf(error)}`, undefined, { cause: error });
  } finally {
    stream.destroy();
  }
}

function open(path: string): Readable {
  // A blocking open would wait for a writer, and no signal could end that wait.
  if (path !== STDIN)
    return new Socket({ fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false });
  if (!fstatSync(0).isFile()) return process.stdin;
  return createReadStream("", { fd: 0, autoClose: false, highWaterMark: CHUNK_BYTES });
}
