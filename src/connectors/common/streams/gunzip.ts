import { pipeline, type Readable } from "node:stream";
import { constants, createGunzip } from "node:zlib";
import { CHUNK_BYTES } from "../../../kernel/chunk.ts";
import { codeOf } from "../../../kernel/errors.ts";

/** Decompresses on another thread. With `mayBeCut`, a stream that breaks off gives what it holds, and no error. */
export function gunzipped(stream: AsyncIterable<Uint8Array>, mayBeCut = false): Readable {
  const finishFlush = mayBeCut ? constants.Z_SYNC_FLUSH : constants.Z_FINISH;
  // The reader sees any error, since it destroys the last stream too.
  return pipeline(stream, createGunzip({ chunkSize: CHUNK_BYTES, finishFlush }), () => {});
}

/** What an error from `gunzipped` says of the data, if anything. */
export function gzipFault(error: unknown): "cut" | "damaged" | undefined {
  const code = codeOf(error);
  return code === "Z_BUF_ERROR" ? "cut" : code === "Z_DATA_ERROR" ? "damaged" : undefined;
}
