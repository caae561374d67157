import { UserError } from "../../../kernel/errors.ts";
import { readerOf } from "../chunker.ts";
import { gzipMessage } from "../file/faults.ts";
import { inspectGzip, measure } from "../file/inspection.ts";
import { isMarked, type Mark, markOf } from "../file/progress.ts";
import type { Bookmark, FileReader } from "../file/reader.ts";
import { NO_TRAIL } from "../file/trail.ts";
import { gunzipped, isGzip } from "../gunzip.ts";
import type { SourceItem } from "../source.ts";
import type { StoredObject } from "./bucket.ts";

export type ObjectProgress = {
  /** The ETag that the object had when it was read to its end. */
  readonly finished?: string;
  readonly mark?: Mark;
  readonly bookmark?: Bookmark;
};

export interface ObjectInput {
  readonly object: StoredObject;
  readonly name: string;
  readonly first: Promise<Buffer>;
  blocks(): AsyncIterable<Buffer>;
  warn(message: string): void;
}

/** Reads what is new in an object. One that was uploaded again with lines added goes on where the old one ended. */
export async function* readObject(
  { object: { key, etag }, name, first, blocks, warn }: ObjectInput,
  earlier: ObjectProgress | undefined,
  reader: FileReader,
): AsyncGenerator<{ item: SourceItem; progress?: ObjectProgress }> {
  const isCompressed = isGzip(key, await first);
  const offset = earlier?.mark?.offset ?? 0;
  const found = isCompressed ? await inspectGzip(blocks, offset) : undefined;
  if (found?.fault === "damaged") throw new UserError(gzipMessage(name, found.fault));
  const before = found?.trail ?? (offset > 0 ? (await measure(blocks(), offset, offset)).trail : NO_TRAIL);
  const goesOn = earlier?.mark !== undefined && isMarked(before, earlier.mark);
  if (earlier && !goesOn) {
    warn(`${name} was replaced, so all of it is read as new`);
    yield { item: { origin: { id: key, name, forget: true } } };
  }
  const trail = goesOn ? before : NO_TRAIL;
  const bookmark = (goesOn && earlier.bookmark) || { frame: {} };
  const read = readerOf((isCompressed ? gunzipped(blocks(), true) : blocks())[Symbol.asyncIterator](), trail.offset);
  let progress: ObjectProgress = { mark: markOf(trail), bookmark };
  for await (const step of reader.read({
    id: key,
    name,
    path: key,
    read,
    trail,
    bookmark,
    isOver: () => !found?.fault,
  })) {
    progress = { mark: markOf(step.trail), bookmark: step.bookmark };
    yield { item: step.item, progress };
  }
  if (found?.fault) throw new UserError(gzipMessage(name, found.fault));
  yield { item: { origin: { id: key, name, forget: true } }, progress: { ...progress, finished: etag } };
}
