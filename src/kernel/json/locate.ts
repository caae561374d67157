import { bytes, scratch, textAt } from "../memory/heap.ts";
import { ABSENT, NULL, slots } from "../memory/slots.ts";
import { EDGE, ESCAPES, FIRST_INNER, HIT_SIZE, hits, log, REVOKED, VALUE_END, VALUE_START } from "./hits.ts";
import type { KeyTree, Wanted } from "./key-tree.ts";
import { fillWithJson } from "./scan.ts";
import { compact } from "./text.ts";
import { walk } from "./walk.ts";

/** Set when two paths gave one column different values. `columns` then lists all to which that happened. */
export const collision = { column: null as string | null, reason: "", columns: [] as string[] };

/** Fills the tree's slots from the value at `at`. Returns its end, or -1 for bad JSON. */
export function locate(tree: KeyTree, at: number): number {
  clearSlots(tree);
  const end = walk(at, 0, tree.root);
  if (end < 0) return end;
  fillSlots(tree, true);
  for (let index = 0; index < tree.whole.length; index++) fillWithJson(tree.whole[index], at, end, true);
  return end;
}

export function clearSlots(tree: KeyTree): void {
  const wantedSlots = tree.slots;
  for (let index = 0; index < wantedSlots.length; index++) slots[wantedSlots[index]] = ABSENT;
  log.size = 0;
  collision.column = null;
}

/** For each slot, the hit that filled it. */
const filledBy = new Int32Array(slots.length);

/** Fills slots from the log. Unless that holds all of the record's hits, it gives up at a slot that has a value. */
export function fillSlots(tree: KeyTree, isWholeLog: boolean): boolean {
  const { edges } = tree;
  const { size } = log;
  for (let hit = 0; hit < size; hit = (hit + HIT_SIZE) | 0) {
    const edge = hits[hit + EDGE];
    if (edge !== REVOKED && !give(tree, edges[edge].takers, hit, isWholeLog)) return false;
  }
  return true;
}

function give(tree: KeyTree, takers: readonly Wanted[], hit: number, isWholeLog: boolean): boolean {
  for (let index = 0; index < takers.length; index++) {
    const { slot } = takers[index];
    if (slots[slot] <= NULL) {
      fillWithJson(slot, hits[hit + VALUE_START], hits[hit + VALUE_END], hits[hit + ESCAPES] === 1);
      filledBy[slot] = hit;
    } else if (isWholeLog) checkAgreement(tree, takers[index].column, filledBy[slot], hit);
    else return false;
  }
  return true;
}

function checkAgreement(tree: KeyTree, column: string, first: number, second: number): void {
  if (bytes[hits[second + VALUE_START]] === 110 || valueText(first) === valueText(second)) return;
  const [one, other] = [pathOf(tree, first), pathOf(tree, second)].sort();
  if (collision.column === null) collision.columns = [];
  collision.columns.push(column);
  collision.column = column;
  collision.reason = `the paths ${one} and ${other} both give this column, with different values`;
}

function valueText(hit: number): string {
  const [start, end] = [hits[hit + VALUE_START], hits[hit + VALUE_END]];
  return bytes[start] === 34 ? (JSON.parse(textAt(start, end)) as string) : textAt(scratch.top, compact(start, end));
}

function pathOf(tree: KeyTree, hit: number): string {
  let path = "";
  for (let outer = hit; outer < log.size; outer += HIT_SIZE) {
    if (hits[outer + FIRST_INNER] <= hit) path = tree.edges[hits[outer + EDGE]].label + path;
  }
  return path.replace(/^\./, "");
}
