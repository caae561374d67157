import { wordAt } from "../memory/byte-map.ts";
import { room, view } from "../memory/heap.ts";
import { type Text, writtenText } from "./values.ts";

/** All of a table, in memory that threads can share. */
export interface TextTableData {
  /** Pairs of a hash and an entry's address, which is its page and its word there, and is never 0. */
  readonly cells: Int32Array;
  /** An entry is the lengths of its key and its value, and then the words of each. */
  readonly pages: readonly Int32Array[];
}

const PAGE_BITS = 20;
const PAGE_WORDS = 1 << PAGE_BITS;
const MAX_PAGES = 1 << (31 - PAGE_BITS);
const HEAD_WORDS = 2;
const NULL_LENGTH = -1;

const sharedWords = (count: number): Int32Array => new Int32Array(new SharedArrayBuffer(count * 4));
const wordsFor = (length: number): number => (length + 3) >> 2;

function mix(sum: number, word: number): number {
  const product = Math.imul(sum ^ word, 0x85ebca6b);
  return product ^ (product >>> 15);
}

/** Two sums, since each step of one must wait for the step before. */
function hashOf(start: number, end: number): number {
  let even = (end - start) | 0;
  let odd = 0x2545f491;
  let at = start | 0;
  for (const last = (end - 8) | 0; at <= last; at = (at + 8) | 0) {
    even = mix(even, view.getInt32(at, true));
    odd = mix(odd, view.getInt32((at + 4) | 0, true));
  }
  for (; at < end; at = (at + 4) | 0) even = mix(even, wordAt(at, end));
  return mix(mix(even, 0), odd);
}

function holds(page: Int32Array, word: number, start: number, end: number): boolean {
  let at = start | 0;
  for (const last = (end - 4) | 0; at <= last; at = (at + 4) | 0, word = (word + 1) | 0) {
    if (page[word] !== view.getInt32(at, true)) return false;
  }
  return at === end || page[word] === wordAt(at, end);
}

function store(page: Int32Array, word: number, start: number, end: number): void {
  for (let at = start; at < end; at = (at + 4) | 0, word = (word + 1) | 0) page[word] = wordAt(at, end);
}

/** Maps bytes to bytes. A million entries are a few blocks of memory, which the collector never walks. */
export class TextTable {
  size = 0;
  private cells: Int32Array;
  private readonly pages: Int32Array[];
  /** Where the next entry goes. */
  private page = 0;
  private top = 1;

  /** A table that is made of another's data is only for reading. */
  constructor(data: TextTableData = { cells: sharedWords(64), pages: [sharedWords(PAGE_WORDS)] }) {
    this.cells = data.cells;
    this.pages = [...data.pages];
  }

  get data(): TextTableData {
    return { cells: this.cells, pages: this.pages };
  }

  /** The memory that its entries take. */
  get bytes(): number {
    return (this.page * PAGE_WORDS + this.top + this.size * 4) * 4;
  }

  /** The entry with the key in this range of the heap, or 0. */
  find(start: number, end: number): number {
    return this.cells[this.cellFor(hashOf(start, end), start, end) + 1];
  }

  /** Copies an entry's value into the heap. */
  valueOf(entry: number): Text | null {
    const page = this.pages[entry >> PAGE_BITS];
    const head = entry & (PAGE_WORDS - 1);
    const length = page[head + 1];
    if (length === NULL_LENGTH) return null;
    const start = room(length);
    const end = start + length;
    let word = head + HEAD_WORDS + wordsFor(page[head]);
    for (let out = start; out < end; out = (out + 4) | 0, word = (word + 1) | 0) view.setInt32(out, page[word], true);
    return writtenText(end, false);
  }

  /** Adds an entry unless its key is there. False if it is there with another value. */
  add({ start, end }: Text, value: Text | null, hash = hashOf(start, end)): boolean {
    const cell = this.cellFor(hash, start, end);
    const length = value === null ? NULL_LENGTH : value.end - value.start;
    const valueAt = HEAD_WORDS + wordsFor(end - start);
    const known = this.cells[cell + 1];
    const entry = known === 0 ? this.allocate(valueAt + wordsFor(length)) : known;
    const page = this.pages[entry >> PAGE_BITS];
    const head = entry & (PAGE_WORDS - 1);
    if (known !== 0)
      return page[head + 1] === length && (value === null || holds(page, head + valueAt, value.start, value.end));
    page[head] = end - start;
    page[head + 1] = length;
    store(page, head + HEAD_WORDS, start, end);
    if (value !== null) store(page, head + valueAt, value.start, value.end);
    this.cells[cell] = hash;
    this.cells[cell + 1] = entry;
    this.reserve(++this.size);
    return true;
  }

  /** Adds a few dozen entries. Gives the place of the first whose key is there with another value, or -1. */
  addAll(keys: readonly Text[], values: readonly Text[]): number {
    const { cells } = this;
    const hashes = keys.map(({ start, end }) => hashOf(start, end));
    // In a large table each cell is a miss of the cache, and in so short a loop the misses overlap.
    for (let index = 0; index < hashes.length; index++) cells[(hashes[index] << 1) & (cells.length - 1)] |= 0;
    return keys.findIndex((key, index) => !this.add(key, values[index], hashes[index]));
  }

  /** Forgets every entry, and keeps the memory for the next. */
  clear(): void {
    this.cells.fill(0);
    this.size = this.page = 0;
    this.top = 1;
  }

  /** The cell that has the key, or else the empty one where it belongs. */
  private cellFor(hash: number, start: number, end: number): number {
    const { cells, pages } = this;
    const mask = cells.length - 1;
    for (let cell = (hash << 1) & mask; ; cell = (cell + 2) & mask) {
      const entry = cells[cell + 1];
      if (entry === 0) return cell;
      if (cells[cell] !== hash) continue;
      const page = pages[entry >> PAGE_BITS];
      const head = entry & (PAGE_WORDS - 1);
      if (page[head] === end - start && holds(page, head + HEAD_WORDS, start, end)) return cell;
    }
  }

  /** An entry that is larger than a page gets one of its own size. */
  private allocate(words: number): number {
    if (this.top + words > PAGE_WORDS) {
      if (++this.page === MAX_PAGES) throw new RangeError("it needs more than 8 GiB of memory");
      if (words > (this.pages[this.page]?.length ?? 0))
        this.pages[this.page] = sharedWords(Math.max(words, PAGE_WORDS));
      this.top = 0;
    }
    return (this.page << PAGE_BITS) | ((this.top += words) - words);
  }

  /** Makes room for this many entries in all. */
  reserve(count: number): void {
    if (count * 3 > this.cells.length) this.grow(2 ** Math.ceil(Math.log2(count * 3)));
  }

  private grow(size: number): void {
    const old = this.cells;
    const cells = (this.cells = sharedWords(size));
    const mask = cells.length - 1;
    for (let from = 0; from < old.length; from += 2) {
      if (old[from + 1] === 0) continue;
      let cell = (old[from] << 1) & mask;
      while (cells[cell + 1] !== 0) cell = (cell + 2) & mask;
      cells[cell] = old[from];
      cells[cell + 1] = old[from + 1];
    }
  }
}
