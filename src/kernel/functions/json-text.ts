/**
 * JSON as BigQuery spells it. A value of the type JSON keeps here the text that it came with, where BigQuery keeps
 * numbers as 64-bit integers or floats, and each key once and in order. That shows when it becomes a string.
 */
import { escapeJson, LONGEST_ESCAPE } from "../json/escape.ts";
import { skipComma, skipNumber, skipSpace, skipString } from "../json/scan.ts";
import { unescape } from "../json/text.ts";
import { elementRanges, skipValue } from "../json/walk.ts";
import { bytes, copyAny, room, textAt, view } from "../memory/heap.ts";
import { isDigit, isSpace, nextSpecial, skipDigits } from "../memory/scan.ts";
import { DECIMAL } from "../values/number.ts";
import { compareTexts } from "./comparisons.ts";
import { type Text, textIn, textOf, writtenText } from "./values.ts";

const [QUOTE, COMMA, MINUS, COLON, BRACKET, BRACE] = [34, 44, 45, 58, 91, 123];
/** A float keeps any decimal number of so many digits. */
const SAFE_DIGITS = 15;

export function isJsonNumber(at: number): boolean {
  return bytes[at] === MINUS || isDigit(bytes[at]);
}

/** What a valid JSON string stands for. Half a surrogate pair becomes U+FFFD. */
export function stringIn(start: number, end: number): Text {
  if (nextSpecial(start + 1) === end - 1) return textIn(start + 1, end - 1, true);
  const stop = unescape(start + 1, end - 1);
  return stop < 0 ? textOf(JSON.parse(textAt(start, end)) as string) : writtenText(stop, false);
}

function isWideInteger(spelling: string): boolean {
  return /^-?\d{1,20}$/.test(spelling) && BigInt(spelling) >= -(2n ** 63n) && BigInt(spelling) < 2n ** 64n;
}

/** A number as a value of the type JSON spells it: `1.50` is `1.5`, and `1e2` is `100.0`. */
export function jsonNumber(start: number, end: number): Text {
  const first = bytes[start] === MINUS ? start + 1 : start;
  const point = skipDigits(first, end);
  if (point === end && end - first <= SAFE_DIGITS) return textIn(bytes[first] === 48 ? first : start, end, true);
  const isShortest = end - first <= SAFE_DIGITS && bytes[first] !== 48 && bytes[point] === 46 && bytes[end - 1] !== 48;
  if (isShortest && skipDigits(point + 1, end) === end) return textIn(start, end, true);
  const spelling = textAt(start, end);
  const size = Math.abs(Number(spelling));
  if (size === Infinity || isWideInteger(spelling)) return textIn(start, end, true);
  const sign = first > start ? "-" : "";
  if (size === 0 || (size >= 1e-4 && size < 1e15)) return textOf(sign + size + (size % 1 === 0 ? ".0" : ""), true);
  return textOf(sign + size.toExponential().replace(/(?<=e.)\d$/, "0$&"), true);
}

function significantDigits(spelling: string): string {
  const [, , whole, fraction = ""] = DECIMAL.exec(spelling) as RegExpExecArray;
  return /[1-9](?:\d*[1-9])?/.exec(whole + fraction)?.[0] ?? "";
}

function isExactNumber(start: number, end: number): boolean {
  let hasExponent = false;
  for (let at = start; at < end; at++) hasExponent ||= bytes[at] > 57;
  if (!hasExponent && end - start <= SAFE_DIGITS) return true;
  const spelling = textAt(start, end);
  const value = Number(spelling);
  if (isWideInteger(spelling)) return true;
  return Number.isFinite(value) && significantDigits(spelling) === significantDigits(String(value));
}

/** Whether BigQuery can keep each number in some valid JSON without rounding it. A number alone must be terminated. */
export function holdsExactNumbers(at: number, end: number): boolean {
  while (at < end) {
    if (!isJsonNumber(at)) at = bytes[at] === QUOTE ? skipString(at) : at + 1;
    else if (!isExactNumber(at, (at = skipNumber(at)))) return false;
  }
  return true;
}

/**
 * Puts text together from pieces, which may themselves be made in scratch meanwhile. A piece is a range of the heap,
 * as two numbers, or else a byte, negated.
 */
export class JsonWriter {
  private readonly pieces: number[] = [];
  private size = 0;

