import { type Bytes, SLACK } from "./splitter.ts";

/** Below this, a loop beats the cost of calling into the engine. */
const SHORT = 96;
const FIRST_CAPACITY = 4096;

/** Memory that grows at its end. Offsets stay valid when it does; its views are replaced. */
export class Writer implements Bytes {
  bytes = Buffer.allocUnsafeSlow(FIRST_CAPACITY);
  view = new DataView(this.bytes.buffer);
  words = new Int32Array(this.bytes.buffer);
  longs = new BigInt64Array(this.bytes.buffer);
  length = 0;
  private limit = FIRST_CAPACITY - SLACK;
  private readonly likelySize: number;

  /** It grows to `likelySize` in one step, which costs nothing until the pages are used, and leaves no garbage. */
  constructor(likelySize = 0) {
    this.likelySize = likelySize;
  }

  /** Makes room for `size` more bytes, and the slack after them. */
  reserve(size: number): void {
    if (this.length + size > this.limit) this.grow(size);
  }

  private grow(size: number): void {
    this.limit = Math.max(this.length + size, 2 * this.limit, this.likelySize);
    const bytes = Buffer.allocUnsafeSlow(this.limit + SLACK);
    this.bytes.copy(bytes, 0, 0, this.length);
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer);
    this.words = new Int32Array(bytes.buffer, 0, bytes.length >>> 2);
    this.longs = new BigInt64Array(bytes.buffer, 0, bytes.length >>> 3);
  }

  /** Adds bytes that the caller then writes, and returns where they start. */
  skip(size: number): number {
    this.reserve(size);
    return (this.length += size) - size;
  }

  /** Adds zeros, and returns where they start. */
  allocate(size: number): number {
    const start = this.skip(size);
    const { view } = this;
    for (let at = 0; at < size; at += 8) view.setFloat64(start + at, 0, true);
    return start;
  }

  append(source: Bytes, start: number, end: number): void {
    const to = this.skip(end - start);
    copyBytes(source.view, start, end, this.view, to);
  }

  appendAll(bytes: Uint8Array): void {
    this.reserve(bytes.length);
    this.bytes.set(bytes, this.length);
    this.length += bytes.length;
  }

  text(text: string): void {
    this.reserve(3 * text.length);
    const { bytes, length } = this;
    let at = 0;
    for (; at < text.length && at < SHORT && text.charCodeAt(at) < 0x80; at++) bytes[length + at] = text.charCodeAt(at);
    this.length += at === text.length ? at : bytes.write(text, length);
  }

  byte(value: number): void {
    this.reserve(1);
    this.bytes[this.length++] = value;
  }

  /** A whole number from 0 to 2^53, in as few bytes as it needs. */
  count(value: number): void {
    this.reserve(8);
    for (; value >= 0x80; value = Math.floor(value / 0x80)) this.bytes[this.length++] = value | 0x80;
    this.bytes[this.length++] = value;
  }

  float(value: number): void {
    this.reserve(8);
    this.view.setFloat64(this.length, value, true);
    this.length += 8;
  }

  written(): Buffer {
    return this.bytes.subarray(0, this.length);
  }
}

/** Reads what a `Writer` wrote. */
export class Reader {
  source: Bytes = new Writer();
  at = 0;

  from(source: Bytes, at: number): this {
    this.source = source;
    this.at = at;
    return this;
  }

  count(): number {
    const byte = this.source.view.getUint8(this.at++);
    return byte < 0x80 ? byte : byte - 0x80 + 0x80 * this.count();
  }

  float(): number {
    this.at += 8;
    return this.source.view.getFloat64(this.at - 8, true);
  }
}

/** May read and write 16 bytes too many: most values then take one round, with no branch to mispredict. */
export function copyBytes(source: DataView, start: number, end: number, target: DataView, to: number): void {
  let at = start | 0;
  let out = to | 0;
  do {
    target.setInt32(out, source.getInt32(at, true), true);
    target.setInt32((out + 4) | 0, source.getInt32((at + 4) | 0, true), true);
    target.setInt32((out + 8) | 0, source.getInt32((at + 8) | 0, true), true);
    target.setInt32((out + 12) | 0, source.getInt32((at + 12) | 0, true), true);
    out = (out + 16) | 0;
  } while ((at = (at + 16) | 0) < end);
}
