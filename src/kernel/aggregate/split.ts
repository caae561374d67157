import type { ScalarType } from "../types.ts";
import { NOTE_BYTES } from "./arena.ts";
import { Writer } from "./bytes.ts";
import type { Emit, Splitter } from "./splitter.ts";
import { Table } from "./table.ts";

const STRIDE = 24;
const ONES = 0x01010101;
const TOPS = 0x80808080 | 0;
const QUOTE = 0x22;
const BACKSLASH = 0x5c;

/** How many bytes the White_Space character at `at` has, or 0 if there is none. */
function spaceAt(bytes: Uint8Array, at: number): number {
  const lead = bytes[at];
  if (lead < 0x80) return lead === 0x20 || (lead >= 0x09 && lead <= 0x0d) ? 1 : 0;
  if (lead === 0xc2) return bytes[at + 1] === 0x85 || bytes[at + 1] === 0xa0 ? 2 : 0;
  if (lead >> 4 !== 0xe) return 0;
  const code = ((lead & 0x0f) << 12) | ((bytes[at + 1] & 0x3f) << 6) | (bytes[at + 2] & 0x3f);
  if (code === 0x3000 || code === 0x1680 || (code >= 0x2000 && code <= 0x200a)) return 3;
  return code === 0x2028 || code === 0x2029 || code === 0x202f || code === 0x205f ? 3 : 0;
}

/**
 * Marks the bytes that hint at white space, and perhaps others. Every such character has a byte below 0x21, a lead of
 * 0xC2 or 0xE2, or else 0x80 as its last byte; kana and kanji seldom have any of those.
 */
function hints(word: number): number {
  const ending = word ^ TOPS;
  const lead = (word | 0x20202020) ^ (0xe2e2e2e2 | 0);
  return (((word - 0x21212121) & ~word) | ((ending - ONES) & ~ending) | ((lead - ONES) & ~lead)) & TOPS;
}

/** A bit for each of `STRIDE` bytes. The loop always takes as many turns, so its branch is predicted. */
function hintBits(text: DataView, start: number): number {
  let bits = 0;
  for (let at = 0; at < STRIDE; at += 8) {
    const from = (start + at) | 0;
    const marked = (hints(text.getInt32(from, true)) >>> 7) | (hints(text.getInt32((from + 4) | 0, true)) >>> 3);
    bits |= (Math.imul(marked, 0x01020408) >>> 24) << at;
  }
  return bits;
}

export const splitAtWhitespace: Splitter = (text, start, end, emit) => {
  const { bytes, view } = text;
  for (let from = start; from < end; from = (from + STRIDE) | 0) {
    const left = (end - from) | 0;
    for (let bits = hintBits(view, from) & (left < STRIDE ? ~(-1 << left) : -1); bits !== 0; bits &= bits - 1) {
      let lead = (from + 31 - Math.clz32(bits & (0 - bits))) | 0;
      let size = 1;
      if (bytes[lead] !== 0x20) {
        while ((bytes[lead] & 0xc0) === 0x80) lead--;
        size = spaceAt(bytes, lead);
        if (size === 0) continue;
      }
      if (lead > start) emit(text, start, lead);
      start = (lead + size) | 0;
    }
  }
  if (start < end) emit(text, start, end);
};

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
export function refined(split: Splitter, refine: (piece: string) => string | null): Splitter {
  const memo = new Table(NOTE_BYTES, MEMO_BYTES);
  const { arena } = memo;
  const fresh = new Writer();
  let emitRefined: Emit;
  const take: Emit = (source, start, end) => {
    if (memo.usedBytes > MEMO_BYTES) memo.clear();
    const note = memo.find(source, start, end) - NOTE_BYTES;
    if (arena.noteStart(note) === 0) {
      fresh.length = 0;
      fresh.text(refine(source.bytes.toString("utf8", start, end)) ?? "");
      arena.setNote(note, fresh, 0, fresh.length);
    }
    if (arena.noteEnd(note) > arena.noteStart(note)) emitRefined(arena, arena.noteStart(note), arena.noteEnd(note));
  };
  return (text, start, end, emit) => {
    emitRefined = emit;
    split(text, start, end, take);
  };
}
