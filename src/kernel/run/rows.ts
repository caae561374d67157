import { padded } from "../batch/batch.ts";
import type { Piece } from "../chunk.ts";
import type { Pack } from "../encode/pack.ts";
import { staged } from "../encode/stage.ts";
import {
  asBuffer,
  bytes,
  copyAny,
  OUTPUT_END,
  OUTPUT_START,
  room,
  scratch,
  SCRATCH_START,
  transfer,
} from "../memory/heap.ts";

/** One destination of one output, and its rows in the chunk so far. */
export interface Destination {
  readonly output: number;
  readonly name: string;
  rows: number;
  /** How many of them have left the heap. */
  drainedRows: number;
  /** Starts and ends in the heap, but for the last end, which is `end`. */
  ranges: number[];
  end: number;
  /** Its batches, and the text that was moved out of the heap to make room. */
  drained: Uint8Array[];
}

const DRAIN_BYTES = 15 << 20;
/** Leaves room for the raw copy of a reject. */
const ROWS_END = OUTPUT_END - (17 << 20);

/** Rows are written one after another, whatever their destination, and sorted into pieces when the chunk ends. */
export class Rows {
  /** Where the next row goes. */
  top = OUTPUT_START;
  /** Where the next record's scratch starts. Staged rows point to what lies below. */
  scratchFloor = SCRATCH_START;
  private destinations: Destination[] = [];
  private readonly stages: boolean;

  /** `packs` has an entry for each output that gets batches. */
  constructor(private readonly packs: readonly (Pack | undefined)[]) {
    this.stages = packs.some(Boolean);
  }

  /** Moves `top` past a row that was written there. */
  advance(end: number): number {
    if (end > ROWS_END) throw new RangeError("out of room for rows");
    if (this.stages === true) this.scratchFloor = scratch.top;
    return (this.top = end);
  }

  add(destination: Destination, start: number, end: number): void {
    destination.rows++;
    if (destination.end !== start) this.startRange(destination, start);
    destination.end = end;
  }

  private startRange(destination: Destination, start: number): void {
    if (destination.rows === 1) this.destinations.push(destination);
    if (destination.end > 0) destination.ranges.push(destination.end);
    destination.ranges.push(start);
  }

  /** Call after each record. If it throws a `RangeError`, that record is too large for a batch. */
  makeRoom(isLast: boolean): void {
    if (this.top - OUTPUT_START + (this.scratchFloor - SCRATCH_START) + staged.weight < DRAIN_BYTES) return;
    // A huge record mostly ends its chunk, and its row is then copied only once.
    if (isLast) this.packInPlace();
    else this.drain();
  }

  private packInPlace(): void {
    for (const [destination, batch] of this.pack()) destination.drained.push(batch);
  }

  private drain(): void {
    const copies = new Map<Uint8Array, Uint8Array>();
    for (const [destination, batch] of this.pack()) {
      if (!copies.has(batch)) copies.set(batch, Buffer.from(batch));
      destination.drained.push(copies.get(batch) as Uint8Array);
    }
    for (const destination of this.destinations) {
      if (destination.ranges.length > 0) destination.drained.push(Buffer.from(this.gather(destination)));
    }
    this.empty();
  }

  /** Makes batches above the rows. Destinations that have the same rows get the same batch. */
  private pack(): Map<Destination, Uint8Array> {
    const batches = new Map<Destination, Uint8Array>();
    const made = new Map<string, { ranges: readonly number[]; batch: Uint8Array }[]>();
    let out = padded(this.top);
    for (const destination of this.destinations) {
      const { output, ranges, end, rows, drainedRows } = destination;
      const pack = this.packs[output];
      if (!pack || ranges.length === 0) continue;
      const cells = this.gather(destination);
      const key = `${this.packs.indexOf(pack)},${rows - drainedRows},${ranges[0]},${end}`;
      let batch = made.get(key)?.find((other) => areEqual(other.ranges, ranges))?.batch;
      if (!batch) {
        batch = bytes.subarray(out, (out = pack(cells.byteOffset, rows - drainedRows, out)));
        made.set(key, [...(made.get(key) ?? []), { ranges, batch }]);
      }
      batches.set(destination, batch);
    }
    return batches;
  }

