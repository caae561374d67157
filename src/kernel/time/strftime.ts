import {
  civilFromDays,
  DAY,
  isoDayOf,
  isoWeekOf,
  isoYearOf,
  MONDAY,
  MONTHS,
  SUNDAY,
  weekdayOf,
  WEEKDAYS,
  weekOf,
  yearDayOf,
} from "./calendar.ts";
import { type Directive, directiveFault, directivesOf } from "./directives.ts";
import type { Zone } from "./zone.ts";

/** The time being written. `date` is the number YYYYMMDD. */
const moment = { epochSeconds: 0, offset: 0, days: 0, date: 0, second: 0, micros: 0 };

/** Where it is written. Not in scratch, whose top the router is using when it spells a template. */
export let spelt = Buffer.alloc(0);

/** Writes one piece of `moment`, at most `LONGEST_PIECE` bytes, and returns its end. */
type Piece = (out: number) => number;
const LONGEST_PIECE = 24;

const year = (): number => (moment.date / 10_000) | 0;
const month = (): number => ((moment.date / 100) | 0) % 100;
const hour = (): number => (moment.second / 3600) | 0;

/** The directives that are numbers, and the digits that each is padded to. */
const NUMBERS: Partial<Record<string, readonly [digits: number, value: () => number]>> = {
  Y: [4, year],
  C: [1, () => (year() / 100) | 0],
  y: [2, () => year() % 100],
  Q: [1, () => ((month() + 2) / 3) | 0],
  m: [2, month],
  d: [2, () => moment.date % 100],
  e: [2, () => moment.date % 100],
  j: [3, () => yearDayOf(moment.days)],
  u: [1, () => weekdayOf(moment.days, MONDAY) + 1],
  w: [1, () => weekdayOf(moment.days)],
  U: [2, () => weekOf(moment.days, SUNDAY)],
  W: [2, () => weekOf(moment.days, MONDAY)],
  G: [4, () => isoYearOf(moment.days)],
  g: [2, () => isoYearOf(moment.days) % 100],
  V: [2, () => isoWeekOf(moment.days)],
  J: [3, () => isoDayOf(moment.days)],
  H: [2, hour],
  k: [2, hour],
  I: [2, () => hour() % 12 || 12],
  l: [2, () => hour() % 12 || 12],
  M: [2, () => ((moment.second / 60) | 0) % 60],
  S: [2, () => moment.second % 60],
};

const TENS = [1, 10, 100, 1000, 10_000, 100_000, 1_000_000];

/** Pads it to `digits`. The value is from 0 to 999,999. */
function writeNumber(out: number, value: number, digits: number, filler: number): number {
  let rest = value >>> 0;
  let end = out + digits;
  for (let limit = TENS[digits]; rest >= limit; limit *= 10) end++;
  let at = end;
  do {
    const next = (rest / 10) >>> 0;
    spelt[--at] = 48 + rest - next * 10;
    rest = next;
  } while (rest > 0);
  while (at > out) spelt[--at] = filler;
  return end;
}

function writeAscii(out: number, text: string, length = text.length): number {
  for (let index = 0; index < length; index++) spelt[out + index] = text.charCodeAt(index);
  return out + length;
}

function writeEpoch(out: number): number {
  if (moment.epochSeconds < 0) spelt[out++] = 45;
  const seconds = Math.abs(moment.epochSeconds);
  const millions = Math.floor(seconds / 1e6);
  if (millions === 0) return writeNumber(out, seconds, 1, 48);
  return writeNumber(writeNumber(out, millions, 1, 48), seconds - millions * 1e6, 6, 48);
}

function writeFraction(out: number, digits: number): number {
  for (let at = writeNumber(out, moment.micros, 6, 48); at < out + digits; at++) spelt[at] = 48;
  return out + digits;
}

/** With its point, and without zeros at its end. */
function writeShortestFraction(out: number): number {
  if (moment.micros === 0) return out;
  spelt[out] = 46;
  let end = writeFraction(out + 1, 6);
  while (spelt[end - 1] === 48) end--;
  return end;
}

function writeOffset(out: number, hasColon: boolean): number {
  const minutes = (Math.abs(moment.offset) / 60) | 0;
  spelt[out] = moment.offset < 0 ? 45 : 43;
  out = writeNumber(out + 1, minutes / 60, 2, 48);
  if (hasColon) spelt[out++] = 58;
  return writeNumber(out, minutes % 60, 2, 48);
}

