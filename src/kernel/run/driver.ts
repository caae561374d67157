import { isUtf8 } from "node:buffer";
import {
  type Allocate,
  type Chunk,
  type ChunkContext,
  type Converted,
  type Converter,
  MAX_RECORD_BYTES,
  type Reject,
} from "../chunk.ts";
import { guard } from "../encode/delimited.ts";
import { UserError } from "../errors.ts";
import { FLAWED, found, MALFORMED, NOTHING, NOTICE, RECORD } from "../formats/format.ts";
import { OVERSIZED, OVERSIZED_HEAD_BYTES } from "../formats/framer.ts";
import { admit, bytes, heap, INPUT_BYTES, scratch } from "../memory/heap.ts";
import { countLines } from "../memory/scan.ts";
import { ABSENT, FIRST_COLUMN_SLOT, slots } from "../memory/slots.ts";
import { PATTERN_TIME_LIMIT_MS, patterns, withinTimeLimit } from "../patterns.ts";
import { failure } from "./columns.ts";
import { Outputs } from "./outputs.ts";
import { clearVerdict, fillContext, type Program, rejectRecord, verdict } from "./program.ts";

const MAX_CHUNK_BYTES = 48 << 20;
const REPLACEMENT = Buffer.from("\ufffd");
const TOO_SLOW = `a pattern took over ${PATTERN_TIME_LIMIT_MS} ms on this record: it backtracks too much`;
const TOO_LARGE = "the row would be larger than 100 MiB";
/** V8 compiles a loop that it finds running for long on the spot, without the module's constants, and keeps that code. */
const RECORDS_PER_CALL = 64;
const RECORDS_BETWEEN_CLOCKS = 8;

/** Runs a program over chunks: parses each record, converts it, and gives it to its outputs or rejects it. */
export class Driver implements Converter {
  private readonly outputs: Outputs;
  private readonly locatedSlots: Int32Array;
  private readonly firstSlot: number;
  private readonly seen: Uint8Array;
  private readonly usesContext: boolean;
  private context: ChunkContext = {};
  /** The chunk, as a range of the heap. */
  private base = 0;
  private limit = 0;
  private isClean = true;
  private hasSeenAll = false;
  /** The chunk as a whole gives no cause to examine its records. */
  private isOrdinary = false;
  /** Nor do its columns. */
  private isRoutine = false;
  /** Records that stopped an earlier attempt at this chunk, by position. */
  private doomed = new Map<number, string>();

  private at = 0;
  private lines = 0;
  private kept = 0;
  private filtered = 0;
  private rejects: Reject[] = [];
  private keptOrigins: Int32Array | undefined;

  constructor(private readonly program: Program) {
    this.locatedSlots = Int32Array.from(program.located, ({ slot }) => slot);
    this.firstSlot = this.locatedSlots[0] ?? FIRST_COLUMN_SLOT;
    this.seen = new Uint8Array(program.located.length);
    this.usesContext = Object.keys(program.contextSlots).length > 0;
    this.outputs = new Outputs(program.outputs, program.parser);
  }

  trackOrigins(): () => Int32Array {
    this.keptOrigins = new Int32Array(0);
    return () => (this.keptOrigins as Int32Array).subarray(0, this.kept * 3);
  }

  convert(chunk: Chunk, allocate: Allocate = (size) => Buffer.allocUnsafe(size)): Converted {
    const { context } = chunk;
    const most = context.holdsRows ? INPUT_BYTES : MAX_CHUNK_BYTES;
    if (chunk.bytes.length > most) throw new UserError(`more than ${most >> 20} MiB came in one piece`);
    this.base = admit(chunk.bytes);
    this.limit = this.base + chunk.bytes.length;
    this.context = this.usesContext ? { ...context, ingestTime: context.ingestTime ?? Date.now() } : context;
    this.isClean = this.encodingFault(this.base, this.limit) === undefined;
    this.doomed.clear();
    do this.start();
    while (!(context.fault ? this.rejectWhole(context.fault) : this.attempt()));

    const { kept, filtered, rejects, lines } = this;
    const { bytes, pieces } = this.outputs.rows.finish((size) => allocate(size, rejects));
    const read = kept + filtered + rejects.length;
    return {
      read,
      kept,
      filtered,
      rejected: rejects.length,
      tables: [{ kept, filtered, rejected: rejects.length }],
      lines,
      bytes,
      pieces,
      rejects,
      guarded: guard.cells,
      nulled: [...this.program.nulled],
      absent: this.absent(),
    };
  }

