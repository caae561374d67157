/** One stretch of memory, seen both ways. At least `SLACK` readable bytes follow any range that is passed with it. */
export interface Bytes {
  readonly bytes: Buffer;
  readonly view: DataView;
}

/** Lets a loop read whole words past the end of a range. */
export const SLACK = 32;

/** Takes one piece, which is not empty. It may lie in the text or anywhere else, and is read before the call returns. */
export type Emit = (source: Bytes, start: number, end: number) => void;

/** Cuts a range of valid UTF-8 into pieces. Synchronous, and independent of earlier ranges. */
export type Splitter = (text: Bytes, start: number, end: number, emit: Emit) => void;
