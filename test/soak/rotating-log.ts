import {
  appendFileSync,
  copyFileSync,
  existsSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { gzipSync } from "node:zlib";
import { records } from "../support/job.ts";
import type { Random } from "../support/random.ts";

/** Enough that none is deleted while the job is held up. */
const GENERATIONS = 24;

export const isBad = (id: number) => id % 499 === 7;
export const isFiltered = (id: number) => !isBad(id) && id % 50 === 3;
export const isKept = (id: number) => !isBad(id) && !isFiltered(id);
export const partOf = (id: number) => (id * id + (id >> 6)) % 3;
export const noteOf = (id: number) => `猫 "${id.toString(36)}"`;

/** A log that is written in pieces which ignore line ends, and rotated as logrotate does with `delaycompress`. */
export class RotatingLog {
  /** The ids below this have been handed to the writer. */
  lines = 0;
  rotations = 0;
  #unwritten = Buffer.alloc(0);

  constructor(
    readonly path: string,
    readonly random: Random,
  ) {
    writeFileSync(path, "");
  }

  write(count: number) {
    const fields = (id) => ({ part: isBad(id) ? "bad" : partOf(id), debug: isFiltered(id), note: noteOf(id) });
    const bytes = Buffer.concat([this.#unwritten, Buffer.from(records(this.lines, (this.lines += count), fields))]);
    const cut = bytes.length - this.random.below(40);
    appendFileSync(this.path, bytes.subarray(0, cut));
    this.#unwritten = bytes.subarray(cut);
  }

  flush() {
    appendFileSync(this.path, this.#unwritten);
    this.#unwritten = Buffer.alloc(0);
  }

  rotate() {
    const { path } = this;
    this.flush();
    rmSync(`${path}.${GENERATIONS}.gz`, { force: true });
    for (let age = GENERATIONS - 1; age >= 2; age--) {
      if (existsSync(`${path}.${age}.gz`)) renameSync(`${path}.${age}.gz`, `${path}.${age + 1}.gz`);
    }
    if (this.rotations++ > 0) {
      const { atime, mtime } = statSync(`${path}.1`);
      renameSync(`${path}.1`, `${path}.2`);
      writeFileSync(`${path}.2.gz`, gzipSync(readFileSync(`${path}.2`)));
      utimesSync(`${path}.2.gz`, atime, mtime);
      rmSync(`${path}.2`);
    }
    if (this.random.below(4) === 0) {
      copyFileSync(path, `${path}.1`);
      truncateSync(path);
    } else {
      renameSync(path, `${path}.1`);
      writeFileSync(path, "");
    }
  }
}