  /** Takes a destination's rows out of the heap. The result is valid until the next call. */
  private gather(destination: Destination): Uint8Array {
    const { ranges } = destination;
    if (destination.end > 0) ranges.push(destination.end);
    destination.ranges = [];
    destination.end = 0;
    destination.drainedRows = destination.rows;
    scratch.top = this.scratchFloor;
    if (ranges.length === 2) return bytes.subarray(ranges[0], ranges[1]);
    const start = room(sizeOf(ranges));
    for (let index = 0; index < ranges.length; index += 2)
      scratch.top = copyAny(ranges[index], ranges[index + 1], scratch.top);
    return bytes.subarray(start, scratch.top);
  }

  /** Batches come first, so that each starts at a multiple of eight. Pieces with the same batches share their range. */
  finish(allocate: (size: number) => Uint8Array | undefined): { bytes: Uint8Array; pieces: Piece[] } {
    this.packInPlace();
    const isText = ({ output }: Destination): number => Number(!this.packs[output]);
    const owners = new Map<Uint8Array, Destination>();
    const placed = this.destinations
      .sort((a, b) => isText(a) - isText(b))
      .map((destination) => ({ destination, twin: twinOf(destination, owners) }));
    const sizes = placed.map(({ destination: { drained, ranges, end }, twin }) =>
      twin ? 0 : drained.reduce((sum, { length }) => sum + length, sizeOf(ranges) + end),
    );
    const size = sizes.reduce((sum, each) => sum + each, 0);
    const given = allocate(size);
    const whole = given || placed.length !== 1 ? undefined : this.inOnePart(placed[0].destination);
    const result = asBuffer(whole ?? given ?? Buffer.allocUnsafeSlow(size)).subarray(0, size);
    const pieces = new Map<Destination, Piece>();
    let end = 0;
    for (const { destination, twin } of placed) {
      const start = end;
      if (whole) end = size;
      else if (!twin) {
        for (const part of destination.drained) end = transfer(part, result, end);
        end = transfer(this.gather(destination), result, end);
      }
      const range = (twin && pieces.get(twin)) ?? { start, end };
      const { output, name, rows } = destination;
      pieces.set(destination, { output, destination: name, rows, start: range.start, end: range.end });
    }
    this.clear();
    return { bytes: result, pieces: [...pieces.values()] };
  }

  private inOnePart(destination: Destination): Uint8Array | undefined {
    const { drained, ranges } = destination;
    if (drained.length === 0) return this.gather(destination);
    return drained.length === 1 && ranges.length === 0 ? drained[0] : undefined;
  }

  clear(): void {
    for (const destination of this.destinations) {
      destination.rows = destination.drainedRows = destination.end = 0;
      destination.ranges = [];
      destination.drained = [];
    }
    this.destinations = [];
    this.empty();
  }

  private empty(): void {
    this.top = OUTPUT_START;
    this.scratchFloor = SCRATCH_START;
    staged.weight = 0;
  }
}

function areEqual(one: readonly number[], other: readonly number[]): boolean {
  return one.length === other.length && one.every((bound, index) => bound === other[index]);
}

/** The ends less the starts. */
function sizeOf(ranges: readonly number[]): number {
  let size = 0;
  for (let index = 0; index < ranges.length; index++) size += index % 2 === 0 ? -ranges[index] : ranges[index];
  return size;
}

/** An earlier destination with the very same batches. `owners` knows them by their first. */
function twinOf(destination: Destination, owners: Map<Uint8Array, Destination>): Destination | undefined {
  const { drained } = destination;
  if (drained.length === 0) return undefined;
  const owner = owners.get(drained[0]);
  if (!owner) owners.set(drained[0], destination);
  const isSame = owner?.drained.length === drained.length && owner.drained.every((part, at) => part === drained[at]);
  return isSame ? owner : undefined;
}
