/**
 * Functions that cut and put together strings and bytes. Where both have a function, `inBytes` says that it counts
 * bytes and not characters.
 */
import { bytes, copyAny, room, view } from "../memory/heap.ts";
import {
  codePointIn,
  countCharacters,
  nextCharacter,
  previousCharacter,
  skipAscii,
  skipCharacters,
  skipCharactersBack,
} from "./characters.ts";
import { find } from "./search.ts";
import { type Integer, raise, stringOf, type Text, textIn, textOf, writtenText } from "./values.ts";

/** BigQuery's limit on what LPAD, RPAD and REPEAT make. */
const MAX_MADE_BYTES = 1 << 20;
const TOO_LONG = "the result would be longer than 1 MiB";
const NEGATIVE_LENGTH = "the length is negative";
/** About what an element of an array takes outside the heap. */
const ELEMENT_BYTES = 48;

/** Adds to an array, which may take as much memory as a record's other values. */
export function addElement<Element>(array: Element[], element: Element): void {
  room(array.push(element) * ELEMENT_BYTES);
}

function append({ start, end }: Text, out: number): number {
  return copyAny(start, end, out);
}

function skip(inBytes: boolean, start: number, end: number, count: number): number {
  return inBytes ? Math.min(start + count, end) : skipCharacters(start, end, count);
}

function skipBack(inBytes: boolean, start: number, end: number, count: number): number {
  return inBytes ? Math.max(end - count, start) : skipCharactersBack(start, end, count);
}

export function byteLength({ start, end }: Text): number {
  return end - start;
}

export function characterLength({ start, end }: Text): number {
  return countCharacters(start, end);
}

export function concatTexts(...parts: Text[]): Text {
  let size = 0;
  for (let index = 0; index < parts.length; index++) size += byteLength(parts[index]);
  let out = room(size);
  let isPlain = true;
  for (let index = 0; index < parts.length; index++) {
    out = append(parts[index], out);
    isPlain &&= parts[index].isPlain;
  }
  return writtenText(out, isPlain);
}

/** Without `forNull`, nulls are left out. */
export function joinTexts(elements: readonly (Text | null)[], delimiter: Text, forNull?: Text): Text {
  let out = room(0);
  const start = out;
  let [isFirst, isPlain] = [true, delimiter.isPlain];
  for (const element of elements) {
    const text = element ?? forNull;
    if (text === undefined) continue;
    room(out - start + byteLength(delimiter) + byteLength(text));
    out = append(text, isFirst ? out : append(delimiter, out));
    isFirst = false;
    isPlain &&= text.isPlain;
  }
  return writtenText(out, isPlain);
}

export function substring(inBytes: boolean, text: Text, position: Integer, length?: Integer): Text | null {
  if (length !== undefined && length < 0) return raise(NEGATIVE_LENGTH);
  const { start, end } = text;
  const from =
    position < 0
      ? skipBack(inBytes, start, end, -Number(position))
      : skip(inBytes, start, end, Math.max(Number(position) - 1, 0));
  return textIn(from, length === undefined ? end : skip(inBytes, from, end, Number(length)), text.isPlain);
}

export function leftPart(inBytes: boolean, text: Text, length: Integer): Text | null {
  return substring(inBytes, text, 1, length);
}

export function rightPart(inBytes: boolean, { start, end, isPlain }: Text, length: Integer): Text | null {
  return length < 0 ? raise(NEGATIVE_LENGTH) : textIn(skipBack(inBytes, start, end, Number(length)), end, isPlain);
}

/** Unicode's property White_Space, which is not quite what JavaScript trims. */
function isWhiteSpace(point: number): boolean {
  if (point <= 0xa0) return point === 32 || (point >= 9 && point <= 13) || point === 0x85 || point === 0xa0;
  if (point <= 0x200a) return point >= 0x2000 || point === 0x1680;
  return point === 0x2028 || point === 0x2029 || point === 0x202f || point === 0x205f || point === 0x3000;
}

function isTrimmed(start: number, end: number, characters: Text | undefined): boolean {
  if (characters === undefined) return isWhiteSpace(codePointIn(start, end));
  return find(characters.start, characters.end, textIn(start, end, false)) >= 0;
}

export function trimStart(inBytes: boolean, { start, end, isPlain }: Text, characters?: Text): Text {
  while (start < end) {
    const next = inBytes ? start + 1 : nextCharacter(start, end);
    if (!isTrimmed(start, next, characters)) break;
    start = next;
  }
  return textIn(start, end, isPlain);
}

export function trimEnd(inBytes: boolean, { start, end, isPlain }: Text, characters?: Text): Text {
  while (start < end) {
    const last = inBytes ? end - 1 : previousCharacter(start, end);
    if (!isTrimmed(last, end, characters)) break;
    end = last;
  }
  return textIn(start, end, isPlain);
}

