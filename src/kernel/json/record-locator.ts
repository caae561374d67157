import { log } from "./hits.ts";
import type { KeyTree } from "./key-tree.ts";
import { clearSlots, fillSlots, locate } from "./locate.ts";
import { merged, outlineOf, type Outline } from "./outline.ts";
import { scanned } from "./scan.ts";
import { match, stencilOf, type Step } from "./stencil.ts";

/** Less input than this would not repay the learning. */
const FIRST_WAIT_BYTES = 64 << 10;
const MAX_WAIT_BYTES = 256 << 20;
/** A lesson is paid for by this many records that fitted. After so many that were not, there is a pause. */
const LESSON_PRICE = 1000;
const FREE_LESSONS = 48;
const MAX_LESSON_BYTES = 64 << 10;

/**
 * Gives what `locate` gives, faster where records have their keys in one order. It learns that order from valid
 * records, and then compares keys in place of scanning them. A record that does not fit is walked.
 */
export class RecordLocator {
  private outline: Outline | null = null;
  private stencil: Step | null = null;
  private lessons = 0;
  /** Records that fitted the stencil, less those that did not and the lessons paid for. */
  private balance = 0;
  /** Bytes to be walked before the next lesson. */
  private wait: number;

  constructor(
    private readonly tree: KeyTree,
    private pause = FIRST_WAIT_BYTES,
  ) {
    this.wait = pause;
  }

  locate(at: number): number {
    const { tree, stencil } = this;
    const { lines } = scanned;
    if (stencil !== null) {
      clearSlots(tree);
      const end = match(stencil, at);
      if (end >= 0 && (log.size === 0 || fillSlots(tree, false))) {
        if (this.balance < 10 * LESSON_PRICE) this.balance++;
        return end;
      }
      scanned.lines = lines;
      if (--this.balance < -FREE_LESSONS) this.forget();
    }
    const end = locate(tree, at);
    // A stencil does not count lines.
    if (end >= 0 && this.wait > 0) this.wait -= end - at;
    else if (end >= 0 && scanned.lines === lines && end - at <= MAX_LESSON_BYTES) this.learn(at, end);
    return end;
  }

  private learn(at: number, end: number): void {
    const seen = outlineOf(at, end, this.tree.root);
    const outline = seen && this.outline ? merged(this.outline, seen) : seen;
    if (outline) {
      this.outline = outline;
      this.stencil = stencilOf(outline);
    }
    if (outline && this.balance >= LESSON_PRICE) this.balance -= LESSON_PRICE;
    else if (!outline || ++this.lessons === FREE_LESSONS) this.rest();
  }

  private forget(): void {
    this.outline = this.stencil = null;
    this.balance = 0;
    this.rest();
  }

  private rest(): void {
    this.lessons = 0;
    this.wait = this.pause;
    this.pause = Math.min(4 * this.pause, MAX_WAIT_BYTES);
  }
}
