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

  /** Adds zeros, and returns where they start. */
  allocate(size: number): number {
    this.reserve(size);
    const { view, length } = this;
    for (let at = 0; at < size; at += 4) view.setInt32(length + at, 0);
    this.length += size;
    return length;
  }

  append(source: Bytes, start: number, end: number): void {
    const size = end - start;
    this.reserve(size);
    const { view, length } = this;
    if (size > SHORT) source.bytes.copy(this.bytes, length, start, end);
    else for (let at = 0; at < size; at += 4) view.setInt32(length + at, source.view.getInt32(start + at, true), true);
    this.length += size;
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
    for (; value >= 0x80; value = Math.floor(value / 0x80)) this.byte(0x80 | (value % 0x80));
    this.byte(value);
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
    let value = 0;
    for (let scale = 1; ; scale *= 0x80) {
      const byte = this.source.view.getUint8(this.at++);
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
  }

  float(): number {
    this.at += 8;
    return this.source.view.getFloat64(this.at - 8, true);
  }
}

/** Negative, zero or positive as the first range sorts before, with or after the second. */
export function compareBytes(
  a: DataView,
  aStart: number,
  aEnd: number,
  b: DataView,
  bStart: number,
  bEnd: number,
): number {
  const shared = Math.min(aEnd - aStart, bEnd - bStart);
  for (let at = 0; at < shared; at += 4) {
    const x = a.getInt32(aStart + at);
    const y = b.getInt32(bStart + at);
    if (x === y) continue;
    if (at + (Math.clz32(x ^ y) >> 3) >= shared) break;
    return x >>> 0 < y >>> 0 ? -1 : 1;
  }
  return aEnd - aStart - (bEnd - bStart);
}
