import { createHash } from "node:crypto";
import { CHUNK_BYTES } from "../../../kernel/chunk.ts";
import type { Json } from "../../../kernel/types.ts";
import type { Inbox } from "../push/inbox.ts";
import type { SourceItem } from "../source.ts";
import { RecentIds } from "../recent-ids.ts";
import type { Message } from "./message.ts";

const ORIGIN = { id: "events", name: "forward" };
const MAX_IDS = 100_000;

/** Joins small messages into chunks for one job, and leaves out what the job has had before. */
export class Collector {
  private readonly recent: RecentIds;
  private parts: Buffer[] = [];
  private size = 0;
  private times: number[] = [];
  private tags: { tag: string; count: number }[] = [];
  private ids: string[] = [];

  constructor(
    private readonly inbox: Inbox,
    position: ReadonlyMap<string, Json>,
  ) {
    this.recent = new RecentIds(position, MAX_IDS);
  }

  add({ tag, chunk, pieces = [] }: Message): void {
    // Fluent Bit's id is a hash of the events alone, which two tags may share.
    const id = chunk && createHash("sha256").update(`${tag}\0`).update(chunk).digest("base64url").slice(0, 20);
    for (const [index, { bytes, times }] of pieces.entries()) {
      // A commit may fall between two pieces, so each is remembered by itself.
      if (id && !this.recent.add(id + index)) continue;
      if (id) this.ids.push(id + index);
      this.parts.push(bytes);
      this.size += bytes.length;
      if (this.times.length === 0) this.times = times.slice();
      else for (const time of times) this.times.push(time);
      this.tags.push({ tag, count: times.length });
      if (this.size >= CHUNK_BYTES / 4) this.flush();
    }
  }

  flush(): void {
    if (this.parts.length > 0) this.inbox.put(this.take());
  }

  /** Resolves once all that was added is on disk, the first copy of a repeated chunk included. */
  store(): Promise<void> {
    return this.inbox.store(this.parts.length > 0 ? [this.take()] : []);
  }

  private take(): SourceItem {
    const { parts, times, tags, ids } = this;
    [this.parts, this.times, this.tags, this.ids, this.size] = [[], [], [], [], 0];
    const isMixed = tags.some(({ tag }) => tag !== tags[0].tag);
    const tag = isMixed ? tags.flatMap(({ tag, count }) => Array<string>(count).fill(tag)) : tags[0].tag;
    const bytes = parts.length === 1 ? parts[0] : Buffer.concat(parts);
    return { chunk: { bytes, context: { tag, times } }, origin: ORIGIN, position: this.recent.store(ids) };
  }
}
