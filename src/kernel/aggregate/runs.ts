// A run is a sequence of entries in the order of their keys, cut into blocks of whole entries. An entry is the int32
// lengths of its key and its payload, and then their bytes.
import { compareBytes, Writer } from "./bytes.ts";
import type { Bytes } from "./splitter.ts";

export const BLOCK_BYTES = 1 << 16;
/** How many runs are read at once. */
export const FAN_IN = 96;

/** Its blocks, or the name under which they were spilled. */
export type Run = readonly Uint8Array[] | string;

/** Where runs go that do not fit in memory. A block that is passed either way is valid until the next. */
export interface Spills {
  write(blocks: Iterable<Uint8Array>): string;
  read(name: string): Iterable<Uint8Array>;
  remove(name: string): void;
}

/** One entry of a run. Its payload lies from `start` to `end`. */
export interface Entry {
  readonly source: Bytes;
  readonly keyStart: number;
  readonly keyEnd: number;
  readonly start: number;
  readonly end: number;
}

/** Gives entries in order. Each is valid until the next call. */
export type Cursor = () => Entry | undefined;

/** Builds the blocks of a run. */
export class RunWriter {
  private readonly out = new Writer();
  private header = 0;

  /** Starts an entry, whose payload the caller then writes. */
  begin(key: Bytes, start: number, end: number): Writer {
    this.header = this.out.allocate(8);
    this.out.view.setInt32(this.header, end - start, true);
    this.out.append(key, start, end);
    return this.out;
  }

  /** Returns whether the block is full. */
  private end(): boolean {
    const { out, header } = this;
    out.view.setInt32(header + 4, out.length - header - 8 - out.view.getInt32(header, true), true);
    return out.length >= BLOCK_BYTES;
  }

  /** The blocks that calls to `writeNext` fill. It begins one entry, or returns false when there are no more. */
  *blocks(writeNext: (run: RunWriter) => boolean): Generator<Uint8Array> {
    for (let more = true; more; this.out.length = 0) {
      more = this.fill(writeNext);
      if (this.out.length > 0) yield this.out.written();
    }
  }

  private fill(writeNext: (run: RunWriter) => boolean): boolean {
    while (writeNext(this)) if (this.end()) return true;
    return false;
  }
}

export class RunReader implements Entry {
  readonly source = new Writer();
  keyStart = 0;
  keyEnd = 0;
  start = 0;
  end = 0;
  done = false;
  private readonly blocks: Iterator<Uint8Array>;

  constructor(blocks: Iterable<Uint8Array>) {
    this.blocks = blocks[Symbol.iterator]();
  }

  next(): this | undefined {
    const { source } = this;
    if (this.end === source.length) {
      const block = this.blocks.next();
      this.end = source.length = 0;
      this.done = block.done === true;
      if (block.done) return undefined;
      source.appendAll(block.value);
    }
    this.keyStart = this.end + 8;
    this.keyEnd = this.start = this.keyStart + source.view.getInt32(this.end, true);
    this.end = this.keyEnd + source.view.getInt32(this.end + 4, true);
    return this;
  }
}

/**
 * The entries of all the runs in one order; equal keys follow each other. Where there are too many runs to read at
 * once, some are first replaced by their merger, in `runs` too.
 */
export function mergeRuns(runs: Run[], spills: Spills): Cursor {
  while (runs.length > FAN_IN) {
    const some = runs.splice(0, Math.min(FAN_IN, runs.length - FAN_IN + 1));
    runs.push(spills.write(blocksOf(mergeRuns(some, spills))));
    removeRuns(some, spills);
  }
  return tournament(runs.map((run) => new RunReader(typeof run === "string" ? spills.read(run) : run)));
}

export function blocksOf(next: Cursor): Iterable<Uint8Array> {
  return new RunWriter().blocks((run) => {
    const entry = next();
    if (entry) run.begin(entry.source, entry.keyStart, entry.keyEnd).append(entry.source, entry.start, entry.end);
    return entry !== undefined;
  });
}

export function inMemory(blocks: Iterable<Uint8Array>): Run {
  return Array.from(blocks, (block) => new Uint8Array(block));
}

export function removeRuns(runs: readonly Run[], spills: Spills): void {
  for (const run of runs) if (typeof run === "string") spills.remove(run);
}

function beats(a: RunReader, b: RunReader): boolean {
  if (a.done || b.done) return b.done;
  return compareBytes(a.source.view, a.keyStart, a.keyEnd, b.source.view, b.keyStart, b.keyEnd) < 0;
}

/** A tree of losers: each entry costs one comparison for each level. */
function tournament(readers: readonly RunReader[]): Cursor {
  const size = readers.length;
  if (size === 0) return () => undefined;
  const losers = new Int32Array(size);
  const play = (node: number): number => {
    if (node >= size) {
      readers[node - size].next();
      return node - size;
    }
    const [left, right] = [play(2 * node), play(2 * node + 1)];
    const leftWins = beats(readers[left], readers[right]);
    losers[node] = leftWins ? right : left;
    return leftWins ? left : right;
  };
  let winner = -1;
  return () => {
    if (winner < 0) winner = play(1);
    else {
      readers[winner].next();
      for (let node = (winner + size) >> 1; node > 0; node >>= 1) {
        const rival = losers[node];
        if (!beats(readers[rival], readers[winner])) continue;
        losers[node] = winner;
        winner = rival;
      }
    }
    return readers[winner].done ? undefined : readers[winner];
  };
}
