import assert from "node:assert";
import { CODE_BITS, type Dictionary, LAST_ENTRY } from "../../../src/kernel/words/dictionary-format.ts";

export interface Entry {
  readonly context: number;
  readonly cost: number;
  /** Turns the word into its base form: the count of bytes to drop, then the text to add. */
  readonly ending?: readonly [number, string];
}

export function endingOf(surface: string, base: string): Entry["ending"] {
  if (base === surface || base === "*") return undefined;
  let shared = 0;
  while (surface[shared] === base[shared]) shared++;
  return [Buffer.byteLength(surface.slice(shared)), base.slice(shared)];
}

/** Of entries with one context, only the first of the cheapest can be on a best path. */
export function withoutLosers(entries: readonly Entry[]): Entry[] {
  return entries.filter(({ context, cost }, index) =>
    entries.every((it, other) => it.context !== context || cost < it.cost || (cost === it.cost && index <= other)),
  );
}

/** Collects lists of entries. Equal lists are stored once, which keeps the table in the processor's cache. */
export class EntryTable {
  // Index 0 means "none" in both.
  private readonly entries = [0];
  private readonly entryEndings = [0];
  private readonly endings = [0];
  private readonly lists = new Map<string, number>();
  private readonly rules = new Map<string, number>();

  /** Returns the index of the list's first entry. */
  add(list: readonly Entry[]): number {
    // The search lets a later entry win a tie, and MeCab an earlier one.
    const packed = list.toReversed().map(({ context, cost }) => (cost << 16) | context);
    const rules = list.toReversed().map(({ ending }) => (ending ? this.addRule(...ending) : 0));
    packed[packed.length - 1] |= LAST_ENTRY;
    const key = `${packed.join()} ${rules.join()}`;
    if (!this.lists.has(key)) {
      this.lists.set(key, this.entries.length);
      this.entries.push(...packed);
      this.entryEndings.push(...rules);
    }
    return this.lists.get(key) as number;
  }

  private addRule(drop: number, add: string): number {
    const key = `${drop} ${add}`;
    if (!this.rules.has(key)) {
      this.rules.set(key, this.endings.length);
      this.endings.push(drop, Buffer.byteLength(add), ...Buffer.from(add));
    }
    return this.rules.get(key) as number;
  }

  finish(): Pick<Dictionary, "entries" | "entryEndings" | "endings"> {
    assert(this.entries.length < 2 ** (31 - CODE_BITS) && this.endings.length < 2 ** 16, "too many entries");
    return {
      entries: Int32Array.from(this.entries),
      entryEndings: Uint16Array.from(this.entryEndings),
      endings: Uint8Array.from(this.endings),
    };
  }
}
