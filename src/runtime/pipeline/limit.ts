import type { Output } from "../../compiler/plan.ts";

const [LINE_FEED, QUOTE] = [0x0a, 0x22];

/** The first `count` rows. CSV and TSV may hold line ends inside quotes. */
export function firstRows(bytes: Uint8Array, count: number, encoding: Output["encoding"]): Uint8Array {
  const quotes = encoding.endsWith("sv");
  let end = 0;
  for (let quoted = false; count > 0 && end < bytes.length; end++) {
    if (quotes && bytes[end] === QUOTE) quoted = !quoted;
    else if (bytes[end] === LINE_FEED && !quoted) count--;
  }
  return bytes.subarray(0, end);
}
