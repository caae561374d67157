import { PATTERN_TIME_LIMIT_MS } from "../patterns.ts";

export const TOO_SLOW = `a pattern took over ${PATTERN_TIME_LIMIT_MS} ms on this record: it backtracks too much`;
export const TOO_LARGE = "the row would be larger than 100 MiB";
/** In place of a table's index, for the work that they share. */
export const ALL_TABLES = -1;

/** The records that stopped an earlier attempt at a chunk, by their position and the table that was at work. */
export class Dooms {
  private readonly reasons = new Map<string, string>();

  get isEmpty(): boolean {
    return this.reasons.size === 0;
  }

  clear(): void {
    if (!this.isEmpty) this.reasons.clear();
  }

  /** A stalled machine can time any record out, so a slow one gets a second try. */
  add(at: number, table: number, reason: string): void {
    const key = `${at},${table}`;
    this.reasons.set(key, reason === TOO_SLOW && !this.reasons.has(key) ? "" : reason);
  }

  reasonFor(at: number, table: number): string | undefined {
    return this.isEmpty ? undefined : this.reasons.get(`${at},${table}`) || undefined;
  }
}
