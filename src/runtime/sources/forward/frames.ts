import { Extent, isArray, Malformed } from "../push/msgpack.ts";
import { isJson, JsonExtent } from "./json-message.ts";

/** What may stand between messages: a nil, which is a heartbeat, and the white space of JSON. */
const FILLERS = [0xc0, 0x20, 0x0a, 0x0d];
const EMPTY: Buffer = Buffer.alloc(0);

/** Cuts a connection's bytes into whole messages. A length that is claimed sets no memory aside. */
export class Frames {
  private buffer = EMPTY;
  private start = 0;
  private end = 0;
  private extent: Extent | JsonExtent | undefined;

  /** The bytes that belong to no frame yet. */
  get held(): number {
    return this.end - this.start;
  }

  add(data: Buffer): void {
    const { buffer, start, end, held } = this;
    if (held === 0) return void ([this.buffer, this.start, this.end] = [data, 0, data.length]);
    if (end + data.length > buffer.length) {
      const needed = held + data.length;
      const likely = Math.max((this.extent?.leastEnd ?? 0) + data.length, 2 * needed);
      this.buffer = Buffer.allocUnsafe(Math.min(likely, 8 * needed));
      [this.start, this.end] = [0, buffer.copy(this.buffer, 0, start, end)];
    }
    this.end += data.copy(this.buffer, this.end);
  }

  /** The next message, if all of it has come. */
  next(limit: number): Buffer | undefined {
    while (this.held > 0 && FILLERS.includes(this.buffer[this.start])) this.start++;
    if (this.held === 0) return void (this.buffer = EMPTY);
    const bytes = this.buffer.subarray(this.start, this.end);
    if (!isArray(bytes[0]) && !isJson(bytes[0])) throw new Malformed("it is not an array of MessagePack or JSON");
    this.extent ??= isJson(bytes[0]) ? new JsonExtent(0) : new Extent(0);
    const isWhole = this.extent.isIn(bytes);
    const size = this.extent.leastEnd;
    if (size > limit) throw new Malformed("it is over the size limit");
    if (!isWhole) {
      // The beginning of the next message must not keep a large one in memory.
      if (this.start > 0) [this.buffer, this.start, this.end] = [Buffer.from(bytes), 0, bytes.length];
      return undefined;
    }
    this.start += size;
    this.extent = undefined;
    return bytes.subarray(0, size);
  }
}
