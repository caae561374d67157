import type { Edge } from "./key-tree.ts";
import { badJson } from "./scan.ts";

/**
 * A walk logs each wanted value as it ends, and the slots are filled from the log afterwards. So a key that
 * repeats can take back all that its earlier value gave, and a collision can name both paths.
 */
export const HIT_SIZE = 5;
export const EDGE = 0;
export const VALUE_START = 1;
export const VALUE_END = 2;
export const ESCAPES = 3;
/** The hits inside this one's value lie from there up to this one. */
export const FIRST_INNER = 4;
export const hits = new Int32Array(HIT_SIZE << 18);
export const log = { size: 0 };
/** In place of an edge. */
export const REVOKED = -1;

/** Logs a value in the container whose hits begin at `firstSibling`. Returns `end`, or -1 if the log is full. */
export function logHit(
  edge: Edge,
  start: number,
  end: number,
  escapes: boolean,
  firstInner: number,
  firstSibling: number,
): number {
  const hit = log.size;
  const earlier = edge.lastHit;
  if (hit >= hits.length) return end < 0 ? end : badJson(start);
  if (earlier >= firstSibling && earlier < hit && hits[earlier + EDGE] === edge.id) revoke(earlier);
  edge.lastHit = hit;
  log.size = (hit + HIT_SIZE) | 0;
  hits[hit + EDGE] = edge.id;
  hits[hit + VALUE_START] = start;
  hits[hit + VALUE_END] = end;
  hits[hit + ESCAPES] = +escapes;
  hits[hit + FIRST_INNER] = firstInner;
  return end;
}

function revoke(hit: number): void {
  for (let inner = hits[hit + FIRST_INNER]; inner <= hit; inner += HIT_SIZE) hits[inner + EDGE] = REVOKED;
}
