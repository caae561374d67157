import type { ListedFile } from "./listing.ts";

/** What lay beside a source's logs at its first run. Generations that were rotated by then are left unread. */
export type Outset = {
  /** For each log, the time of its newest rotated generation, or 0. */
  readonly logs: readonly (readonly [name: string, modifiedAt: number])[];
  /** For a log that was not there: the time of the newest file of all. */
  readonly others: number;
};

export function outsetOf(files: readonly ListedFile[]): Outset {
  const logs = new Map<string, number>();
  for (const { name, role, modifiedAt } of files) {
    logs.set(name, Math.max(logs.get(name) ?? 0, role === "rotated" ? modifiedAt : 0));
  }
  return {
    logs: [...logs],
    others: files.reduce((newest, file) => Math.max(newest, file.modifiedAt), 0) || Date.now(),
  };
}

export function rotatedSince({ logs, others }: Outset): (file: ListedFile) => boolean {
  const times = new Map(logs);
  return ({ role, name, modifiedAt }) => role === "rotated" && modifiedAt > (times.get(name) ?? others);
}
