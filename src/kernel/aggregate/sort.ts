/** What sorting takes for each key, its address included. */
export const SORT_BYTES = 16;
const FEW = 40;

/** Addresses of keys, each beside the four bytes of its key by which it is being sorted. */
interface Column {
  readonly addresses: Int32Array;
  readonly words: Int32Array;
}

/** Keys whose first `depth` bytes are equal. */
interface Range {
  readonly start: number;
  readonly end: number;
  readonly depth: number;
}

// Kept between sorts: left to the garbage collector, several spills' worth would pile up.
let scratch = new Int32Array(0);
const counts = new Int32Array(256);

/**
 * Sorts the addresses of keys by their bytes. A radix sort on four bytes at a time, which are first copied out so that
 * its passes do not jump about in memory.
 */
export function sortKeys(keys: DataView, addresses: Int32Array): void {
  const size = addresses.length;
  if (scratch.length < 3 * size) scratch = new Int32Array(3 * (size + (size >> 3)));
  const column = { addresses, words: scratch.subarray(0, size) };
  const spare = { addresses: scratch.subarray(size, 2 * size), words: scratch.subarray(2 * size, 3 * size) };
  const pending = [{ start: 0, end: size, depth: 0 }];
  for (let range; (range = pending.pop());) {
    const { start, end, depth } = range;
    if (!loadWords(keys, column, start, end, depth)) continue;
    if (end - start <= FEW) insertionSort(column, start, end);
    else radixSort(column, spare, start, end);
    findTies(column.words, start, end, depth + 4, pending);
  }
}

// Each loop has a function of its own. V8 compiles one during its first long turn, and would have to start again on
// reaching the code after it.

function findTies(words: Int32Array, start: number, end: number, depth: number, ties: Range[]): void {
  for (let from = start, to = start + 1; from < end; from = to++) {
    while (to < end && words[to] === words[from]) to++;
    if (to - from > 1) ties.push({ start: from, end: to, depth });
  }
}

/** Returns whether any of the keys is that long. The top bit is flipped so that signed words sort as bytes do. */
function loadWords(keys: DataView, { addresses, words }: Column, start: number, end: number, depth: number): boolean {
  let any = false;
  for (let index = start; index < end; index++) {
    const reaches = depth < keys.getInt32(addresses[index], true);
    words[index] = (reaches ? keys.getInt32(addresses[index] + 4 + depth) : 0) ^ (1 << 31);
    any ||= reaches;
  }
  return any;
}

function insertionSort({ addresses, words }: Column, start: number, end: number): void {
  for (let index = start + 1; index < end; index++) {
    const word = words[index];
    const address = addresses[index];
    let to = index;
    for (; to > start && words[to - 1] > word; to--) {
      words[to] = words[to - 1];
      addresses[to] = addresses[to - 1];
    }
    words[to] = word;
    addresses[to] = address;
  }
}

function radixSort(column: Column, spare: Column, start: number, end: number): void {
  const varying = varyingBits(column.words, start, end);
  let [from, to] = [column, spare];
  for (let shift = 0; shift < 32; shift += 8) {
    if (((varying >>> shift) & 0xff) === 0) continue;
    countBytes(from.words, start, end, shift);
    countsToPlaces(start, shift === 24 ? 0x80 : 0);
    distribute(from, to, start, end, shift);
    [from, to] = [to, from];
  }
  if (from === column) return;
  column.words.set(from.words.subarray(start, end), start);
  column.addresses.set(from.addresses.subarray(start, end), start);
}

function varyingBits(words: Int32Array, start: number, end: number): number {
  let varying = 0;
  for (let index = start; index < end; index++) varying |= words[index] ^ words[start];
  return varying;
}

function countBytes(words: Int32Array, start: number, end: number, shift: number): void {
  counts.fill(0);
  for (let index = start; index < end; index++) counts[(words[index] >> shift) & 0xff]++;
}

/** `lowest` is the byte that sorts first. */
function countsToPlaces(start: number, lowest: number): void {
  for (let byte = 0, next = start; byte < 256; byte++) {
    const count = counts[byte ^ lowest];
    counts[byte ^ lowest] = next;
    next += count;
  }
}

function distribute({ addresses, words }: Column, to: Column, start: number, end: number, shift: number): void {
  for (let index = start; index < end; index++) {
    const place = counts[(words[index] >> shift) & 0xff]++;
    to.words[place] = words[index];
    to.addresses[place] = addresses[index];
  }
}
