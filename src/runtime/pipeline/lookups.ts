import { closeSync, openSync, readSync, statSync } from "node:fs";
import { attempt } from "../../base/disk.ts";
import { evaluate } from "../../compiler/converter/index.ts";
import { lookupFilesSource } from "../../compiler/converter/lookups.ts";
import { messageOf } from "../../kernel/errors.ts";
import {
  type FileData,
  holdLookups,
  type LookupData,
  type LookupFile,
  releaseLookup,
} from "../../kernel/lookups/file.ts";
import type { Env } from "../../kernel/types.ts";
import type { Plan } from "../../plan/plan.ts";

export interface Patience {
  readonly pollMs: number;
  /** How long a changed file must stay as it is. */
  readonly quietMs: number;
  /** Likewise, if it was written in place and now breaks off in the middle of a line. */
  readonly cutMs: number;
}

const PATIENCE: Patience = { pollMs: 250, quietMs: 1000, cutMs: 30_000 };

/** One version of a file. */
interface Version {
  readonly inode?: bigint;
  readonly stamp?: string;
  readonly endsLine?: boolean;
}

interface Watched {
  readonly file: LookupFile;
  /** The last that was read, whether or not it could be used. */
  tried: Version;
  seen: Version;
  seenSince: number;
}

function versionOf(path: string): Version {
  const read = (): Version => {
    const { ino, size, mtimeNs, ctimeNs } = statSync(path, { bigint: true });
    const last = Buffer.alloc(1);
    const file = openSync(path, "r");
    attempt(() => readSync(file, last, 0, 1, Number(size) - 1));
    closeSync(file);
    return { inode: ino, stamp: [ino, size, mtimeNs, ctimeNs].join(), endsLine: last[0] === 10 };
  };
  return attempt(read) ?? {};
}

/** Jobs that read one file in one way share its data. */
const open = new Set<Lookups>();

/** A job's lookups, read once on the main thread. Converters that the thread makes from now on use them. */
export class Lookups {
  /** For `holdLookups` on each worker, before it makes the job's converter. */
  readonly data = new Map<string, FileData>();
  private readonly watched: Watched[];
  private timer: NodeJS.Timeout | undefined;

  constructor(
    plan: Plan,
    env: Env,
    private readonly warn: (message: string) => void,
  ) {
    const files = plan.lookups?.length ? (evaluate(lookupFilesSource(plan), env) as LookupFile[]) : [];
    this.watched = files.map((file) => {
      const version = versionOf(file.path);
      if (!this.data.has(file.id)) this.data.set(file.id, file.read(warn));
      return { file, tried: version, seen: version, seenSince: 0 };
    });
    holdLookups(this.data);
    open.add(this);
  }

  /** Takes up each file that changes. `onChange` is to pass the data on to `holdLookups` on the workers. */
  watch(onChange: (data: LookupData) => void, patience = PATIENCE): void {
    if (this.watched.length === 0) return;
    this.timer = setInterval(() => {
      const renewed = this.watched.filter((one) => hasSettled(one, patience) && this.renew(one));
      if (renewed.length === 0) return;
      holdLookups(this.data);
      onChange(this.data);
    }, patience.pollMs).unref();
  }

  close(): void {
    clearInterval(this.timer);
    open.delete(this);
    for (const id of this.data.keys()) if (![...open].some(({ data }) => data.has(id))) releaseLookup(id);
  }

  private renew(watched: Watched): boolean {
    const { file, seen } = watched;
    let data: FileData | undefined;
    let fault: string | undefined;
    try {
      data = file.read(this.warn);
    } catch (error) {
      fault = messageOf(error);
    }
    if (versionOf(file.path).stamp !== seen.stamp) return false;
    watched.tried = seen;
    if (data) this.data.set(file.id, data);
    else this.warn(`${fault}. The job goes on with what it read before`);
    return data !== undefined;
  }
}

/** Whether the file has changed, and its writer seems to have finished. */
function hasSettled(watched: Watched, { quietMs, cutMs }: Patience): boolean {
  const { tried } = watched;
  const now = versionOf(watched.file.path);
  if (now.stamp !== watched.seen.stamp) [watched.seen, watched.seenSince] = [now, performance.now()];
  const seemsCut = now.inode === tried.inode && tried.endsLine && !now.endsLine;
  return now.stamp !== tried.stamp && performance.now() - watched.seenSince >= (seemsCut ? cutMs : quietMs);
}
