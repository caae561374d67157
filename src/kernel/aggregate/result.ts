import type { Converter, Reject } from "../chunk.ts";
import { UserError } from "../errors.ts";
import { Writer } from "./bytes.ts";
import { Group } from "./group.ts";
import type { Combiner } from "./merge.ts";
import { Ranking } from "./ranking.ts";
import { BLOCK_BYTES, type Cursor, type Run, type Spills } from "./runs.ts";
import type { Shape } from "./shape.ts";
import type { Bytes } from "./splitter.ts";

const RESULT_BLOCK_BYTES = 8 * BLOCK_BYTES;

/** Is given a row that `having` fails on, which is valid only during the call. */
export type OnUntested = (row: Uint8Array, reason: string) => void;

export function untestedReason({ reason }: Reject): string {
  return `\`having\` cannot test a row of the result: ${reason}. Write it so that it cannot fail, as with SAFE_DIVIDE or SAFE_CAST`;
}

/** Turns groups into the result's rows. In each window: the total, then `having`, `order_by` and `limit`. */
export class Result {
  private readonly shape: Shape;
  private readonly having?: { readonly converter: Converter; readonly origins: () => Int32Array };
  private readonly ranking?: Ranking;
  private readonly out = new Writer();
  /** How many more rows the current window may have. */
  private room = 0;
  private onUntested: OnUntested = (_row, reason) => {
    throw new UserError(reason);
  };
  /** Rows that wait for `having`, and their rank keys. Row `i` and its key lie between bounds `i` and `i + 1`. */
  private readonly rows = new Writer();
  private readonly keys = new Writer();
  private readonly rowBounds = [0];
  private readonly keyBounds = [0];

  /** `having` reads result rows, and keeps those that match. `part` numbers a range of keys. */
  constructor(shape: Shape, spills: Spills, budget: number, having?: Converter, part = 0) {
    this.shape = shape;
    this.having = having && { converter: having, origins: having.trackOrigins(0) };
    // Groups come in the order of their keys, which settles ties, and is the order where none is asked for.
    if (shape.order.length > 0) this.ranking = new Ranking(spills, budget, shape.limit ?? Infinity, part);
  }

  /** JSON lines in blocks, each valid until the next. Windows that start at `before` or later stay in the combiner. */
  *blocks(combiner: Combiner, before = Infinity, onUntested = this.onUntested): Generator<Uint8Array> {
    this.onUntested = onUntested;
    const group = new Group(this.shape, combiner);
    while (combiner.nextWindow < before) {
      yield* this.beginWindow(combiner, group);
      yield* this.endWindow([]);
    }
    if (this.out.length > 0) yield this.take();
  }

  /** For a ranked result with no windows, of which each thread has a range of keys. Gives at most the total. */
  beginPart(combiner: Combiner): Iterable<Uint8Array> {
    return this.beginWindow(combiner, new Group(this.shape, combiner), 0);
  }

  /** Ends any part but the first. */
  handOver(): Run[] {
    return this.ranking?.handOver() ?? [];
  }

  /** Ends the first part, with what the others handed over. */
  *join(others: readonly Run[]): Generator<Uint8Array> {
    yield* this.endWindow(others);
    if (this.out.length > 0) yield this.take();
  }

  private *beginWindow(combiner: Combiner, group: Group, window = combiner.nextWindow): Generator<Uint8Array> {
    this.room = this.shape.limit ?? Infinity;
    while (this.gather(combiner, group, window)) yield this.take();
  }

  private *endWindow(others: readonly Run[]): Generator<Uint8Array> {
    const next = this.ranking?.sorted(others);
    while (next && this.copy(next)) yield this.take();
    this.ranking?.clear();
  }

  private get full(): boolean {
    return this.out.length >= RESULT_BLOCK_BYTES;
  }

  private take(): Uint8Array {
    const block = this.out.written();
    this.out.length = 0;
    return block;
  }

  /** Goes through a window's groups. Returns true if it stopped early, because a block is full. */
  private gather(combiner: Combiner, group: Group, window: number): boolean {
    const { rows, keys, ranking } = this;
    while (combiner.nextWindow === window) {
      if (this.full) return true;
      group.next();
      if (group.isTotal) group.writeRow(this.out);
      if (group.isTotal || this.room === 0) continue;
      const keyStart = keys.length;
      group.writeRankKey(keys);
      if (ranking && !ranking.wants(keys, keyStart, keys.length)) {
        keys.length = keyStart;
        continue;
      }
      group.writeRow(rows);
      this.rowBounds.push(rows.length);
      this.keyBounds.push(keys.length);
      if (rows.length >= BLOCK_BYTES) this.sift();
    }
    this.sift();
    return false;
  }

  private sift(): void {
    const { rows, keys, rowBounds, keyBounds, having } = this;
    if (!having) for (let row = 0; row < rowBounds.length - 1; row++) this.accept(row);
    else if (rows.length > 0) {
      const { kept, rejects } = having.converter.convert({ bytes: rows.written(), context: {} });
      const origins = having.origins();
      for (let row = 0; row < kept; row++) this.accept(origins[3 * row + 2]);
      for (const reject of rejects) {
        this.onUntested(rows.written().subarray(reject.start, reject.end), untestedReason(reject));
      }
    }
    rows.length = keys.length = 0;
    rowBounds.length = keyBounds.length = 1;
  }

  private accept(row: number): void {
    const { rows, keys, rowBounds, keyBounds, ranking } = this;
    if (ranking) ranking.add(keys, keyBounds[row], keyBounds[row + 1], rows, rowBounds[row], rowBounds[row + 1]);
    else if (this.room > 0) this.publish(rows, rowBounds[row], rowBounds[row + 1]);
  }

  /** Returns true if it stopped early, because a block is full. */
  private copy(next: Cursor): boolean {
    for (let entry; this.room > 0 && (entry = next());) {
      this.publish(entry.source, entry.start, entry.end);
      if (this.full) return true;
    }
    return false;
  }

  private publish(source: Bytes, start: number, end: number): void {
    this.out.append(source, start, end);
    this.room--;
  }
}
