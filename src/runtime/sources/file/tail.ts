import { dirname, resolve } from "node:path";
import { setImmediate as turn } from "node:timers/promises";
import type { FileSourceSpec } from "../../../compiler/spec/types.generated.ts";
import { UserError } from "../../../kernel/errors.ts";
import { asBuffer } from "../../../kernel/heap.ts";
import { countLines } from "../../../kernel/scan.ts";
import type { SourceContext, SourceItem } from "../source.ts";
import { type Contents, Moved } from "./contents.ts";
import { gzipMessage, isMistaken, noMatch, summarise, throwIfAny, unreadable } from "./faults.ts";
import {
  fixedPart,
  isStill,
  type ListedFile,
  type Lister,
  type Listing,
  oldestFirst,
  STILL_MS,
  versionOf,
} from "./listing.ts";
import { isMarked, markOf, stampOf } from "./progress.ts";
import type { FileReader } from "./reader.ts";
import { type Survey, type Tracked, Tracker } from "./tracker.ts";
import { Watcher } from "./watcher.ts";

const LISTING_TRIES = 5;

/** Reads what is new in a source's files, once or for as long as the job follows. */
export class Tail {
  private readonly tracker: Tracker;
  private readonly watcher: Watcher;
  /** The position's entry for `since`. A backfill by `--input` is not the first run of a job that follows. */
  private readonly sinceKey: string;
  /** The time of the newest file at the first run. Generations that were rotated before it are left unread. */
  private since: number | undefined;
  /** Whether what is there is being passed over, for `start: end` or `--from now`. */
  private skipping: boolean;
  private faults = new Map<string, string>();
  private lastListing = "";
  private lookMs = 0;

  constructor(
    private readonly context: SourceContext<FileSourceSpec>,
    private readonly lister: Lister,
    private readonly contents: Contents,
    private readonly reader: FileReader,
  ) {
    this.tracker = new Tracker(context.position, lister, contents, (file, step) =>
      step().catch((error: unknown) => void this.noteUnreadable(file, error)),
    );
    this.watcher = new Watcher(context.signal);
    this.sinceKey = context.options.follow ? "following-since" : "since";
    this.since = context.position.get(this.sinceKey) as number | undefined;
    this.skipping = context.fromNow || (context.options.start === "end" && this.since === undefined);
  }

  async *read(first: Listing): AsyncGenerator<SourceItem> {
    const { context } = this;
    this.checkPaths(first);
    const giveUpAt = Date.now() + STILL_MS + 1000;
    try {
      for (;;) {
        try {
          const waiting = yield* this.pass();
          const faults = [...this.faults.values()];
          if (context.follow) {
            context.reportTrouble(faults.length > 0 ? summarise(faults) : null);
          } else if (waiting.length === 0 || Date.now() > giveUpAt) {
            for (const { name } of waiting)
              context.warn(`${name} may be a copy in the making, and is left for the next run`);
            return throwIfAny(faults);
          }
        } catch (error) {
          if (!(error instanceof Moved)) throw error;
          await turn(undefined, { signal: context.signal });
          continue;
        }
        await this.watcher.nextLook(this.lookMs);
      }
    } finally {
      this.watcher.watch(new Set());
    }
  }

  private checkPaths(listing: Listing): void {
    if (listing.unmatched.length === 0) return;
    const known = new Set([...this.tracker.entries.values()].map(({ progress }) => progress.name));
    const unmatched = listing.unmatched.filter(({ pattern, isGlob }) =>
      isGlob ? known.size === 0 : !known.has(this.lister.nameOf(resolve(this.lister.folder, pattern))),
    );
    if (!this.context.follow && isMistaken({ ...listing, unmatched })) throw new UserError(noMatch(unmatched));
    this.context.warn(noMatch(listing.unmatched) + (this.context.follow ? " yet" : ""));
  }

