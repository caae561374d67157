import type { S3SourceSpec } from "../../../compiler/spec/types.generated.ts";
import { UserError } from "../../../kernel/errors.ts";
import { parseDuration } from "../../../kernel/units.ts";
import { pause } from "../../retry.ts";
import { connect, isPassing, statusOf } from "../../s3/client.ts";
import { layoutOf } from "../chunker.ts";
import { Faults } from "../file/faults.ts";
import { FileReader } from "../file/reader.ts";
import type { SourceContext, SourceItem } from "../source.ts";
import { Bucket, type StoredObject } from "./bucket.ts";
import { type ObjectProgress, readObject } from "./object.ts";

/** How many objects are fetched ahead, since most of a small one's time is the wait for its first byte. */
const AHEAD = 8;

export async function* read(context: SourceContext<S3SourceSpec>): AsyncGenerator<SourceItem> {
  const { options, signal } = context;
  const client = await connect(options);
  const ended = new AbortController();
  const bucket = new Bucket(client, context, AbortSignal.any([signal, ended.signal]));
  const objects = new Objects(context, bucket);
  try {
    for (let skipping = context.fromNow; !signal.aborted; skipping = false) {
      const faults = yield* objects.readNew(skipping);
      if (!context.follow) return faults.throwIfAny();
      context.reportTrouble(faults.summary());
      await pause(parseDuration(options.interval), signal);
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    ended.abort();
    client.destroy();
  }
}

/** The position has an entry for each object under the prefix. */
class Objects {
  private readonly progress: Map<string, ObjectProgress>;
  private readonly reader: FileReader;

  constructor(
    private readonly context: SourceContext<S3SourceSpec>,
    private readonly bucket: Bucket,
  ) {
    this.progress = new Map(context.position as ReadonlyMap<string, ObjectProgress>);
    this.reader = new FileReader(layoutOf(context));
  }

  /** Lists the prefix once, and gives what went wrong with single objects. */
  async *readNew(skipping: boolean): AsyncGenerator<SourceItem, Faults> {
    const { bucket, prefix = "" } = this.context.options;
    const unlisted = new Set(this.progress.keys());
    const faults = new Faults();
    let count = 0;
    for await (const page of this.bucket.list(prefix)) {
      count += page.length;
      for (const { key } of page) unlisted.delete(key);
      const due = page.filter(({ key, etag, size }) => size > 0 && this.progress.get(key)?.finished !== etag);
      if (skipping) yield this.record(due.map(({ key, etag }) => [key, { finished: etag }]));
      else yield* this.readAll(due, faults);
    }
    if (count === 0 && this.progress.size === 0 && !this.context.follow) {
      this.context.warn(`there is no object under s3://${bucket}/${prefix}`);
    }
    for (const key of unlisted) {
      if (this.progress.get(key)?.finished) continue;
      this.context.reportGap(`s3://${bucket}/${key} was deleted before it was read to its end`);
    }
    if (unlisted.size > 0) yield this.record([...unlisted].map((key) => [key, null]));
    return faults;
  }

  private async *readAll(due: readonly StoredObject[], faults: Faults): AsyncGenerator<SourceItem> {
    const { context, bucket, reader } = this;
    const firsts = due.slice(0, AHEAD).map((object) => bucket.first(object));
    let left = due.reduce((sum, { size }) => sum + size, 0);
    for (const [index, object] of due.entries()) {
      context.reportLag({ bytes: left });
      left -= object.size;
      const [first] = firsts.splice(0, 1);
      if (index + AHEAD < due.length) firsts.push(bucket.first(due[index + AHEAD]));
      const name = `s3://${context.options.bucket}/${object.key}`;
      const waiting = left > 0 && context.plan.aggregate?.window ? [due[due.length - 1].key] : undefined;
      const input = { object, name, first, blocks: () => bucket.blocks(object, first), warn: context.warn };
      try {
        for await (const { item, progress } of readObject(input, this.progress.get(object.key), reader)) {
          const position = progress && this.record([[object.key, progress]]).position;
          yield { ...item, origin: item.origin && { ...item.origin, waiting }, position };
        }
      } catch (error) {
        // One object that is archived, forbidden or damaged holds up no other.
        if (!(error instanceof UserError) || isPassing(error.cause) || context.signal.aborted) throw error;
        if (statusOf(error.cause) === 404) context.reportGap(`${name} was deleted before it was read`);
        else faults.note({ path: name }, error.message);
      }
    }
    context.reportLag({ bytes: 0 });
  }

  private record(changes: readonly (readonly [string, ObjectProgress | null])[]): SourceItem {
    for (const [key, progress] of changes) {
      if (progress) this.progress.set(key, progress);
      else this.progress.delete(key);
    }
    return { position: Object.fromEntries(changes) };
  }
}
