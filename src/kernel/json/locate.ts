import { bytes, scratch, textAt, view } from "../heap.ts";
import { nextSpecial } from "../scan.ts";
import { ABSENT, NULL, slots } from "../slots.ts";
import type { Edge, KeyNode, KeyTree } from "./key-tree.ts";
import {
  badJson,
  fillWithJson,
  MAX_DEPTH,
  scanned,
  skipColon,
  skipComma,
  skipSpace,
  skipString,
  skipValue,
} from "./scan.ts";
import { compact, unescape } from "./text.ts";

/**
 * The walk logs each wanted key that it meets, and the slots are filled from the log afterwards. So a key that
 * repeats can take back all that its earlier value gave, and a collision can name both paths.
 */
const HIT_SIZE = 6;
const EDGE = 0;
const VALUE_START = 1;
const VALUE_END = 2;
const ESCAPES = 3;
const PARENT = 4;
/** Where the hits inside this one's value end. */
const AFTER = 5;
const hits = new Int32Array(HIT_SIZE << 18);
const log = { size: 0 };
const REVOKED = -1;

/** Set when two paths gave one column different values. */
export const collision: { column: string | null; reason: string } = { column: null, reason: "" };

/** Fills the tree's slots from the value at `at`. Returns its end, or -1 for bad JSON. */
export function locate(tree: KeyTree, at: number): number {
  const wantedSlots = tree.slots;
  for (let index = 0; index < wantedSlots.length; index++) slots[wantedSlots[index]] = ABSENT;
  log.size = 0;
  collision.column = null;
  const end = walk(tree, tree.root, at, 0, -1);
  if (end >= 0) fillSlots(tree);
  return end;
}

function walk(tree: KeyTree, node: KeyNode, at: number, depth: number, parent: number): number {
  if (depth < MAX_DEPTH) {
    if (bytes[at] === 123) return walkObject(tree, node, at, depth, parent);
    if (bytes[at] === 91 && node.elements.size > 0) return walkArray(tree, node, at, depth, parent);
  }
  return skipValue(at, depth);
}

function walkObject(tree: KeyTree, node: KeyNode, at: number, depth: number, parent: number): number {
  const { sieve } = node;
  const firstHit = log.size;
  at = skipSpace(at + 1);
  if (bytes[at] !== 34) return bytes[at] === 125 ? at + 1 : badJson(at);
  do {
    let keyStart = (at + 1) | 0;
    let keyEnd = nextSpecial(keyStart);
    if (view.getUint16(keyEnd, true) === 0x3a22) at = skipSpace((keyEnd + 2) | 0);
    else {
      if ((at = skipString(at)) < 0) return -1;
      keyEnd = unescape(keyStart, at - 1);
      keyStart = scratch.top;
      if ((at = skipColon(at)) < 0) return -1;
    }
    const likely = (sieve[(keyEnd - keyStart) & 31] & (1 << bytes[keyStart])) !== 0 && keyEnd >= 0;
    const edgeId = likely ? tree.keys.get(node.id, keyStart, keyEnd) : -1;
    if (edgeId >= 0) at = visit(tree, tree.edges[edgeId], at, depth + 1, parent, firstHit);
    else at = bytes[at] === 34 ? skipString(at) : skipValue(at, depth + 1);
    if (at < 0) return -1;
  } while ((at = skipComma(at)) >= 0);
  return at === -1 ? -1 : ~at;
}

function walkArray(tree: KeyTree, node: KeyNode, at: number, depth: number, parent: number): number {
  at = skipSpace(at + 1);
  if (bytes[at] === 93) return at + 1;
  for (let index = 0; ; index++) {
    const edge = node.elements.get(index);
    if ((at = edge ? visit(tree, edge, at, depth + 1, parent, log.size) : skipValue(at, depth + 1)) < 0) return -1;
    at = skipSpace(at);
    if (bytes[at] !== 44) return bytes[at] === 93 ? at + 1 : badJson(at);
    at = skipSpace(at + 1);
  }
}

function visit(tree: KeyTree, edge: Edge, at: number, depth: number, parent: number, firstHit: number): number {
  const hit = log.size;
  const earlier = edge.lastHit;
  if (earlier >= firstHit && earlier < hit && hits[earlier + EDGE] === edge.id) hits[earlier + EDGE] = REVOKED;
  if (hit >= hits.length) return badJson(at);
  edge.lastHit = hit;
  log.size = hit + HIT_SIZE;
  hits[hit + EDGE] = edge.id;
  hits[hit + VALUE_START] = at;
  hits[hit + PARENT] = parent;
  scanned.escapes = false;
  const end = edge.child ? walk(tree, edge.child, at, depth, hit) : skipValue(at, depth);
  hits[hit + VALUE_END] = end;
  hits[hit + ESCAPES] = scanned.escapes ? 1 : 0;
  hits[hit + AFTER] = log.size;
  return end;
}

/** For each slot, the hit that filled it. */
const filledBy = new Int32Array(slots.length);

function fillSlots(tree: KeyTree): void {
  for (let hit = 0; hit < log.size;) {
    if (hits[hit + EDGE] === REVOKED) {
      hit = hits[hit + AFTER];
      continue;
    }
    const { takers } = tree.edges[hits[hit + EDGE]];
    for (let index = 0; index < takers.length; index++) {
      const { slot } = takers[index];
      if (slots[slot] > NULL) checkAgreement(tree, takers[index].column, filledBy[slot], hit);
      else {
        fillWithJson(slot, hits[hit + VALUE_START], hits[hit + VALUE_END], hits[hit + ESCAPES] === 1);
        filledBy[slot] = hit;
      }
    }
    hit += HIT_SIZE;
  }
}

function checkAgreement(tree: KeyTree, column: string, first: number, second: number): void {
  if (bytes[hits[second + VALUE_START]] === 110 || valueText(first) === valueText(second)) return;
  const [one, other] = [pathOf(tree, first), pathOf(tree, second)].sort();
  collision.column = column;
  collision.reason = `the paths ${one} and ${other} both give this column, with different values`;
}

function valueText(hit: number): string {
  const [start, end] = [hits[hit + VALUE_START], hits[hit + VALUE_END]];
  return bytes[start] === 34 ? (JSON.parse(textAt(start, end)) as string) : textAt(scratch.top, compact(start, end));
}

function pathOf(tree: KeyTree, hit: number): string {
  let path = "";
  for (; hit >= 0; hit = hits[hit + PARENT]) path = tree.edges[hits[hit + EDGE]].label + path;
  return path.replace(/^\./, "");
}