/** `UTC`, `UTC-8` or `UTC+0530`, as BigQuery names a zone. */
function writeZone(out: number): number {
  const { offset } = moment;
  out = writeAscii(out, "UTC");
  if (offset % 3600 !== 0) return writeOffset(out, false);
  spelt[out] = offset < 0 ? 45 : 43;
  return offset === 0 ? out : writeNumber(out + 1, Math.abs(offset) / 3600, 1, 48);
}

function pieceOf({ letter, modifier }: Directive): Piece {
  const number = NUMBERS[letter];
  if (number) {
    const [digits, value] = [modifier === "-" ? 1 : number[0], number[1]];
    const filler = modifier === "_" || "ekl".includes(letter) ? 32 : 48;
    return (out) => writeNumber(out, value(), digits, filler);
  }
  switch (letter) {
    case "b":
    case "B":
      return (out) => writeAscii(out, MONTHS[month() - 1], letter === "b" ? 3 : undefined);
    case "a":
    case "A":
      return (out) => writeAscii(out, WEEKDAYS[weekdayOf(moment.days)], letter === "a" ? 3 : undefined);
    case "p":
      return (out) => writeAscii(out, hour() < 12 ? "AM" : "PM");
    case "P":
      return (out) => writeAscii(out, hour() < 12 ? "am" : "pm");
    case "z":
      return (out) => writeOffset(out, modifier !== "");
    case "Z":
      return writeZone;
    case "s":
      return writeEpoch;
    default: {
      if (modifier === "*") return writeShortestFraction;
      const digits = letter === "f" ? 6 : letter === "L" ? 3 : Number(modifier || 9);
      return (out) => writeFraction(out, digits);
    }
  }
}

/** Directives, ready to be written. A byte of fixed text stands for itself. */
export type TimeLayout = readonly (Piece | number)[];

export function timeLayout(directives: readonly Directive[]): TimeLayout {
  const layout = directives.flatMap<Piece | number>((it) => (it.letter ? pieceOf(it) : [...Buffer.from(it.text)]));
  if (spelt.length < layout.length * LONGEST_PIECE) spelt = Buffer.alloc(layout.length * LONGEST_PIECE);
  return layout;
}

/** Writes a time into `spelt`, and returns its length. */
export function writeTime(layout: TimeLayout, epochSeconds: number, micros: number, offset: number): number {
  const days = Math.floor((epochSeconds + offset) / DAY) | 0;
  moment.epochSeconds = epochSeconds;
  moment.offset = offset | 0;
  moment.days = days;
  moment.date = civilFromDays(days);
  moment.second = (epochSeconds + offset - days * DAY) | 0;
  moment.micros = micros | 0;
  let out = 0;
  for (const piece of layout) {
    if (typeof piece === "number") spelt[out++] = piece;
    else out = piece(out);
  }
  return out;
}

/** The directives of templates, by the seconds of a day within which they cannot change (0 below a second). */
const GRAINS = [
  [0, "fLN"],
  [1, "Ss"],
  [60, "M"],
  [3600, "HkIlp"],
  [DAY, "YymbBdejaAuwGVUWz"],
] as const;

export interface TimeWriter {
  /** Local times of one day and offset give the same text within a span of this many seconds; 0 if never. */
  readonly grain: number;
  write(epochSeconds: number, micros: number, zone: Zone): string;
}

export function timeWriter(pattern: string): TimeWriter {
  const directives = directivesOf(pattern);
  const layout = timeLayout(directives);
  const finest = GRAINS.find(([, letters]) => directives.some(({ letter }) => letter && letters.includes(letter)));
  return {
    grain: finest?.[0] ?? DAY,
    write: (epochSeconds, micros, zone) =>
      spelt.toString("utf8", 0, writeTime(layout, epochSeconds, micros, zone.offsetAt(epochSeconds))),
  };
}

export function strftime(pattern: string, epochSeconds: number, micros: number, zone: Zone): string {
  return timeWriter(pattern).write(epochSeconds, micros, zone);
}

export function strftimeFault(pattern: string): string | undefined {
  return directiveFault(directivesOf(pattern), GRAINS.map(([, letters]) => letters).join(""));
}
