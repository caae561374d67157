import { bytes } from "../heap.ts";
import { isBlank, lineEnd, withoutReturn } from "../scan.ts";
import { found, NOTHING, RECORD, report, type Cutter } from "./format.ts";

/** The end of the last whole line from `at` on. */
export function wholeLinesEnd(input: Buffer, at: number): number {
  return Math.max(at, input.lastIndexOf(10) + 1);
}

export const lineCutter: Cutter = {
  cut: (input, at, _frame, atEnd) => (atEnd ? input.length : wholeLinesEnd(input, at)),
};

/** Reports a record that ends at the line end `newline`, and returns where the next begins. */
export function endLine(start: number, newline: number, limit: number): number {
  report(RECORD, start, withoutReturn(start, newline), newline < limit ? 1 : 0);
  return newline + 1;
}

/** Reports the line at `at` as a record or, if it is blank, as nothing. */
export function takeLine(at: number, limit: number): number {
  const next = endLine(at, lineEnd(at), limit);
  if (bytes[at] <= 32 && isBlank(at, found.end)) found.status = NOTHING;
  return next;
}
