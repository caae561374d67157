import mysql, { type FieldPacket, type Query } from "mysql2";
import type { Cells } from "./database.ts";

const { Types } = mysql;
const STRINGS = [Types.VARCHAR, Types.VAR_STRING, Types.STRING, Types.ENUM, Types.SET, Types.JSON];
const BLOBS = [Types.TINY_BLOB, Types.BLOB, Types.MEDIUM_BLOB, Types.LONG_BLOB];

/** The part of the driver's packet that is used. */
interface Packet {
  buffer: Buffer;
  offset: number;
  readLengthCodedNumber(): number;
}

export function isString({ columnType = -1 }: FieldPacket): boolean {
  return STRINGS.includes(columnType) || BLOBS.includes(columnType);
}

/** Locates the cells of a prepared statement's row. Each column must be a string. */
class CellParser {
  private readonly cells: { bytes: Buffer; bounds: Int32Array };
  private readonly changed?: string;

  constructor(fields: FieldPacket[]) {
    this.cells = { bytes: Buffer.alloc(0), bounds: new Int32Array(2 * fields.length) };
    this.changed = fields.find((field) => !isString(field))?.name;
  }

  next(packet: Packet): Cells {
    if (this.changed !== undefined) throw new Error(`the column ${this.changed} changed its type: start the job again`);
    const { bounds } = this.cells;
    const bytes = (this.cells.bytes = packet.buffer);
    // A marker byte, then a bit for each null, from the third bit on.
    const nulls = packet.offset + 1;
    packet.offset = nulls + ((bounds.length / 2 + 9) >> 3);
    for (let at = 0, bit = 2; at < bounds.length; at += 2, bit++) {
      if (bytes[nulls + (bit >> 3)] & (1 << (bit & 7))) bounds[at] = bounds[at + 1] = -1;
      else {
        const length = packet.readLengthCodedNumber();
        bounds[at] = packet.offset;
        bounds[at + 1] = packet.offset += length;
      }
    }
    return this.cells;
  }
}

/** Has a statement give `Cells` as its results. The driver's own rows cost a string or a buffer for each value. */
export function givingCells(statement: Query): Query {
  return Object.assign(statement, { buildParserFromFields: () => CellParser });
}
