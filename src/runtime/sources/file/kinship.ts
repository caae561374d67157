import { basename, dirname } from "node:path";
import type { Contents } from "./contents.ts";
import { isStill, type ListedFile } from "./listing.ts";
import { digest, firstLineOf, headLengthOf, isMarked, isNextGeneration } from "./progress.ts";
import { liveName, originalNames } from "./rotation.ts";
import type { Tracked } from "./tracker.ts";
import { sameTrail, type Trail } from "./trail.ts";

/** Tells by its bytes whether a new file is a copy of a present one, or what is left of a lost one. */
export class Kinship {
  private readonly byName: Map<string, ListedFile[]>;
  private readonly byHead: Map<string, Tracked[]>;
  private readonly missingNames: Set<string>;
  private readonly headLengths: number[];
  private readonly truncated: Map<string, Tracked[]>;

  /** The caller takes an orphan out of the set once a file has claimed it. */
  constructor(
    private readonly contents: Contents,
    files: readonly ListedFile[],
    private readonly orphans: ReadonlySet<Tracked>,
  ) {
    const begun = [...orphans].filter(({ progress }) => progress.mark.offset > 0);
    begun.sort((a, b) => b.progress.mark.offset - a.progress.mark.offset);
    this.byName = groupBy(files, (file) => basename(file.path));
    this.missingNames = new Set(begun.flatMap(({ progress }) => (progress.lostAt ? [] : basename(progress.path))));
    this.byHead = groupBy(begun, ({ progress }) => progress.mark.head);
    this.headLengths = [...new Set(begun.map(({ progress }) => headLengthOf(progress.mark)))];
    const truncated = begun.filter(({ progress }) => !progress.inode && !progress.lostAt && !progress.rotated);
    this.truncated = groupBy(truncated, ({ progress }) => progress.mark.firstLine);
  }

  /** Whether a file that the source does not ask for is worth opening, because it may continue a missing one. */
  mayContinue(file: ListedFile): boolean {
    if (this.missingNames.size === 0) return false;
    if (file.role === "rotated") return true;
    return [basename(file.path), ...originalNames(file.path)].some((name) => this.missingNames.has(name));
  }

  /** The plain files that this one is named after. */
  originalsOf(file: ListedFile): ListedFile[] {
    const named = originalNames(file.path).flatMap((name) => this.byName.get(name) ?? []);
    const beside = named.filter((original) => dirname(original.path) === dirname(file.path));
    return (beside.length > 0 ? beside : named).filter(
      (original) =>
        (original.role !== "nearby" || this.contents.relist(original)) && !this.contents.isCompressed(original),
    );
  }

  /**
   * logrotate copies or compresses a log while the original is whole. Such a copy repeats the original's bytes, and
   * must wait for the original to go. One that the source names is a file of its own once both are still.
   */
  async mayBeCopying(file: ListedFile): Promise<boolean> {
    for (const original of this.originalsOf(file)) {
      if (file.role === "matched" && isStill(file) && isStill(original)) continue;
      const head = this.contents.head(file);
      const now = this.contents.relist(original) ?? original;
      if (!this.contents.head(now).subarray(0, head.length).equals(head)) continue;
      if (this.contents.isCompressed(file) && !isStill(file)) return true;
      const { trail } = await this.contents.inspect(file, Infinity);
      if (sameTrail(trail, (await this.contents.inspect(now, trail.offset)).trail)) return true;
    }
    return false;
  }

  /** The orphan whose bytes this file holds, as far as they were read. */
  async continuedBy(file: ListedFile): Promise<Tracked | undefined> {
    if (this.byHead.size === 0) return undefined;
    const head = this.contents.head(file);
    for (const length of this.headLengths) {
      for (const tracked of this.byHead.get(digest(head.subarray(0, length))) ?? []) {
        const { mark } = tracked.progress;
        if (!this.orphans.has(tracked) || isNextGeneration(tracked.progress, file)) continue;
        if (isMarked((await this.contents.inspect(file, mark.offset)).trail, mark)) return tracked;
      }
    }
    return undefined;
  }

  /** Lines written between the copy and the truncation may have been read, so that the copy ends before the offset. */
  async cutShortIn(file: ListedFile): Promise<{ tracked: Tracked; trail: Trail } | undefined> {
    if (this.truncated.size === 0 || file.role === "nearby") return undefined;
    for (const tracked of this.truncated.get(firstLineOf(this.contents.head(file))) ?? []) {
      const { path, mark } = tracked.progress;
      if (!this.orphans.has(tracked) || liveName(basename(file.path)) !== basename(path)) continue;
      const { trail, fault } = await this.contents.inspect(file, mark.offset);
      const headAgrees = trail.offset < headLengthOf(mark) || digest(trail.head) === mark.head;
      if (!fault && trail.offset < mark.offset && headAgrees) return { tracked, trail };
    }
    return undefined;
  }
}

function groupBy<T>(items: readonly T[], keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}
