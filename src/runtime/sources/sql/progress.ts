import { deflateRawSync, inflateRawSync } from "node:zlib";
import { EXIT, UserError } from "../../../kernel/errors.ts";
import type { Json } from "../../../kernel/types.ts";
import type { PositionChanges } from "../source.ts";
import { splitMarks, type Seen } from "./page.ts";
import type { Mark, Range } from "./relation.ts";

/** Past this much state, the oldest watches end early. */
export const WATCH_BYTES = 16 << 20;
const WATCH_PREFIX = "watch/";

/** A range that was read, where a row that commits late may still appear. */
export type Watch = {
  readonly after: Mark | null;
  readonly upTo: Mark;
  /** When a row last came from it, in milliseconds since the epoch. */
  readonly since: number;
  /** The marks of the rows that were read, packed. */
  readonly seen: string;
};

type Cursor = { readonly order: readonly string[]; readonly mark: Mark };

/** How far the rows have been read, and which ranges are still watched. */
export class Progress {
  readonly watches = new Map<string, Watch>();
  /** The last row that was read. */
  mark: Mark | null;
  private readonly order: readonly string[];
  private changes: Record<string, Json> = {};
  private watchBytes = 0;
  private nextWatch = 0;

  /** `order` names the columns of a mark. */
  constructor(position: ReadonlyMap<string, Json>, order: readonly string[]) {
    const saved = position.get("cursor") as Cursor | undefined;
    if (saved && saved.order.join("\0") !== order.join("\0")) {
      const conflict = `the saved position goes by (${saved.order.join(", ")}), but the job now by (${order.join(", ")})`;
      const remedy = "put `cursor` and `key` back, or run `rowcast reset` to read every row again";
      throw new UserError(`${conflict}: ${remedy}`, EXIT.checkFailed);
    }
    this.order = order;
    this.mark = saved?.mark ?? null;
    const numberOf = (name: string): number => Number(name.slice(WATCH_PREFIX.length));
    const names = [...position.keys()].filter((name) => name.startsWith(WATCH_PREFIX));
    for (const name of names.sort((a, b) => numberOf(a) - numberOf(b))) {
      this.remember(name, position.get(name) as Watch);
      this.nextWatch = numberOf(name) + 1;
    }
  }

  get overfull(): boolean {
    return this.watchBytes > WATCH_BYTES;
  }

  advance(mark: Mark): void {
    this.mark = mark;
    this.changes.cursor = { order: this.order, mark } satisfies Cursor;
  }

  /** Returns the watch's name. */
  watch(watch: Watch): string {
    const name = WATCH_PREFIX + this.nextWatch++;
    this.remember(name, watch);
    this.changes[name] = watch;
    return name;
  }

  unwatch(name: string): void {
    this.watchBytes -= this.watches.get(name)?.seen.length ?? 0;
    this.watches.delete(name);
    this.changes[name] = null;
  }

  /** What changed since the last call. */
  takeChanges(): PositionChanges {
    const { changes } = this;
    this.changes = {};
    return changes;
  }

  private remember(name: string, watch: Watch): void {
    this.watches.set(name, watch);
    this.watchBytes += watch.seen.length;
  }
}

export function packMarks(marks: Buffer): string {
  return deflateRawSync(marks, { level: 1 }).toString("base64");
}

export function unpackMarks(packed: string): Seen {
  return new Set(splitMarks(inflateRawSync(Buffer.from(packed, "base64"))));
}

/** Whether `rows` distinct integers leave no room in a range. */
export function isFilled({ after, upTo }: Range, rows: number): boolean {
  return after !== null && upTo !== null && BigInt(upTo[0]) - BigInt(after[0]) === BigInt(rows);
}
