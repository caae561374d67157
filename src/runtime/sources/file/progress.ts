import { createHash } from "node:crypto";
import type { ListedFile } from "./listing.ts";
import type { Bookmark } from "./reader.ts";
import { TRAIL_BYTES, type Trail } from "./trail.ts";

/** A trail as it is stored: hashes, so that the state holds none of the data. */
export type Mark = {
  readonly offset: number;
  readonly firstLine: string;
  readonly head: string;
  readonly tail: string;
};

/** One file's entry in the source's position. */
export type Progress = Bookmark & {
  /** The name that it was first read under. */
  readonly name: string;
  /** Where it was last seen. */
  readonly path: string;
  /** Absent once that inode no longer holds the file. */
  readonly inode?: string;
  readonly bornAt?: number;
  readonly mark: Mark;
  /** It was renamed, copied or compressed since it was first read. */
  readonly rotated?: true;
  /** Its size and time when it was read to its end. Absent while it is known to hold more. */
  readonly finished?: string;
  /** When it was given up for lost, in milliseconds since the epoch. */
  readonly lostAt?: number;
};

export const digest = (bytes: Buffer | string): string =>
  createHash("sha256").update(bytes).digest("base64url").slice(0, 16);

export const firstLineOf = (head: Buffer): string => digest(head.subarray(0, head.indexOf("\n") + 1 || head.length));

/** A long file keeps its head from one chunk to the next. */
const headMarks = new WeakMap<Buffer, Pick<Mark, "firstLine" | "head">>();

export function markOf({ offset, head, tail }: Trail): Mark {
  const ofHead = headMarks.get(head) ?? { firstLine: firstLineOf(head), head: digest(head) };
  headMarks.set(head, ofHead);
  return { offset, ...ofHead, tail: digest(tail) };
}

export const isMarked = (trail: Trail, mark: Mark): boolean =>
  trail.offset === mark.offset && digest(trail.head) === mark.head && digest(trail.tail) === mark.tail;

export const headLengthOf = (mark: Mark): number => Math.min(mark.offset, TRAIL_BYTES);

/** A log's next generation is new, even if it says just what an earlier one said. */
export const isNextGeneration = ({ rotated, name, path, bornAt }: Progress, file: ListedFile): boolean =>
  !!rotated && name !== path && file.role === "matched" && file.name === name && file.bornAt !== bornAt;

export const stampOf = (file: ListedFile): string => `${file.size}@${file.modifiedAt}`;
