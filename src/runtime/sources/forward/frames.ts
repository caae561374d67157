import { Extent, isArray, Malformed } from "../push/msgpack.ts";

const NIL = 0xc0;
const EMPTY: Buffer = Buffer.alloc(0);

/** Cuts a connection's bytes into whole messages. A length that is claimed sets no memory aside. */
export class Frames {
  private buffer = EMPTY;
  private start = 0;
  private end = 0;
  private extent = new Extent(0);

  /** The bytes that belong to no frame yet. */
  get held(): number {
    return this.end - this.start;
  }

  add(data: Buffer): void {
    const { buffer, start, end, held } = this;
    if (held === 0) return void ([this.buffer, this.start, this.end] = [data, 0, data.length]);
    if (end + data.length > buffer.length) {
      const needed = held + data.length;
      const likely = Math.max(this.extent.leastEnd + data.length, 2 * needed);
      this.buffer = Buffer.allocUnsafe(Math.min(likely, 8 * needed));
      [this.start, this.end] = [0, buffer.copy(this.buffer, 0, start, end)];
    }
    this.end += data.copy(this.buffer, this.end);
  }

  /** The next message, if all of it has come. */
  next(limit: number): Buffer | undefined {
    // A nil is a heartbeat.
    while (this.held > 0 && this.buffer[this.start] === NIL) this.start++;
    if (this.held === 0) return void (this.buffer = EMPTY);
    const bytes = this.buffer.subarray(this.start, this.end);
    if (!isArray(bytes[0])) throw new Malformed("it is not a MessagePack array");
    const isWhole = this.extent.isIn(bytes);
    const size = this.extent.leastEnd;
    if (size > limit) throw new Malformed("it is over the size limit");
    if (!isWhole) return undefined;
    this.start += size;
    this.extent = new Extent(0);
    return bytes.subarray(0, size);
  }
}
