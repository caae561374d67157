import type { ScalarType } from "../types.ts";
import { NOTE_BYTES } from "./arena.ts";
import { Writer } from "./bytes.ts";
import {
  type Explode,
  itemRows,
  type Items,
  pieceEnds,
  pieceStarts,
  type Refine,
  setPiece,
  TEXT,
  uncutEnds,
  uncutRows,
  uncutStarts,
} from "./items.ts";
import type { Emit, Splitter } from "./splitter.ts";
import { Table } from "./table.ts";

const QUOTE = 0x22;
const BACKSLASH = 0x5c;

/** Cuts one cell after another. */
export function explodeBy(split: Splitter): Explode {
  let items: Items;
  let row = 0;
  const emit: Emit = (source, start, end) => {
    itemRows[items.count] = row;
    setPiece(items, items.count, source, start, end);
    if (++items.count === items.capacity) items.flush();
  };
  return (count, batch) => {
    items = batch;
    for (let index = 0; index < count; index++) {
      row = uncutRows[index];
      split(TEXT, uncutStarts[index], uncutEnds[index], emit);
    }
  };
}

export function splitAtDelimiter(delimiter: string): Splitter {
  const mark = Buffer.from(delimiter);
  return (text, start, end, emit) => {
    const { bytes } = text;
    for (let at = start; at + mark.length <= end; at++) {
      let matched = 0;
      while (matched < mark.length && bytes[at + matched] === mark[matched]) matched++;
      if (matched < mark.length) continue;
      if (at > start) emit(text, start, at);
      start = at + mark.length;
      at = start - 1;
    }
    if (start < end) emit(text, start, end);
  };
}

/** Takes a repeated column's compact JSON, and gives the canonical text of its elements. */
export function splitElements(type: ScalarType): Splitter {
  const unescaped = new Writer();
  return (text, start, end, emit) => {
    const { bytes } = text;
    for (let from = start + 1, to; from < end - 1; from = to + 1) {
      to = valueEnd(bytes, from);
      if (type === "json" || bytes[from] !== QUOTE) emit(text, from, to);
      else if (hasEscape(bytes, from, to)) {
        unescaped.length = 0;
        unescaped.text(JSON.parse(bytes.toString("utf8", from, to)) as string);
        emit(unescaped, 0, unescaped.length);
      } else if (to - from > 2) emit(text, from + 1, to - 1);
    }
  };
}

function hasEscape(bytes: Uint8Array, start: number, end: number): boolean {
  while (start < end && bytes[start] !== BACKSLASH) start++;
  return start < end;
}

/** Finds the comma or bracket after an element. */
function valueEnd(bytes: Uint8Array, at: number): number {
  for (let depth = 0; ; at++) {
    const byte = bytes[at];
    if (byte === QUOTE) for (at++; bytes[at] !== QUOTE;) at += bytes[at] === BACKSLASH ? 2 : 1;
    else if (byte === 0x5b || byte === 0x7b) depth++;
    else if (depth === 0 && (byte === 0x2c || byte === 0x5d)) return at;
    else if (byte === 0x5d || byte === 0x7d) depth--;
  }
}

const MEMO_BYTES = 24 << 20;

/** Passes each piece through `refine`, and drops it if nothing is left. Words repeat, so the answers are remembered. */
export function refineBy(refine: (piece: string) => string | null): Refine {
  const memo = new Table(NOTE_BYTES, MEMO_BYTES);
  const { arena } = memo;
  const fresh = new Writer();
  return (items) => {
    let kept = 0;
    for (let item = 0; item < items.count; item++) {
      if (memo.usedBytes > MEMO_BYTES) memo.clear();
      const note = memo.find(TEXT, pieceStarts[item], pieceEnds[item]) - NOTE_BYTES;
      if (arena.noteStart(note) === 0) {
        fresh.length = 0;
        fresh.text(refine(TEXT.bytes.toString("utf8", pieceStarts[item], pieceEnds[item])) ?? "");
        arena.setNote(note, fresh, 0, fresh.length);
      }
      if (arena.noteEnd(note) === arena.noteStart(note)) continue;
      itemRows[kept] = itemRows[item];
      setPiece(items, kept++, arena, arena.noteStart(note), arena.noteEnd(note));
    }
    items.count = kept;
  };
}