  byte(byte: number): void {
    this.pieces.push(-byte);
    this.size++;
  }

  range(start: number, end: number): void {
    this.pieces.push(start, end);
    this.size += end - start;
    // The list, too, must stay within what a record may take.
    room(this.size + 8 * this.pieces.length);
  }

  text({ start, end }: Text): void {
    this.range(start, end);
  }

  /** `escapesLineEnds` is for U+2028 and U+2029, which only values of the type JSON leave as they are. */
  string(value: Text, escapesLineEnds: boolean): void {
    const { start, end } = value.isPlain ? value : escaped(value);
    this.byte(QUOTE);
    let from = start;
    for (let at = start; escapesLineEnds && at + 2 < end; at++) {
      if (bytes[at] !== 0xe2 || bytes[at + 1] !== 0x80 || (bytes[at + 2] | 1) !== 0xa9) continue;
      this.range(from, at);
      this.text(textOf(bytes[at + 2] === 0xa8 ? "\\u2028" : "\\u2029"));
      from = at + 3;
    }
    this.range(from, end);
    this.byte(QUOTE);
  }

  /** Each item's JSON is written by `write`. */
  list<Item>(opening: number, items: readonly Item[], write: (item: Item, index: number) => void): void {
    this.byte(opening);
    for (let index = 0; index < items.length; index++) {
      if (index > 0) this.byte(COMMA);
      write(items[index], index);
    }
    this.byte(opening + 2);
  }

  /** A value of the type JSON. */
  json(start: number, end: number): void {
    if (bytes[start] === QUOTE) this.string(stringIn(start, end), false);
    else if (bytes[start] === BRACKET) this.list(BRACKET, elementsOf(start), (it) => this.json(it.start, it.end));
    else if (bytes[start] === BRACE) this.object(membersOf(start));
    else if (isJsonNumber(start)) this.text(jsonNumber(start, end));
    else this.range(start, end);
  }

  private object(members: Member[]): void {
    members.sort((a, b) => compareTexts(a.key, b.key));
    const firsts = members.filter(({ key }, index) => index === 0 || compareTexts(key, members[index - 1].key) !== 0);
    this.list(BRACE, firsts, ({ key, start, end }) => {
      this.string(key, false);
      this.byte(COLON);
      this.json(start, end);
    });
  }

  finish(): Text {
    const { pieces } = this;
    let out = room(this.size);
    for (let index = 0; index < pieces.length; index++) {
      if (pieces[index] < 0) bytes[out++] = -pieces[index];
      else out = copyAny(pieces[index], pieces[++index], out);
    }
    return writtenText(out, false);
  }
}

function escaped({ start, end }: Text): Text {
  return writtenText(escapeJson(view, start, end, view, room(LONGEST_ESCAPE * (end - start))), false);
}

interface Member {
  readonly key: Text;
  /** Of its value. */
  readonly start: number;
  readonly end: number;
}

/** Of a valid, compact object. */
export function membersOf(object: number): Member[] {
  const members: Member[] = [];
  for (let at = object + 1; at >= 0 && bytes[at] === QUOTE;) {
    const keyEnd = skipString(at);
    const end = skipValue(keyEnd + 1);
    members.push({ key: stringIn(at, keyEnd), start: keyEnd + 1, end });
    at = skipComma(end);
  }
  return members;
}

export function elementsOf(array: number): Text[] {
  const ranges = elementRanges(array);
  const elements: Text[] = [];
  for (let index = 0; index < ranges.length; index += 2) elements.push(textIn(ranges[index], ranges[index + 1], false));
  return elements;
}

/** A part of some JSON in a string, without space, and with only the escapes that are needed. */
export function respelt(start: number, end: number): Text {
  let at = start;
  while (at < end && bytes[at] > 32 && bytes[at] !== 92 && bytes[at] !== 0xe2) at++;
  if (at === end) return textIn(start, end, false);
  const writer = new JsonWriter();
  for (at = start; at < end; at = skipSpace(at)) {
    const from = at;
    if (bytes[at] === QUOTE) writer.string(stringIn(from, (at = skipString(at))), true);
    else {
      while (at < end && bytes[at] !== QUOTE && !isSpace(bytes[at])) at++;
      writer.range(from, at);
    }
  }
  return writer.finish();
}
