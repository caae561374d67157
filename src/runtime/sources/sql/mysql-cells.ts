import mysql, { type Connection, type FieldPacket, type Query } from "mysql2";
import { blockOf, type Cells } from "./database.ts";

const { Types } = mysql;
const STRINGS = [Types.VARCHAR, Types.VAR_STRING, Types.STRING, Types.ENUM, Types.SET, Types.JSON];
const BLOBS = [Types.TINY_BLOB, Types.BLOB, Types.MEDIUM_BLOB, Types.LONG_BLOB];
/** The first byte of a row. */
const ROW = 0;

/** The parts of the driver's packet and connection that are used. */
interface Packet {
  buffer: Buffer;
  offset: number;
  sequenceId: number;
  readLengthCodedNumber(): number;
}

interface Parsing {
  packetParser: { onPacket(packet: Packet): void };
  sequenceId: number;
}

export function isString({ columnType = -1 }: FieldPacket): boolean {
  return STRINGS.includes(columnType) || BLOBS.includes(columnType);
}

/** Takes a prepared statement's rows before the driver sees them, since it would make a string of each value. */
export class RowTap {
  private onRow: ((cells: Cells) => void) | undefined;
  private readonly cells = { block: blockOf(Buffer.alloc(0)), bounds: new Int32Array() };

  constructor(client: Connection) {
    const connection = client as Connection & Parsing;
    const { packetParser } = connection;
    const toDriver = packetParser.onPacket.bind(packetParser);
    packetParser.onPacket = (packet) => {
      if (this.onRow && packet.buffer[packet.offset] === ROW) return this.onRow(this.locate(packet));
      // The driver checks the packets' numbers, and has not counted the rows.
      if (this.onRow) connection.sequenceId = packet.sequenceId;
      toDriver(packet);
    };
  }

  /** Gives the statement's rows to `onRow`. Each column must be a string. */
  take(statement: Query, onRow: (cells: Cells) => void): Promise<void> {
    return new Promise((resolve, reject) => {
      statement.on("fields", (fields: FieldPacket[]) => {
        const changed = fields.find((field) => !isString(field));
        if (changed) reject(new Error(`the column ${changed.name} changed its type: start the job again`));
        else this.onRow = onRow;
        this.cells.bounds = new Int32Array(2 * fields.length);
      });
      statement.on("result", () => reject(new Error("this release of the mysql2 package is not supported")));
      statement.on("error", reject).on("end", () => {
        this.onRow = undefined;
        resolve();
      });
    });
  }

  private locate(packet: Packet): Cells {
    const { cells } = this;
    const { bounds } = cells;
    const bytes = packet.buffer;
    if (bytes !== cells.block.bytes) cells.block = blockOf(bytes);
    // After the first byte comes a bit for each null, from the third bit on.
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
    return cells;
  }
}