  /** Looks at the files once and reads what is new. Gives the files that a finite run should wait for. */
  private async *pass(): AsyncGenerator<SourceItem, ListedFile[]> {
    const { context, tracker } = this;
    this.faults = new Map();
    const files = await this.list();
    const since = this.skipping || this.since === undefined ? newestOf(files) : this.since;
    const entries = [...tracker.entries.values()];
    // Beside a file that nobody follows, `a.csv.1` may be anything, unless `a.csv` is known to rotate.
    const rotating = new Set(entries.flatMap(({ progress }) => (progress.rotated ? progress.name : [])));
    const isWanted = ({ role, modifiedAt, name }: ListedFile): boolean =>
      role === "matched" ||
      (role === "rotated" && modifiedAt > since && (context.options.follow || rotating.has(name)));
    const survey = await tracker.survey(files, isWanted);
    // Generations between a file that has just been found rotated and its live log must be read in their turn.
    const isNews = ({ progress }: Tracked): boolean => !!progress.rotated && !rotating.has(progress.name);
    for (const tracked of survey.lost) this.reportLoss(tracked);
    if (!context.options.follow && survey.current.some(({ tracked }) => isNews(tracked))) throw new Moved();
    for (const { id, progress } of [...survey.lost, ...tracker.forgetOld()]) {
      yield { origin: { id, name: progress.path, forget: true } };
    }
    const begins = since !== this.since;
    const changes = tracker.takeChanges();
    if (changes) yield { position: changes };
    if (begins && !this.skipping) yield this.begin(since);
    yield* this.readAll(survey.current);
    if (this.skipping) yield this.begin(since);
    return survey.waiting.filter((file) => file.role === "matched" && file.size > 0);
  }

  private begin(since: number): SourceItem {
    this.since = since;
    this.skipping = false;
    // Until this is on disk, a restart would take whatever has been written meanwhile for old.
    return { position: { [this.sinceKey]: since }, acknowledge: this.context.follow ? () => {} : undefined };
  }

  /** Lists until two listings agree, since a rotation in the middle of one hides a file or shows it twice. */
  private async list(): Promise<ListedFile[]> {
    const { lister } = this;
    for (let tries = 1; ; tries++) {
      const startedAt = performance.now();
      const { files: matched, unmatched } = await lister.list();
      const missing = unmatched.filter(({ isGlob }) => !isGlob).map(({ pattern }) => resolve(lister.folder, pattern));
      const logs = [...matched, ...missing.map((path) => ({ path, name: lister.nameOf(path) }))];
      const inodes = new Set(matched.map((file) => file.inode));
      const files = [...matched, ...lister.rotatedFrom(logs).filter((file) => !inodes.has(file.inode))];
      const listing = files.map((file) => file.inode + file.path).join();
      this.lookMs = performance.now() - startedAt;
      if (listing === this.lastListing || tries === LISTING_TRIES) return files;
      this.lastListing = listing;
      if (this.context.follow) {
        const roots = lister.patterns.map((pattern) => fixedPart(lister.folder, pattern));
        this.watcher.watch(new Set([...roots, ...files.map((file) => dirname(file.path))]));
      }
    }
  }

  private async *readAll(current: Survey["current"]): AsyncGenerator<SourceItem> {
    const due = current.filter(({ file, tracked }) => tracked.drained !== versionOf(file));
    // A rotated file that was begun comes before its successor, even if it was written to last.
    const rank = ({ progress }: Tracked): number => (progress.rotated && progress.mark.offset > 0 ? 0 : 1);
    due.sort((a, b) => rank(a.tracked) - rank(b.tracked) || oldestFirst(a.file, b.file));
    const unread = due.map(({ file, tracked: { progress } }) =>
      progress.finished === stampOf(file) ? 0 : Math.max(file.size - progress.mark.offset, 0),
    );
    let left = unread.reduce((sum, bytes) => sum + bytes, 0);
    this.context.reportLag({ bytes: left });
    const last = due[unread.findLastIndex((bytes) => bytes > 0)]?.tracked;
    for (const [index, { file, tracked }] of due.entries()) {
      const waiting = last && left > unread[index] && this.context.plan.aggregate?.window ? [last.id] : undefined;
      try {
        for await (const { item, share } of this.readFile(file, tracked)) {
          this.context.reportLag({ bytes: Math.round(left - share * unread[index]) });
          yield { ...item, origin: item.origin && { ...item.origin, waiting } };
        }
      } catch (error) {
        this.noteUnreadable(file, error);
      }
      left -= unread[index];
    }
    this.context.reportLag({ bytes: 0 });
  }