  private absent(): string[] {
    if (this.hasSeenAll) return [];
    const { located } = this.program;
    const present = new Set(located.filter((_, index) => this.seen[index]).map(({ column }) => column));
    return [...new Set(located.map(({ column }) => column))].filter((column) => !present.has(column));
  }

  private start(): void {
    this.at = this.base;
    this.lines = this.kept = this.filtered = guard.cells = 0;
    this.rejects = [];
    clearVerdict();
    this.isOrdinary =
      this.isClean && this.limit - this.base <= MAX_RECORD_BYTES && this.doomed.size === 0 && !this.usesContext;
    this.isRoutine = this.isOrdinary && this.hasSeenAll;
    this.program.nulled.clear();
    this.outputs.begin(this.context.skipOutputs, this.doomed.size > 0);
    this.program.parser.begin({ ...this.context.frame });
  }

  private rejectWhole(reason: string): true {
    const context = { ...this.context, lines: undefined };
    this.rejects.push({
      table: 0,
      start: 0,
      end: this.limit - this.base,
      line: 0,
      column: null,
      reason,
      writtenTo: [],
      context,
    });
    this.lines = this.context.lines ?? countLines(bytes, this.base, this.limit);
    return true;
  }

  /** False if a record could not be finished. The chunk then starts again, since nothing half done can be trusted. */
  private attempt(): boolean {
    const { parser, usesPatterns } = this.program;
    try {
      if (!usesPatterns) this.readRecords();
      // Reading stops by itself well within the limit, so only one slow record can reach it.
      while (this.at < this.limit) {
        if (!withinTimeLimit(() => this.readRecords(performance.now() + 20))) return this.doom(TOO_SLOW);
      }
    } catch (error) {
      if (error instanceof RangeError && !this.doomed.get(this.at)) return this.doom(TOO_LARGE);
      throw error;
    } finally {
      patterns.off = false;
    }
    const reason = parser.finish?.();
    if (reason) {
      const context = { ...this.context, fault: reason };
      const end = this.limit - this.base;
      this.rejects.push({ table: 0, start: end, end, line: this.lines, column: null, reason, writtenTo: [], context });
    }
    return true;
  }

  /** A stalled machine can time any record out, so a slow one gets a second try. */
  private doom(reason: string): false {
    this.doomed.set(this.at, reason === TOO_SLOW && !this.doomed.has(this.at) ? "" : reason);
    return false;
  }

  private readRecords(deadline?: number): void {
    const { doomed } = this;
    const count = doomed.size > 0 ? 1 : deadline === undefined ? RECORDS_PER_CALL : RECORDS_BETWEEN_CLOCKS;
    while (this.at < this.limit) {
      if (doomed.size > 0) patterns.off = Boolean(doomed.get(this.at));
      this.readSome(count);
      if (deadline !== undefined && performance.now() > deadline) return;
    }
  }

  // Here and below, comparing a stored flag with `true` takes one instruction, and testing its truth takes ten.
  private readSome(count: number): void {
    const { limit } = this;
    const { parser } = this.program;
    const { rows } = this.outputs;
    for (let left = count | 0; left > 0 && this.at < limit; left--) {
      scratch.top = rows.scratchFloor;
      const next = parser.next(this.at, limit);
      if (found.status === RECORD && this.isRoutine === true && slots[this.firstSlot] !== ABSENT) this.convertRecord();
      else if (found.status === NOTICE) this.filtered++;
      else if (found.status !== NOTHING) this.examineRecord();
      rows.makeRoom(next >= limit);
      this.lines += found.lines;
      this.at = next;
    }
  }

  /** The slow way into `convertRecord`, for a record that may be unfit for it. */
  private examineRecord(): void {
    const { program } = this;
    const doom = this.doomed.size > 0 ? this.doomed.get(this.at) : undefined;
    const isOversized = found.end - found.start > MAX_RECORD_BYTES && !this.context.holdsRows;
    this.findFault(isOversized ? OVERSIZED : doom);
    const isReadable = found.status !== MALFORMED && !isOversized && !doom;
    if (!isReadable) slots.fill(ABSENT, FIRST_COLUMN_SLOT, program.slotsEnd);
    else if (!this.notePresent() && program.writesColumns)
      rejectRecord(null, "the record has none of the job's columns");
    if (this.usesContext) fillContext(program.contextSlots, this.context, this.lines);
    if (isReadable) this.convertRecord();
    else if (verdict.rejected) this.reject(isOversized ? [] : this.outputs.writeRejected(), isOversized);
    else this.deliver();
  }

