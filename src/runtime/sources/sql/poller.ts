import type { SqlSourceSpec } from "../../../compiler/spec/types.generated.ts";
import { parseDuration } from "../../../kernel/units.ts";
import type { SourceContext, SourceItem } from "../source.ts";
import { cursorClock } from "./cursor-clock.ts";
import type { Page, PageReader, Seen } from "./page.ts";
import { isFilled, packMarks, Progress, unpackMarks, WATCH_BYTES, type Watch } from "./progress.ts";
import type { Mark, Relation } from "./relation.ts";

const DAY_MS = 86_400_000;

/**
 * Reads each row once. A transaction may commit a row behind the last one read, so every range that was read is
 * watched until `lookback` has passed: it is read again, ever less often, and compared with the marks that it held.
 */
export class Poller {
  readonly progress: Progress;
  private readonly context: SourceContext<SqlSourceSpec>;
  private readonly relation: Relation;
  private readonly pages: PageReader;
  private readonly lookbackMs: number;
  private readonly timeOf: (mark: Mark) => number | undefined;
  /** When each watch is next due. One from an earlier run is due at once. */
  private readonly due = new WeakMap<Watch, number>();
  private warnedOfOverflow = false;

  constructor(context: SourceContext<SqlSourceSpec>, relation: Relation, pages: PageReader) {
    this.context = context;
    this.relation = relation;
    this.pages = pages;
    this.lookbackMs = parseDuration(context.options.lookback);
    this.timeOf = cursorClock(relation.order[0].kind, context.plan.timezone);
    this.progress = new Progress(
      context.position,
      relation.order.map((column) => column.name),
    );
  }

  /** Passes over the rows that are there. */
  async *skip(): AsyncGenerator<SourceItem> {
    const top = await this.pages.top();
    if (top) this.progress.advance(top);
    for (const name of this.progress.watches.keys()) this.progress.unwatch(name);
    yield this.item();
  }

  async *poll(): AsyncGenerator<SourceItem> {
    for (const [name, watch] of [...this.progress.watches]) {
      const isDue = this.progress.watches.has(name) && (this.due.get(watch) ?? 0) <= Date.now();
      if (isDue) yield* this.readLateRows(name, watch);
    }
    yield* this.readNewRows();
  }

  private async *readNewRows(): AsyncGenerator<SourceItem> {
    let next: Promise<Page> | undefined = this.pages.read({ after: this.progress.mark, upTo: null });
    let settledBefore: number | undefined;
    while (next) {
      const page: Page = await next;
      if (!page.last) break;
      const time = this.timeOf(page.last);
      const isSettled = page.more && time !== undefined && time < (settledBefore ??= await this.settledBefore());
      // The server works on the next page while this one is converted.
      next = page.more ? this.pages.read({ after: page.last, upTo: null }) : undefined;
      next?.catch(() => {});
      if (!isSettled) this.watch(this.progress.mark, page.last, page);
      this.progress.advance(page.last);
      if (page.more && time !== undefined) this.context.reportLag({ seconds: Math.max(0, Date.now() - time) / 1000 });
      yield this.item(page);
    }
    this.context.reportLag({ seconds: 0 });
  }

  /** A backlog this old needs no watch. The day allows for a cursor in another time zone than the job's. */
  private async settledBefore(): Promise<number> {
    const top = await this.pages.top();
    return Math.min((top && this.timeOf(top)) ?? 0, Date.now() - DAY_MS) - this.lookbackMs;
  }

  private async *readLateRows(name: string, watch: Watch): AsyncGenerator<SourceItem> {
    const seen = unpackMarks(watch.seen);
    const now = Date.now();
    if (await this.pages.hasUnseen(watch, seen)) return yield* this.reread(name, watch, seen);
    // Rows are still to be written below a cursor that lies in the future.
    const end = Math.max(watch.since, this.timeOf(watch.upTo) ?? 0) + this.lookbackMs;
    if (now < end) return void this.due.set(watch, Math.min(end, now + Math.min(now - watch.since, this.lookbackMs)));
    this.progress.unwatch(name);
    yield this.item();
  }

  /** Replaces a watch page by page, so that each item's position covers exactly the rows given so far. */
  private async *reread(name: string, watch: Watch, seen: Seen): AsyncGenerator<SourceItem> {
    for (;;) {
      const page = await this.pages.read(watch, seen);
      this.progress.unwatch(name);
      const end = page.more && page.last ? page.last : watch.upTo;
      this.watch(watch.after, end, page);
      if (!page.more) return yield this.item(page);
      watch = { ...watch, after: end };
      name = this.progress.watch(watch);
      yield this.item(page);
    }
  }

  private watch(after: Mark | null, upTo: Mark, page: Page): void {
    const { progress } = this;
    if (this.lookbackMs === 0 || (this.relation.counted && isFilled({ after, upTo }, page.rows))) return;
    progress.watch({ after, upTo, since: Date.now(), seen: packMarks(page.marks()) });
    for (const oldest of progress.watches.keys()) {
      if (!progress.overfull) break;
      progress.unwatch(oldest);
      if (!this.warnedOfOverflow) {
        this.context.warn(`\`lookback\` covers only the newest rows, whose keys fill its ${WATCH_BYTES >> 20} MB`);
      }
      this.warnedOfOverflow = true;
    }
  }

  private item(page?: Page): SourceItem {
    const position = this.progress.takeChanges();
    if (!page?.chunk) return { position };
    const origin = { id: "rows", name: this.context.options.table ?? "query" };
    return { chunk: page.chunk, origin, position };
  }
}
