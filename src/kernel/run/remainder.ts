import { found } from "../formats/format.ts";
import { EDGE, HIT_SIZE, hits, log, REVOKED } from "../json/hits.ts";
import { type Edge, edgeOf, type KeyTree } from "../json/key-tree.ts";
import { skipColon, skipSpace, skipString } from "../json/scan.ts";
import { unescape } from "../json/text.ts";
import { walk } from "../json/walk.ts";
import { bytes, copy, room, scratch } from "../memory/heap.ts";
import { COMPOSITE, fill, fillFromScratch, NULL, slots, START } from "../memory/slots.ts";

/** Puts the whole of a JSON record into a slot. */
export function setRecord(slot: number): true {
  fill(slot, COMPOSITE, skipSpace(found.start), found.end);
  return true;
}

/** Leaves of the object in a slot the members in which `read` finds nothing, or else null. */
export function toRemainder(slot: number, read: KeyTree): true {
  const object = slots[slot + START];
  const kept: number[] = [];
  let at = slots[slot] === COMPOSITE && bytes[object] === 123 ? skipSpace(object + 1) : -1;
  while (at >= 0 && bytes[at] === 34) {
    const keyEnd = skipString(at);
    const plainEnd = unescape(at + 1, keyEnd - 1);
    const edge = plainEnd < 0 ? undefined : edgeOf(read.root, scratch.top, plainEnd);
    log.size = 0;
    const end = walk(skipColon(keyEnd), 0, edge?.child ?? null);
    if (!edge || !isTaken(edge, read)) kept.push(at, end);
    at = skipSpace(end);
    if (bytes[at] === 44) at = skipSpace(at + 1);
  }
  slots[slot] = NULL;
  if (kept.length === 0) return true;
  let out = room(at - object + 2);
  for (let index = 0; index < kept.length; index += 2) {
    bytes[out] = index === 0 ? 123 : 44;
    out = copy(kept[index], kept[index + 1], out + 1);
  }
  bytes[out] = 125;
  fillFromScratch(slot, COMPOSITE, out + 1);
  return true;
}

/** `user_id` reads the member `user` only where that has an `id`. */
function isTaken({ takers }: Edge, { edges }: KeyTree): boolean {
  for (let hit = 0; hit < log.size; hit += HIT_SIZE) {
    if (hits[hit + EDGE] !== REVOKED && edges[hits[hit + EDGE]].takers.length > 0) return true;
  }
  return takers.length > 0;
}