  /** `share` is how much of what was unread is done. */
  private async *readFile(file: ListedFile, tracked: Tracked): AsyncGenerator<{ item: SourceItem; share: number }> {
    const { contents, tracker } = this;
    const { id, progress } = tracked;
    if (progress.finished === stampOf(file)) return void (tracked.drained = versionOf(file));
    const { trail, length, fault } = await contents.inspect(file, progress.mark.offset);
    // A compressed file that is still being written is not at fault yet.
    if (fault && (isStill(file) || !this.context.follow)) this.faults.set(file.path, gzipMessage(progress.path, fault));
    if (fault === "damaged") return;
    if (!isMarked(trail, progress.mark)) {
      tracked.seen = undefined;
      throw new Moved();
    }
    let [reached, held] = [trail.offset, false];
    const isOver = (left: Buffer): boolean => {
      const over = !fault && this.isOver(file, tracked, left);
      held = !over && left.length > 0;
      return over;
    };
    if (reached < length) {
      const read = contents.reader(file, trail);
      const input = { id, name: progress.path, path: progress.name, read, trail, bookmark: progress, isOver };
      for await (const step of this.reader.read(input)) {
        reached = step.trail.offset;
        const finished = reached === length && !fault ? stampOf(file) : undefined;
        tracker.update(tracked, { ...step.bookmark, mark: markOf(step.trail), finished });
        const item = { ...(this.skipping ? passedOver(step.item) : step.item), position: tracker.takeChanges() };
        yield { item, share: (reached - trail.offset) / (length - trail.offset) };
      }
    }
    const finished = reached === length && !fault ? stampOf(file) : undefined;
    if (finished !== tracked.progress.finished) {
      tracker.update(tracked, { finished });
      yield { item: { position: tracker.takeChanges() }, share: 1 };
    }
    if (held && !fault && !this.context.follow && this.context.options.follow) {
      this.context.warn(`the last record of ${progress.path} has not ended yet, and is left for the next run`);
    }
    // Time alone can end a held record, or make a fault of a cut file.
    if (!fault && (!held || isStill(file))) tracked.drained = versionOf(file);
  }

  /** Whether no more is to be expected of the record that the file ends in. */
  private isOver(file: ListedFile, { progress }: Tracked, left: Buffer): boolean {
    const { options, plan } = this.context;
    const now = this.contents.relist(file);
    if (now?.size !== file.size) return false;
    if (!options.follow || now.deleted || this.contents.isCompressed(file)) return true;
    const joinsLines = "multilineStart" in plan.format && plan.format.multilineStart !== undefined;
    const mayEnd = progress.rotated || file.role === "gone" || (joinsLines && left.at(-1) === 0x0a);
    return !!mayEnd && isStill(file);
  }

  private reportLoss({ progress, overwritten, seen }: Tracked): void {
    const { context } = this;
    const { path, mark, finished, rotated } = progress;
    const what = `${path} was ${overwritten ? "truncated or rewritten" : "removed"} after ${mark.offset} bytes were read`;
    if (!finished) {
      context.reportGap(`${what}, and no copy of it was found: the rest of it is lost`);
    } else if (context.options.follow && !rotated && (overwritten || !seen)) {
      context.reportGap(`${what}, and no copy of it was found: whatever was written after those is lost`);
    } else if (!rotated && this.lister.look(resolve(this.lister.folder, path), "nearby")) {
      context.warn(
        `${path} was rewritten, so all of it is read as new; to replace its old rows, set \`snapshot: true\``,
      );
    }
  }

  private noteUnreadable(file: ListedFile, error: unknown): void {
    const message = unreadable(this.lister.nameOf(file.path), error);
    if (file.role !== "nearby") this.faults.set(file.path, message);
  }
}

const newestOf = (files: readonly ListedFile[]): number =>
  files.reduce((newest, file) => Math.max(newest, file.modifiedAt), 0) || Date.now();

/** The item without its records, but with their lines, so that later rejects are numbered rightly. */
function passedOver({ chunk, origin }: SourceItem): SourceItem {
  if (!chunk || !origin) return { origin };
  const lines = chunk.context.lines ?? countLines(asBuffer(chunk.bytes), 0, chunk.bytes.length);
  return { origin: { ...origin, skippedLines: (origin.skippedLines ?? 0) + lines } };
}
