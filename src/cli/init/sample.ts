import { createReadStream, statSync } from "node:fs";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import type { SourceItem } from "../../connectors/common/source.ts";
import { chunkStream, type Layout } from "../../connectors/common/streams/chunker.ts";
import { gunzipped } from "../../connectors/common/streams/gunzip.ts";
import { CHUNK_BYTES } from "../../kernel/chunk.ts";
import { EXIT, UserError } from "../../kernel/errors.ts";
import { binaryKind, isGzip } from "../../kernel/text-input.ts";

/** Data that can be read more than once. */
export interface Sample {
  readonly name: string;
  readonly isFile: boolean;
  /** Its first mebibyte or so, as text. */
  readonly head: string;
  chunks(layout: Layout): AsyncIterable<SourceItem>;
}

/** `-` is standard input. What comes from a pipe is held in memory. */
export async function openSample(path: string, encoding: string | undefined): Promise<Sample> {
  const stats = path === "-" ? undefined : statSync(path, { throwIfNoEntry: false });
  if (path !== "-" && !stats) throw new UserError("there is no such file", EXIT.usage);
  if (stats?.isDirectory()) throw new UserError("it is a folder: name one of its files", EXIT.usage);
  const read = (): Readable => (stats ? createReadStream(path, { highWaterMark: CHUNK_BYTES }) : process.stdin);
  const held = stats?.isFile() ? undefined : await buffer(read());
  const raw = (): Readable => (held ? Readable.from([held]) : read());
  const isCompressed = isGzip(path, await headOf(raw()));
  const bytes = (): Readable => (isCompressed ? gunzipped(raw()) : raw());

  const head = await headOf(bytes());
  const binary = binaryKind(head);
  if (binary) throw new UserError(`it is ${binary.kind}, not text: ${binary.advice}`);
  if (encoding === undefined && /^(?:\xff\xfe|\xfe\xff)|\0.?\0/s.test(head.toString("latin1", 0, 64))) {
    throw new UserError("it is not UTF-8 text: if it is text, name its encoding, as in --encoding utf-16");
  }
  const name = stats ? path : "stdin";
  return {
    name,
    isFile: !held,
    head: new TextDecoder(encoding).decode(head, { stream: true }),
    chunks: (layout) => chunkStream(bytes(), layout, { name }),
  };
}

async function headOf(stream: AsyncIterable<Buffer>): Promise<Buffer> {
  let head = Buffer.alloc(0);
  for await (const block of stream) {
    head = Buffer.concat([head, block.subarray(0, CHUNK_BYTES)]);
    if (head.length >= CHUNK_BYTES) break;
  }
  return head;
}
