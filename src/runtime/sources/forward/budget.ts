import { Latch } from "../../latch.ts";

const BUDGET_BYTES = 8 << 20;
/** A connection that holds less never waits, so small messages pass a large one that has stalled. */
const FREE_BYTES = 64 << 10;

/** Bounds the memory of a port's unfinished messages. Past it, only the oldest may grow, so one always finishes. */
export class Budget {
  private readonly holders = new Map<object, number>();
  private readonly latch = new Latch();
  private total = 0;

  /** Notes what a connection holds, and resolves once it may read more. */
  async hold(holder: object, bytes: number): Promise<void> {
    const before = this.holders.get(holder) ?? 0;
    if (bytes < before) this.release(holder);
    if (bytes <= FREE_BYTES) return;
    this.total += bytes - (this.holders.get(holder) ?? 0);
    this.holders.set(holder, bytes);
    await this.latch.until(() => this.total <= BUDGET_BYTES || this.holders.keys().next().value === holder);
  }

  release(holder: object): void {
    this.total -= this.holders.get(holder) ?? 0;
    if (this.holders.delete(holder)) this.latch.notify();
  }
}
