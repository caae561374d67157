/**
 * One block of memory for each thread: a chunk that was copied in, inboxes that chunks are read straight into,
 * scratch for one record's values, rows, and last the constants of expressions.
 * V8 compiles accesses to a constant buffer into plain loads, and pages that are never touched cost nothing.
 */
export const INPUT_BYTES = 120 << 20;
export const INBOX_BYTES = 4 << 20;
const INBOXES = 4;
/** After each chunk there is room to terminate it. */
const inboxStart = (index: number): number => INPUT_BYTES + 64 + index * (INBOX_BYTES + 64);
export const INBOX_STARTS = Array.from({ length: INBOXES }, (_, index) => inboxStart(index));
export const SCRATCH_START = inboxStart(INBOXES);
export const OUTPUT_START = SCRATCH_START + (136 << 20);
export const OUTPUT_END = OUTPUT_START + (132 << 20);
export const CONSTANTS_START = OUTPUT_END + 64;
export const CONSTANTS_END = CONSTANTS_START + (16 << 20);

// Word-sized reads and writes may run a little past the end of what they copy.
const memory = new SharedArrayBuffer(CONSTANTS_END + 64);
export const bytes = new Uint8Array(memory);
export const view = new DataView(memory);
export const heap = Buffer.from(memory);

export const scratch = { top: SCRATCH_START };

/** Where up to `size` bytes of scratch may be written. `scratch.top` is then the writer's to advance. */
export function room(size: number): number {
  if (scratch.top + size + 64 > OUTPUT_START) throw new RangeError("out of scratch");
  return scratch.top;
}

/** Ends input with a line end and NULs, so that scanners need no bounds checks. */
export function terminate(end: number): void {
  view.setInt32(end, 10, true);
  view.setInt32(end + 4, 0, true);
}

/** Where a chunk lies in the heap, terminated. Unless it is in an inbox, it is copied in. */
export function admit(chunk: Uint8Array): number {
  const { buffer, byteOffset } = chunk;
  const isInInbox = buffer === memory && byteOffset >= INBOX_STARTS[0] && byteOffset < SCRATCH_START;
  terminate(isInInbox ? byteOffset + chunk.length : transfer(chunk, heap, 0));
  return isInInbox ? byteOffset : 0;
}

export function textAt(start: number, end: number): string {
  return heap.toString("utf8", start, end);
}

/**
 * Copies valid UTF-8, in which no eight bytes spell a NaN that a move might alter. It may write 31 bytes too many:
 * most values then take one round, with no branch to mispredict.
 */
export function copy(start: number, end: number, to: number): number {
  let at = start;
  let out = to;
  do {
    view.setFloat64(out, view.getFloat64(at, true), true);
    view.setFloat64((out + 8) | 0, view.getFloat64((at + 8) | 0, true), true);
    view.setFloat64((out + 16) | 0, view.getFloat64((at + 16) | 0, true), true);
    view.setFloat64((out + 24) | 0, view.getFloat64((at + 24) | 0, true), true);
    out = (out + 32) | 0;
  } while ((at = (at + 32) | 0) < end);
  return (to + end - start) | 0;
}

/** Copies any bytes, and may write 15 too many. On shared memory, `copyWithin` goes byte by byte. */
export function copyAny(start: number, end: number, to: number): number {
  for (let at = start, out = to; at < end; at = (at + 16) | 0, out = (out + 16) | 0) {
    view.setInt32(out, view.getInt32(at, true), true);
    view.setInt32((out + 4) | 0, view.getInt32((at + 4) | 0, true), true);
    view.setInt32((out + 8) | 0, view.getInt32((at + 8) | 0, true), true);
    view.setInt32((out + 12) | 0, view.getInt32((at + 12) | 0, true), true);
  }
  return to + end - start;
}

/** `fill` is a plain memcpy, where `set` and `copy` go byte by byte on misaligned shared memory. */
export function transfer(source: Uint8Array, target: Buffer, at: number): number {
  if (source.length > 0) target.fill(source, at, at + source.length);
  return at + source.length;
}

export function asBuffer(array: Uint8Array): Buffer {
  return Buffer.from(array.buffer, array.byteOffset, array.length);
}
