import { CHUNK_BYTES, type FrameState } from "../../../kernel/chunk.ts";
import { createFramer } from "../../../kernel/framer.ts";
import type { SourceItem } from "../source.ts";
import { Refusal } from "./refusal.ts";

const framer = createFramer({ kind: "json" });

/** Cuts a body into chunks that are views of it. Any other type is read as JSON, which `curl -d` calls a form. */
export function itemsOf(body: Buffer, contentType: string | undefined, tag: string): SourceItem[] {
  if (contentType?.includes("msgpack"))
    throw new Refusal(415, "MessagePack is not supported: set the sender's format to JSON");
  const origin = { id: "requests", name: `POST /${tag}` };
  const items: SourceItem[] = [];
  let frame: FrameState = {};
  let skippedLines = 0;
  for (let at = 0, size = CHUNK_BYTES; at < body.length;) {
    const cut = framer(body.subarray(at, at + size), frame, at + size >= body.length);
    skippedLines += cut.skippedLines;
    if (cut.chunk) {
      const chunk = { bytes: cut.chunk.bytes, context: { ...cut.chunk.context, tag } };
      items.push({ chunk, origin: { ...origin, skippedLines, restarts: items.length === 0 } });
      skippedLines = 0;
    }
    frame = cut.frame;
    at += cut.consumed;
    size = cut.consumed === 0 ? 2 * size : CHUNK_BYTES;
  }
  return items;
}
