import type { IncomingMessage } from "node:http";
import type { Readable, Transform } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import { messageOf } from "../../../kernel/errors.ts";
import { Refusal } from "./refusal.ts";

const DECOMPRESSORS = new Map<string, () => Transform>([
  ["gzip", createUnzip],
  ["x-gzip", createUnzip],
  ["deflate", createUnzip],
  ["br", createBrotliDecompress],
]);

/** Reads a request's body, decompressed. `claim` is told of each piece, and may throw to refuse the request. */
export async function readBody(
  request: IncomingMessage,
  limit: number,
  claim: (bytes: number) => void,
): Promise<Buffer> {
  const tooLarge = (): Refusal => new Refusal(413, `the body is larger than max_body, ${limit} bytes`);
  if (Number(request.headers["content-length"]) > limit) throw tooLarge();
  const body = decompressed(request);
  const pieces: Buffer[] = [];
  let size = 0;
  try {
    // The socket must outlive a refusal, to carry the answer.
    for await (const piece of body.iterator({ destroyOnReturn: body !== request }) as AsyncIterable<Buffer>) {
      size += piece.length;
      if (size > limit) throw tooLarge();
      claim(piece.length);
      pieces.push(piece);
    }
  } catch (error) {
    throw error instanceof Refusal ? error : new Refusal(400, `the body cannot be read: ${messageOf(error)}`);
  }
  return Buffer.concat(pieces, size);
}

function decompressed(request: IncomingMessage): Readable {
  const encoding = request.headers["content-encoding"]?.toLowerCase() || "identity";
  if (encoding === "identity") return request;
  const decompressor = DECOMPRESSORS.get(encoding)?.();
  if (!decompressor) throw new Refusal(415, "this Content-Encoding is not supported: use gzip, deflate, br or none");
  return request.on("error", (error) => decompressor.destroy(error)).pipe(decompressor);
}
