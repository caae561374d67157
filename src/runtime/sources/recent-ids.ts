import type { Json } from "../../kernel/types.ts";

const PREFIX = "ids/";
/** Twice the longest replay that X offers. */
const KEEP_MS = 10 * 60_000;
const KEEP_AT_LEAST = 10_000;

type Batch = { readonly at: number; readonly ids: string };

/** The ids of the posts or chunks received lately, kept with the position. They come out of order, so the highest id would not do. */
export class RecentIds {
  private readonly ids = new Set<string>();
  /** Oldest first. */
  private readonly batches = new Map<string, Batch>();
  private next = 0;

  constructor(
    position: ReadonlyMap<string, Json>,
    private readonly keepAtMost = 1_000_000,
  ) {
    const names = [...position.keys()].filter((name) => name.startsWith(PREFIX));
    for (const number of names.map((name) => Number(name.slice(PREFIX.length))).sort((a, b) => a - b)) {
      const batch = position.get(PREFIX + number) as Batch;
      this.batches.set(PREFIX + number, batch);
      for (const id of batch.ids.split(" ")) this.ids.add(id);
      this.next = number + 1;
    }
  }

  /** Returns whether the id is new. */
  add(id: string): boolean {
    const before = this.ids.size;
    return this.ids.add(id).size > before;
  }

  /** The change of position that stores newly added ids, and forgets old ones. */
  store(ids: readonly string[]): Record<string, Json> {
    if (ids.length === 0) return {};
    const name = PREFIX + this.next++;
    const batch = { at: Date.now(), ids: ids.join(" ") };
    const changes: Record<string, Json> = { [name]: batch };
    for (const [oldName, old] of this.batches) {
      if (this.ids.size <= (old.at < batch.at - KEEP_MS ? KEEP_AT_LEAST : this.keepAtMost)) break;
      for (const id of old.ids.split(" ")) this.ids.delete(id);
      this.batches.delete(oldName);
      changes[oldName] = null;
    }
    this.batches.set(name, batch);
    return changes;
  }
}
