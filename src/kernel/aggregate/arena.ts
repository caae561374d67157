import { Writer } from "./bytes.ts";
import type { Bytes } from "./splitter.ts";

/** A partial holds a note, which is a value of any size, as its address in the arena, or 0 for none. */
export const NOTE_BYTES = 8;

/** What the system's allocator puts before a large block. */
const HEADER_BYTES = 16;
/** Keeps address 0 free. */
const FIRST_ADDRESS = 8;

/** The memory in which partials live. All zeros is the partial of no rows. */
export class Arena extends Writer {
  override length = FIRST_ADDRESS;

  clear(): void {
    this.length = FIRST_ADDRESS;
  }

  /** Moves the end on to a multiple of `size`, a power of two, in the processor's own addresses. */
  align(size: number): void {
    this.skip((0 - HEADER_BYTES - this.length) & (size - 1));
  }

  numberAt(at: number): number {
    return this.view.getFloat64(at, true);
  }

  setNumber(at: number, value: number): void {
    this.view.setFloat64(at, value, true);
  }

  increase(at: number, amount: number): void {
    this.view.setFloat64(at, this.view.getFloat64(at, true) + amount, true);
  }

  /** Adds 1 to the number at `offset` from each address, but not where a flag is 0. */
  countAll(addresses: Int32Array, count: number, offset: number, flags?: Int32Array): void {
    const { view } = this;
    for (let item = 0; item < count; item++) {
      if (flags !== undefined && flags[item] === 0) continue;
      const at = (addresses[item] + offset) | 0;
      // Seeing only whole numbers, V8 would convert each to an integer and back.
      view.setFloat64(at, view.getFloat64(at, true) + 0.5 + 0.5, true);
    }
  }

  /** Where the bytes of the note at `at` start, or 0. Its capacity and length come before them. */
  noteStart(at: number): number {
    return this.view.getInt32(at, true);
  }

  noteEnd(at: number): number {
    const start = this.noteStart(at);
    return start && start + this.view.getInt32(start - 4, true);
  }

  setNote(at: number, source: Bytes, start: number, end: number): void {
    const size = end - start;
    let note = this.noteStart(at);
    if (note === 0 || this.view.getInt32(note - 8, true) < size) {
      const capacity = (size + 7) & ~7;
      note = this.allocate(8 + capacity) + 8;
      this.view.setInt32(note - 8, capacity, true);
      this.view.setInt32(at, note, true);
    }
    const { view } = this;
    view.setInt32(note - 4, size, true);
    // What `copyBytes` writes beyond the end would fall on the next entry.
    for (let done = 0; done < size; done += 4)
      view.setInt32(note + done, source.view.getInt32(start + done, true), true);
  }

  /** Writes the note's length, 0 for none, and then its bytes. */
  writeNote(at: number, out: Writer): void {
    out.count(this.noteEnd(at) - this.noteStart(at));
    out.append(this, this.noteStart(at), this.noteEnd(at));
  }
}
