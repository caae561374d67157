import { existsSync, fstatSync, fsyncSync, ftruncateSync } from "node:fs";
import { uptime } from "node:os";
import { crc32 } from "node:zlib";
import { UserError } from "../../../kernel/errors.ts";
import { readAt, withFile } from "../../disk.ts";
import type { Change, Store } from "../../state/store.ts";
import { fileClaims, fileReaches } from "../../state/tables.ts";
import type { FileClaim } from "../../state/tables.ts";

export const TAIL_BYTES = 256;
const CLOCK_DRIFT_SECONDS = 30;

export const bootTime = (): number => Math.round(Date.now() / 1000 - uptime());

export function tailOf(bytes: Uint8Array): FileClaim["tail"] {
  const tail = bytes.subarray(-TAIL_BYTES);
  return [tail.length, crc32(tail)];
}

export function dropClaim(path: string): Change[] {
  return [fileClaims.delete(path), fileReaches.delete(path)];
}

export function changedByOthers(path: string, committed: number): UserError {
  return new UserError(
    `something else changed ${path} while rows were being added, so it was left as it is. Its first ${committed} ` +
      "bytes were committed, and rows after them will be written again. Remove any such rows, then run " +
      "`rowcast resolve --resend`",
  );
}

/** Cuts back the output files that a stopped run had appended to since its last commit. Returns those that it cannot. */
export async function rollBackFiles(store: Store): Promise<[path: string, claim: FileClaim][]> {
  const reaches = fileReaches.in(store);
  const claims = [...fileClaims.in(store)];
  const stuck = new Map(claims.filter(([path, claim]) => !cutBack(path, claim, reaches.get(path))));
  await store.write(claims.flatMap(([path]) => (stuck.has(path) ? [] : dropClaim(path))));
  return [...stuck];
}

function cutBack(path: string, { inode, length, tail, boot }: FileClaim, noted: number | undefined): boolean {
  const reach = Math.abs(boot - bootTime()) < CLOCK_DRIFT_SECONDS ? (noted ?? length) : Infinity;
  if (reach === length) return true;
  if (!existsSync(path)) return false;
  return withFile(path, "r+", (fd) => {
    const { ino, size } = fstatSync(fd, { bigint: true });
    if (String(ino) !== inode || size < length || size > reach) return false;
    if (crc32(readAt(fd, length - tail[0], tail[0])) !== tail[1]) return false;
    ftruncateSync(fd, length);
    fsyncSync(fd);
    return true;
  });
}
