/** Packs staged rows into a batch, whose layout `batch/batch.ts` gives. */
import { HEAD_BYTES, padded, VECTOR_KINDS } from "../batch/batch.ts";
import { fillWithJson, skipString } from "../json/scan.ts";
import { skipValue } from "../json/walk.ts";
import { bytes, OUTPUT_END, room, scratch, view } from "../memory/heap.ts";
import { BARE, fill, SPARE_SLOT } from "../memory/slots.ts";
import type { Field, ScalarType } from "../types.ts";
import { valueReader } from "../values/literal.ts";
import { toString } from "../values/text.ts";
import { textPacker } from "./pack-text.ts";
import * as stage from "./stage.ts";
import { CELL_BYTES, PRESENT, stageNull, STAGERS, stageText } from "./stage.ts";

/** Writes `count` staged rows, which start at `first`, as a batch at `out`. Returns its end. It uses scratch. */
export type Pack = (first: number, count: number, out: number) => number;

/** Likewise, for the cells of one vector, which lie `stride` bytes apart. */
export type PackCells = (first: number, stride: number, count: number, out: number) => number;

/** `mostDistinct` is the share of different values in a text column up to which finding its repeats pays. */
export function packer(fields: readonly Field[], mostDistinct?: number): Pack {
  const packers = fields.map((field) => vectorPacker(field, undefined, mostDistinct));
  const stride = fields.length * CELL_BYTES;
  return (first, count, out) => {
    let end = out + HEAD_BYTES;
    for (let index = 0; index < packers.length; index++)
      end = packers[index](first + index * CELL_BYTES, stride, count, end);
    view.setInt32(out, end - out, true);
    view.setInt32(out + 4, count, true);
    return end;
  };
}

function vectorPacker(field: Field, isList = field.mode === "repeated", mostDistinct?: number): PackCells {
  const kind = isList ? "list" : VECTOR_KINDS[field.type];
  const packText = kind === "text" ? textPacker(field.type !== "bytes", mostDistinct) : undefined;
  const packValues = kind === "list" ? listPacker(field) : kind === "record" ? recordPacker(field) : packWords;
  const isWords = kind === "integer" || kind === "float";
  return (first, stride, count, out) => {
    // No vector takes more than this for a value, beside its text.
    if (out + 64 + count * CELL_BYTES > OUTPUT_END) throw new RangeError("out of room for a batch");
    if (isWords && packFull(first, stride, count, out)) return out + HEAD_BYTES + 8 * count;
    const values = packNulls(first, stride, count, out);
    return packText ? packText(first, stride, count, values, out + 4) : packValues(first, stride, count, values);
  };
}

/** Writes the vector's head too. */
function packNulls(first: number, stride: number, count: number, out: number): number {
  const start = out + HEAD_BYTES;
  view.setFloat64(start + (count & ~7), 0, true);
  const present = copyPresence(first, stride, count, start);
  view.setInt32(out, count - present, true);
  view.setInt32(out + 4, 0, true);
  return start + padded(present === count ? 0 : count);
}

function copyPresence(first: number, stride: number, count: number, out: number): number {
  let present = 0;
  for (let index = 0, cell = first + PRESENT; index < count; index++, cell = (cell + stride) | 0) {
    present = (present + (bytes[(out + index) | 0] = bytes[cell])) | 0;
  }
  return present;
}

/** Most vectors have no null, and then take one pass. False if this one has. */
function packFull(first: number, stride: number, count: number, out: number): boolean {
  view.setFloat64(out, 0, true);
  for (let left = count, cell = first; left > 0; left--, cell = (cell + stride) | 0) {
    if (bytes[(cell + PRESENT) | 0] === 0) return false;
    copyWords(cell, (out = (out + 8) | 0));
  }
  return true;
}

function packWords(first: number, stride: number, count: number, out: number): number {
  for (let left = count, cell = first; left > 0; left--, cell = (cell + stride) | 0, out = (out + 8) | 0)
    copyWords(cell, out);
  return out;
}

