import { existsSync, fsyncSync, mkdirSync, readdirSync, rmSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { syncPath, withFile, writeAll } from "../../base/disk.ts";
import { longCheckedLine } from "./checked-line.ts";
import { damaged } from "./journal.ts";
import { RejectBatch } from "./reject-lines.ts";
import type { RejectKind, RejectPolicy, StoredReject } from "./rejects.ts";
import { isExpired, kindOf, rawFields, rawKeyFor, rejectsFolder } from "./rejects.ts";
import type { Staged } from "./staged.ts";
import type { Change, Store } from "./store.ts";
import type { RejectSegment } from "./tables.ts";
import { rejectSegments } from "./tables.ts";

const DAY_MS = 86_400_000;
const BUFFER_BYTES = 256 << 10;

/** `append` goes on in the last run's file. A `replay` is still reading the old files, and `replace` drops them. */
type Mode = "append" | "replay" | "replace";

/** Cuts the files of rejects back to what is committed, and removes those that the state no longer names. */
export function tidyRejects(store: Store): void {
  const folder = rejectsFolder(store.folder);
  const segments = rejectSegments.in(store);
  for (const [name, { end }] of segments) {
    const size = statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0;
    if (size < end) throw damaged(join(folder, name), "it is missing or too short");
    if (size > end) truncateSync(join(folder, name), end);
  }
  for (const name of existsSync(folder) ? readdirSync(folder) : []) if (!segments.has(name)) rmSync(join(folder, name));
}

/** Appends rejects to files that each span a short time, so that expiry can remove whole files. */
export class RejectWriter {
  /** The bytes on disk that count against the spool's limit. A replay makes room, so none do. */
  weight = 0;
  private readonly store: Store;
  private readonly kind: RejectKind;
  private readonly policy: RejectPolicy;
  private readonly mode: Mode;
  private readonly folder: string;
  private serial = 0;
  private current: { name: string; segment: RejectSegment } | undefined;
  private lastRecord: object | undefined;
  private batch = new RejectBatch();
  private readonly grown = new Map<string, RejectSegment>();

  constructor(store: Store, kind: RejectKind, policy: RejectPolicy, mode: Mode) {
    this.store = store;
    this.kind = kind;
    this.policy = policy;
    this.mode = mode;
    this.folder = rejectsFolder(store.folder);
    for (const [name, segment] of this.segments()) {
      this.serial = Math.max(this.serial, parseInt(name));
      if (mode !== "append") continue;
      this.current = { name, segment };
      this.weight += segment.end;
    }
  }

  /** `record` stands for the record: rejects that come one after another with the same one are twins. */
  add(reject: StoredReject, record?: object): void {
    this.batch.add(this.count(reject, record));
    if (this.batch.length >= BUFFER_BYTES) this.flush();
  }

  /** Adds a reject with its record's bytes, which may be too long to make a string of. */
  addWithRaw(reject: Omit<StoredReject, "raw" | "raw_base64">, bytes: Uint8Array, record?: object): void {
    if (bytes.length < BUFFER_BYTES || !this.policy.raw)
      return this.add(Object.assign(reject, rawFields(bytes, this.policy)), record);
    const stored = this.count(reject, record);
    this.flush();
    const key = rawKeyFor(bytes);
    for (const part of longCheckedLine(stored, key, bytes, key === "raw" ? "utf8" : "base64")) this.append([part]);
  }

  /** Returns the reject as it is to be stored. */
  private count(reject: StoredReject, record: object | undefined): StoredReject {
    const twin = (record !== undefined && record === this.lastRecord) || undefined;
    this.lastRecord = record;
    const time = Date.parse(reject.time);
    const span = Math.min(DAY_MS, (this.policy.keepMs ?? Infinity) / 10);
    if (!this.current || Math.abs(time - this.current.segment.oldest) > span) {
      this.flush();
      const segment = { start: 0, end: 0, count: 0, oldest: time, newest: time };
      this.current = { name: `${++this.serial}.${this.kind}`, segment };
    }
    const { segment } = this.current;
    const twins = twin ? (segment.twins ?? 0) + 1 : segment.twins;
    this.current.segment = { ...segment, count: segment.count + 1, twins, newest: Math.max(segment.newest, time) };
    return twin === reject.replay.twin ? reject : { ...reject, replay: { ...reject.replay, twin } };
  }

  /** What was added since the last call, and the removal of what has expired or is replaced. */
  stage(): Staged {
    const { unsynced, changes } = this.take();
    const isOver = ({ newest }: RejectSegment): boolean =>
      this.mode === "replace" || (this.mode === "append" && isExpired(newest, this.policy));
    const dropped = this.segments().filter(
      ([name, segment]) => isOver(segment) && !changes.some(([, grown]) => grown === name),
    );
    const over = dropped.map(([name]) => name);
    if (this.mode === "append") for (const [, { end }] of dropped) this.weight -= end;
    if (this.current && over.includes(this.current.name)) this.current = undefined;
    return {
      syncs: unsynced.map((path) => () => syncPath(path)),
      changes: () => [...changes, ...over.map((name) => rejectSegments.delete(name))],
      committed: () => over.forEach((name) => rmSync(join(this.folder, name), { force: true })),
    };
  }

  /** Syncs without yielding, for writers that run side by side. The changes must be written in the same tick. */
  syncNow(): Change[] {
    const { unsynced, changes } = this.take();
    for (const path of unsynced) withFile(path, "r", fsyncSync);
    return changes;
  }

  private segments(): [string, RejectSegment][] {
    return [...rejectSegments.in(this.store)].filter(([name]) => kindOf(name) === this.kind);
  }

  private take(): { unsynced: string[]; changes: Change[] } {
    this.flush();
    const grown = [...this.grown];
    this.grown.clear();
    const unsynced = grown.map(([name]) => join(this.folder, name));
    if (grown.some(([name]) => !rejectSegments.in(this.store).has(name))) unsynced.push(this.folder, this.store.folder);
    return { unsynced, changes: grown.map(([name, segment]) => rejectSegments.set(name, segment)) };
  }

  private flush(): void {
    if (this.batch.length === 0) return;
    this.append(this.batch.lines());
    this.batch = new RejectBatch();
  }

  private append(parts: readonly Uint8Array[]): void {
    if (!this.current) return;
    const path = join(this.folder, this.current.name);
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    const bytes = withFile(path, "a", (fd) => writeAll(fd, path, parts));
    if (this.mode !== "replay") this.weight += bytes;
    this.current.segment = { ...this.current.segment, end: this.current.segment.end + bytes };
    this.grown.set(this.current.name, this.current.segment);
  }
}