  private convertRecord(): void {
    const { program } = this;
    program.convertTested();
    if (!program.mayKeep()) return this.drop();
    program.convertRest();
    if (verdict.rejected === true) this.rejectConverted();
    else this.deliver();
  }

  private drop(): void {
    if (verdict.rejected === true) {
      if (this.isGarbled()) return this.reject([]);
      clearVerdict();
    }
    this.filtered++;
  }

  /** `where` is no judge of text in another encoding. */
  private isGarbled(): boolean {
    return !this.isClean && this.encodingFault(found.start, found.end) !== undefined;
  }

  private deliver(): void {
    if (this.outputs.write() === false) return this.rejectUnrouted();
    if (this.keptOrigins !== undefined) this.noteOrigin(this.keptOrigins);
    this.kept++;
  }

  private rejectUnrouted(): void {
    rejectRecord(failure.column, failure.reason);
    this.reject(this.outputs.writeRejected());
  }

  private rejectConverted(): void {
    const writtenTo = this.outputs.writeRejected();
    if (!this.outputs.canSpare(writtenTo) || this.isGarbled()) return this.reject(writtenTo);
    if (writtenTo.length > 0) this.kept++;
    else this.filtered++;
    clearVerdict();
  }

  private findFault(reason: string | undefined): void {
    if (reason) return rejectRecord(null, reason);
    // A job with no columns only copies records, whatever is in them.
    if (!this.program.hasColumns) return;
    const fault = this.isClean ? undefined : this.encodingFault(found.start, found.end);
    if (fault) rejectRecord(null, fault);
    if (found.status === RECORD) return;
    if (found.status === FLAWED) for (const column of found.spoilt) verdict.failed.add(column);
    const hasNuls = bytes[found.start + 1] === 0 || bytes[found.start] === 0;
    rejectRecord(found.column, found.reason + (hasNuls ? "; if the input is UTF-16, set the source's `encoding`" : ""));
  }

  private encodingFault(start: number, end: number): string | undefined {
    const { decodedFrom } = this.context;
    const text = heap.subarray(start, end);
    if (decodedFrom && text.includes(REPLACEMENT)) return `not valid ${decodedFrom}: check the source's \`encoding\``;
    return isUtf8(text) ? undefined : "not valid UTF-8: if the input has another encoding, set the source's `encoding`";
  }

  private notePresent(): boolean {
    const { locatedSlots, seen } = this;
    let any = 0;
    let unseen = 0;
    for (let index = 0; index < locatedSlots.length; index++) {
      const kind = slots[locatedSlots[index]];
      if ((seen[index] |= kind) === ABSENT) unseen++;
      any |= kind;
    }
    this.hasSeenAll = unseen === 0 && locatedSlots.length > 0;
    this.isRoutine = this.isOrdinary && this.hasSeenAll;
    return any !== ABSENT || locatedSlots.length === 0;
  }

  private noteOrigin(origins: Int32Array): void {
    const at = this.kept * 3;
    if (at === origins.length) {
      const larger = new Int32Array(at * 2 + 48);
      larger.set(origins);
      origins = this.keptOrigins = larger;
    }
    origins[at] = found.start - this.base;
    origins[at + 1] = found.end - this.base;
    origins[at + 2] = this.lines;
  }

  private reject(writtenTo: number[], isOversized = false): void {
    const start = found.start - this.base;
    this.rejects.push({
      table: 0,
      start,
      end: isOversized ? start + OVERSIZED_HEAD_BYTES : found.end - this.base,
      line: this.lines,
      column: verdict.column,
      reason: verdict.reason,
      writtenTo,
      context: isOversized ? { ...this.contextOfRecord(), fault: OVERSIZED } : this.contextOfRecord(),
    });
    clearVerdict();
  }

  /** Rejects share one context where they can, since a chunk of the wrong format may hold half a million. */
  private contextOfRecord(): ChunkContext {
    const { context, lines: line } = this;
    const { tag, times } = context;
    const frame = this.program.parser.frameOfRecord?.();
    if (Array.isArray(tag) || times) {
      return { ...context, frame, tag: Array.isArray(tag) ? tag[line] : tag, times: times?.slice(line, line + 1) };
    }
    const last = this.rejects.at(-1)?.context;
    return last && last.frame === frame && !last.fault ? last : { ...context, frame };
  }
}
