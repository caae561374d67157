import { isUtf8 } from "node:buffer";
import { join } from "node:path";
import { readAt, withFile } from "../../base/disk.ts";
import type { ChunkContext } from "../../kernel/chunk.ts";
import { asBuffer } from "../../kernel/memory/heap.ts";
import { isSpace } from "../../kernel/memory/scan.ts";
import type { Plan } from "../../plan/plan.ts";
import { checkedRecords } from "./checked-line.ts";
import { damaged } from "./journal.ts";
import { rejectsIn } from "./reject-lines.ts";
import type { Change, State } from "./store.ts";
import { tableNameOf } from "./table-names.ts";
import type { RejectSegment } from "./tables.ts";
import { rejectSegments, targets } from "./tables.ts";

export type RejectPolicy = Plan["rejects"];

export interface StoredReject {
  readonly time: string;
  /** `convert`: a record from the source. `result`: an aggregate's row. `deliver`: a row that a service refused. */
  readonly stage: "convert" | "result" | "deliver";
  /** Only where the spec has `tables`. */
  readonly table?: string;
  readonly source?: string;
  readonly line?: number;
  readonly offset?: number;
  readonly column: string | null;
  readonly reason: string;
  readonly sink?: string;
  readonly destination?: string;
  readonly raw?: string;
  /** In place of `raw`, for bytes that are not text. */
  readonly raw_base64?: string;
  readonly replay: {
    /** The targets that lack the row. */
    readonly targets: readonly string[];
    /** What it takes to read it, or to send it, again. */
    readonly context?: ChunkContext;
    readonly schema?: string;
    /** A result's row that has yet to pass `having`. */
    readonly untested?: true;
    /** The reject before it is of the same record, for another table. */
    readonly twin?: true;
  };
}

/**
 * Each kind is committed at its own times, and so has files of its own.
 * - `records`, and `refused` rows.
 * - `reread`: records that were read again, for tables that were behind. Other tables may have rejected them before.
 * - `parked`: owed only to targets that are away. Nothing but a replay looks at them.
 * - `whole`: those of the tables that replace, which go with their result.
 */
export type RejectKind = "records" | "refused" | "reread" | "parked" | "whole";

export const kindOf = (segment: string): RejectKind => segment.slice(segment.indexOf(".") + 1) as RejectKind;

const LONG_BYTES = 1 << 20;

/** JSON takes six bytes for a control character, and a crash may leave megabytes of NULs in a log. */
export function rawKeyFor(bytes: Uint8Array): "raw" | "raw_base64" {
  const isBinary = bytes.length > LONG_BYTES && bytes.some((byte) => byte < 32 && !isSpace(byte));
  return isBinary || !isUtf8(bytes) ? "raw_base64" : "raw";
}

export function rawFields(bytes: Uint8Array, policy: RejectPolicy): Pick<StoredReject, "raw" | "raw_base64"> {
  if (!policy.raw) return {};
  const raw = asBuffer(bytes);
  return rawKeyFor(raw) === "raw" ? { raw: raw.toString() } : { raw_base64: raw.toString("base64") };
}

export function rawOf({ raw, raw_base64 }: StoredReject): Buffer | undefined {
  if (raw !== undefined) return Buffer.from(raw);
  return raw_base64 === undefined ? undefined : Buffer.from(raw_base64, "base64");
}

export const rejectsFolder = (jobFolder: string): string => join(jobFolder, "rejects");

export function isExpired(time: number, { keepMs = Infinity }: RejectPolicy): boolean {
  return time + keepMs < Date.now();
}

export function hasParked(state: State): boolean {
  return [...rejectSegments.in(state).keys()].some((name) => kindOf(name) === "parked");
}

const LISTED_KINDS: readonly RejectKind[] = ["records", "refused", "reread", "whole"];

/** A record that several tables rejected has a reject for each. */
export function countRejects(
  state: State,
  policy: RejectPolicy,
  kinds = LISTED_KINDS,
): { rejects: number; records: number } {
  const sums = { rejects: 0, records: 0 };
  for (const [name, { newest, count, twins = 0 }] of rejectSegments.in(state)) {
    if (!kinds.includes(kindOf(name)) || isExpired(newest, policy)) continue;
    sums.rejects += count;
    sums.records += count - twins;
  }
  return sums;
}

export interface ListedReject {
  /** With the name that its table has now. */
  readonly reject: StoredReject;
  readonly expired: boolean;
  readonly kind: RejectKind;
  /** Removes it, along with those before it in its file. */
  readonly retire: Change;
}

/** The rejects that are committed when it is called. */
export function listRejects(jobFolder: string, state: State, policy: RejectPolicy): Iterable<ListedReject> {
  const segments = [...rejectSegments.in(state)];
  const tables = new Map(Array.from(targets.in(state), ([id, target]) => [id, tableNameOf(state, target)]));
  return (function* () {
    for (const [name, segment] of segments) {
      let { count, twins } = segment;
      for (const [stored, rest] of readSegment(join(rejectsFolder(jobFolder), name), segment)) {
        if (stored.replay.twin && twins) twins--;
        const retire = rejectSegments.set(name, --count === 0 ? null : { ...segment, ...rest, count, twins });
        const table = tables.get(stored.replay.targets[0]) ?? stored.table;
        const reject = table === stored.table ? stored : { ...stored, table };
        yield { reject, expired: isExpired(Date.parse(reject.time), policy), kind: kindOf(name), retire };
      }
    }
  })();
}

/** Gathers the rejects of each record. */
export function* byRecord(listed: Iterable<ListedReject>): Iterable<ListedReject[]> {
  let group: ListedReject[] = [];
  for (const each of listed) {
    if (group.length > 0 && !(each.reject.replay.twin && each.kind === group[0].kind)) {
      yield group;
      group = [];
    }
    group.push(each);
  }
  if (group.length > 0) yield group;
}

function* readSegment(
  path: string,
  { start, skip = 0, end }: RejectSegment,
): Iterable<[reject: StoredReject, rest: Pick<RejectSegment, "start" | "skip">]> {
  for (let blockSize = 1 << 20; start < end;) {
    const [from, length] = [start, Math.min(blockSize, end - start)];
    const block = withFile(path, "r", (fd) => readAt(fd, from, length));
    for (const [line, size] of checkedRecords(block)) {
      for (const reject of rejectsIn(line).slice(skip)) yield [reject, { start, skip: ++skip }];
      start += size;
      skip = 0;
    }
    if (start > from) continue;
    if (block.length < blockSize || block.includes("\n")) throw damaged(path, `it is unreadable from byte ${from} on`);
    blockSize *= 4;
  }
}