export function trimEnds(inBytes: boolean, text: Text, characters?: Text): Text {
  return trimEnd(inBytes, trimStart(inBytes, text, characters), characters);
}

function isAscii({ start, end }: Text): boolean {
  return skipAscii(start, end) === end;
}

/** Gives the other case to the 26 letters from `first` on. */
function swapCase({ start, end, isPlain }: Text, first: number): Text {
  const to = room(end - start);
  // Added to a byte's low seven bits, these carry into its top bit from the first letter on, and past the last.
  const fromFirst = Math.imul(0x80 - first, 0x01010101);
  const pastLast = Math.imul(0x80 - first - 26, 0x01010101);
  for (let at = start, out = to; at < end; at = (at + 4) | 0, out = (out + 4) | 0) {
    const word = view.getInt32(at, true);
    const low = word & 0x7f7f7f7f;
    const letters = (low + fromFirst) & ~(low + pastLast) & ~word & 0x80808080;
    view.setInt32(out, word ^ (letters >>> 2), true);
  }
  return writtenText(to + end - start, isPlain);
}

export function lowerCase(inBytes: boolean, text: Text): Text {
  return inBytes || isAscii(text) ? swapCase(text, 65) : textOf(stringOf(text).toLowerCase(), text.isPlain);
}

export function upperCase(inBytes: boolean, text: Text): Text {
  return inBytes || isAscii(text) ? swapCase(text, 97) : textOf(stringOf(text).toUpperCase(), text.isPlain);
}

export function normalized(text: Text, form = "NFC"): Text {
  return isAscii(text) ? text : textOf(stringOf(text).normalize(form));
}

export function replaceText(text: Text, from: Text, to: Text): Text {
  const { end } = text;
  let found = from.start === from.end ? -1 : find(text.start, end, from);
  if (found < 0) return text;
  const start = room(0);
  let [at, out] = [text.start, start];
  for (; found >= 0; found = find(at, end, from)) {
    room(out - start + byteLength(to) + end - at);
    out = append(to, copyAny(at, found, out));
    at = found + byteLength(from);
  }
  return writtenText(copyAny(at, end, out), text.isPlain && to.isPlain);
}

/** An empty delimiter splits between all characters. */
export function splitText(inBytes: boolean, { start, end, isPlain }: Text, delimiter: Text): Text[] {
  const pieces: Text[] = [];
  const gap = byteLength(delimiter);
  for (let at = start; ;) {
    const stop = gap > 0 ? find(at, end, delimiter) : skip(inBytes, at, end, 1);
    const isLast = stop < 0 || stop === end;
    addElement(pieces, textIn(at, isLast ? end : stop, isPlain));
    if (isLast) return pieces;
    at = stop + gap;
  }
}

export function repeatText(text: Text, count: Integer): Text | null {
  if (count < 0) return raise("the number of repetitions is negative");
  const size = byteLength(text) * Number(count);
  if (size > MAX_MADE_BYTES) return raise(TOO_LONG);
  const start = room(size);
  for (let out = start; out < start + size;) out = append(text, out);
  return writtenText(start + size, text.isPlain);
}

function pad(inBytes: boolean, isAtStart: boolean, text: Text, length: Integer, filler: Text): Text | null {
  if (length < 0) return raise(NEGATIVE_LENGTH);
  if (length > MAX_MADE_BYTES) return raise(TOO_LONG);
  const lengthOf = inBytes ? byteLength : characterLength;
  const step = lengthOf(filler);
  if (step === 0) return raise("the text to pad with is empty");
  const lacking = Number(length) - lengthOf(text);
  if (lacking <= 0) return leftPart(inBytes, text, length);
  const restEnd = skip(inBytes, filler.start, filler.end, lacking % step);
  const size = byteLength(text) + Math.floor(lacking / step) * byteLength(filler) + restEnd - filler.start;
  if (size > MAX_MADE_BYTES) return raise(TOO_LONG);
  let out = isAtStart ? room(size) : append(text, room(size));
  for (let left = lacking; left >= step; left -= step) out = append(filler, out);
  out = copyAny(filler.start, restEnd, out);
  return writtenText(isAtStart ? append(text, out) : out, text.isPlain && filler.isPlain);
}

export function padStart(inBytes: boolean, text: Text, length: Integer, filler: Text): Text | null {
  return pad(inBytes, true, text, length, filler);
}

export function padEnd(inBytes: boolean, text: Text, length: Integer, filler: Text): Text | null {
  return pad(inBytes, false, text, length, filler);
}

export function reverseText(inBytes: boolean, { start, end, isPlain }: Text): Text {
  let out = room(end - start);
  while (end > start) {
    const last = inBytes ? end - 1 : previousCharacter(start, end);
    for (let at = last; at < end; at++) bytes[out++] = bytes[at];
    end = last;
  }
  return writtenText(out, isPlain);
}