function copyWords(from: number, to: number): void {
  view.setInt32(to, view.getInt32(from, true), true);
  view.setInt32((to + 4) | 0, view.getInt32((from + 4) | 0, true), true);
}

function reserveCells(count: number): number {
  const first = room(count * CELL_BYTES);
  scratch.top += count * CELL_BYTES;
  return first;
}

/** Stages the converted JSON value in a range. */
type StageJson = (start: number, end: number, out: number) => number;

function jsonStager(field: Field, isList = field.mode === "repeated"): StageJson {
  const { type } = field;
  const keepsJson = isList || type === "record" || type === "json";
  const stageSlot = keepsJson ? stageText : stage[STAGERS[type as ScalarType]];
  const read = keepsJson ? undefined : valueReader(type);
  return (start, end, out) => {
    if (bytes[start] === 0x6e) return stageNull(out);
    if (keepsJson) fill(SPARE_SLOT, BARE, start, end);
    else {
      fillWithJson(SPARE_SLOT, start, end, true);
      toString(SPARE_SLOT);
      read?.(SPARE_SLOT);
    }
    return stageSlot(SPARE_SLOT, out);
  };
}

/** A converted record is compact, and has every field in order, so no key need be looked at. */
function recordPacker({ fields = [] }: Field): PackCells {
  const stagers = fields.map((field) => jsonStager(field));
  const packers = fields.map((field) => vectorPacker(field));
  const width = fields.length * CELL_BYTES;
  return (first, stride, count, out) => {
    const { top } = scratch;
    const members = reserveCells(count * fields.length);
    for (let index = 0, cell = first, member = members; index < count; index++, cell += stride) {
      let at = view.getInt32(cell, true);
      for (const stageJson of stagers) {
        if (bytes[cell + PRESENT] === 0) member = stageNull(member);
        else {
          const start = skipString(at + 1) + 1;
          member = stageJson(start, (at = skipValue(start)), member);
        }
      }
    }
    for (let index = 0; index < packers.length; index++)
      out = packers[index](members + index * CELL_BYTES, width, count, out);
    scratch.top = top;
    return out;
  };
}

function listPacker(field: Field): PackCells {
  const stageJson = jsonStager(field, false);
  const packElements = vectorPacker(field, false);
  const holdsNumbers = VECTOR_KINDS[field.type] === "integer" || VECTOR_KINDS[field.type] === "float";
  return (first, stride, count, out) => {
    const { top } = scratch;
    let total = 0;
    view.setInt32(out + 4 * count + 4, 0, true);
    view.setInt32(out, 0, true);
    for (let index = 0; index < count; index++) {
      for (let at = firstElement(first + index * stride); at > 0; at = nextElement(skipValue(at))) total++;
      view.setInt32(out + 4 * index + 4, total, true);
    }
    // Numbers need no packing, as none is null: each is staged in its place, over the end of the cell before it.
    const head = out + padded(4 * count + 4);
    if (holdsNumbers && head + 64 + 8 * total > OUTPUT_END) throw new RangeError("out of room for a batch");
    const elements = holdsNumbers ? head + HEAD_BYTES : reserveCells(total);
    let element = elements;
    for (let index = 0; index < count; index++) {
      for (let at = firstElement(first + index * stride), end; at > 0; at = nextElement(end)) {
        stageJson(at, (end = skipValue(at)), element);
        element += holdsNumbers ? 8 : CELL_BYTES;
      }
    }
    view.setFloat64(head, 0, true);
    const end = holdsNumbers ? element : packElements(elements, CELL_BYTES, total, head);
    scratch.top = top;
    return end;
  };
}

/** Where the first element of the list in a cell starts, or 0 if it has none. */
function firstElement(cell: number): number {
  const start = view.getInt32(cell, true);
  return view.getInt32(cell + 4, true) - start > "[]".length ? start + 1 : 0;
}

function nextElement(end: number): number {
  return bytes[end] === 0x2c ? end + 1 : 0;
}
