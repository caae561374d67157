import { Arena } from "./arena.ts";
import { Reader, Writer } from "./bytes.ts";
import { GROUP, Partials } from "./measures.ts";
import { type Cursor, type MergedEntry, RunWriter } from "./runs.ts";
import type { Shape } from "./shape.ts";
import { readWindow } from "./window.ts";

/** Steps through sorted entries one key at a time, merging the partials of equal keys. */
export class Combiner {
  readonly partials: Partials;
  readonly key = new Writer();
  /** How often the key's value came, or `GROUP` if it is a group's key. */
  times = GROUP;
  /** The latest group's partial lies at `at`. It stays there while that group's values go by. */
  readonly arena = new Arena();
  at = 0;
  /** The start of the next key's window: 0 where there are no windows, and Infinity after the last key. */
  nextWindow = Infinity;
  valueIsNext = false;
  /** The first entry of the next key. */
  private ahead: MergedEntry | undefined;
  private readonly windowed: boolean;
  private readonly cursor: Cursor<MergedEntry>;
  private readonly reader = new Reader();

  constructor(shape: Shape, cursor: Cursor<MergedEntry>) {
    this.partials = new Partials(shape.measures);
    this.windowed = shape.window !== undefined;
    this.cursor = cursor;
    this.lookAt(cursor());
  }

  next(): boolean {
    const { key, reader, arena, partials } = this;
    let entry = this.ahead;
    if (entry === undefined) return false;
    if (this.valueIsNext === false) {
      arena.clear();
      this.at = arena.allocate(partials.width);
    }
    this.times = key.length = 0;
    key.append(entry.source, entry.keyStart, entry.keyEnd);
    do {
      const times = reader.from(entry.source, entry.start).count();
      if (times === GROUP) partials.merge(arena, this.at, reader);
      else this.times += times;
      entry = this.cursor();
    } while (entry !== undefined && entry.repeats === true);
    this.lookAt(entry);
    return true;
  }

  private lookAt(entry: MergedEntry | undefined): void {
    this.ahead = entry;
    this.valueIsNext = entry !== undefined && entry.source.bytes[entry.start] !== GROUP;
    if (entry === undefined) this.nextWindow = Infinity;
    else this.nextWindow = this.windowed === true ? readWindow(entry.source.view, entry.keyStart) : 0;
  }

  /** What is left, as a run in which no key repeats. */
  blocks(): Iterable<Uint8Array> {
    return new RunWriter().blocks((run) => {
      if (!this.next()) return false;
      const out = run.begin(this.key, 0, this.key.length);
      if (this.times === GROUP) this.partials.write(this.arena, this.at, out);
      else out.count(this.times);
      return true;
    });
  }
}
