/** GoogleSQL's `PARSE_` functions. Unlike a column's `format`, they fill in what is not written from 1970-01-01. */
import { bytes } from "../memory/heap.ts";
import { isDigit } from "../memory/scan.ts";
import {
  civilFromDays,
  DAY,
  daysFromCivil,
  isDate,
  MONDAY,
  startOfIsoYear,
  startOfYear,
  SUNDAY,
  weekdayOf,
} from "../time/calendar.ts";
import type { TimeType } from "../time/canonical.ts";
import {
  beginReading,
  peek,
  reading,
  take,
  takeFraction,
  takeMeridiem,
  takeNumber,
  takeWholeMonth,
  takeWholeWeekday,
} from "../time/reader.ts";
import { UTC, type Zone } from "../time/zone.ts";
import { isAsciiSpace } from "./characters.ts";
import { type Element, elementsOf, TO_READ } from "./time-elements.ts";
import { checkedTime, datetimeToDate, datetimeToTime, MOST_OFFSET, zoneIn } from "./time.ts";
import { type Integer, raise, type Text } from "./values.ts";

/** What has been read beside what `reading` has. A century or a year in it that was not written is -1. */
const found = {
  century: -1,
  yearInCentury: -1,
  isoYear: 0,
  isoWeek: 0,
  isoDay: 0,
  week: 0,
  weekday: 0,
  dayInYear: 0,
  meridiem: 0,
  epochSeconds: 0,
  zone: UTC,
};

/** Reads one element. A byte of fixed text stands for itself. */
type Step = (() => boolean) | number;

function skipBlanks(): true {
  while (isAsciiSpace(peek())) reading.at++;
  return true;
}

const nearCentury = (year: number): number => (year < 69 ? 2000 : 1900) + year;

function setYear(year: number): void {
  reading.year = year;
  found.century = found.yearInCentury = -1;
}

function setQuarter(quarter: number): void {
  reading.month = quarter * 3 - 2;
  reading.day = 1;
}

type NumberRule = readonly [letters: string, least: number, most: number, keep: (value: number) => unknown];

const NUMBERS: readonly NumberRule[] = [
  ["Y", 0, 10_000, setYear],
  ["C", 0, 100, (value) => (found.century = value)],
  ["y", 0, 99, (value) => (found.yearInCentury = value)],
  ["G", 0, 10_000, (value) => (found.isoYear = value)],
  ["g", 0, 99, (value) => (found.isoYear = nearCentury(value))],
  ["Q", 1, 4, setQuarter],
  ["m", 1, 12, (value) => (reading.month = value)],
  ["de", 1, 31, (value) => (reading.day = value)],
  ["j", 1, 366, (value) => (found.dayInYear = value)],
  ["J", 1, 371, (value) => (found.isoDay = value)],
  ["UW", 0, 53, (value) => (found.week = value)],
  ["V", 1, 53, (value) => (found.isoWeek = value)],
  ["u", 1, 7, (value) => (found.weekday = value % 7)],
  ["w", 0, 6, (value) => (found.weekday = value)],
  ["Hk", 0, 23, (value) => (reading.hour = value)],
  ["Il", 1, 12, (value) => (reading.hour = value % 12)],
  ["M", 0, 59, (value) => (reading.minute = value)],
  ["S", 0, 60, (value) => (reading.second = value)],
];

/** As C's strptime reads a number: only for as long as one more digit could be in range. */
function takeLoosely(digits: number, most: number): number {
  let value = takeNumber(1, 1);
  for (let left = digits - 1; value >= 0 && left > 0 && value * 10 <= most && isDigit(peek()); left--) {
    value = value * 10 + bytes[reading.at++] - 48;
  }
  return value;
}

function numberStep({ letter, modifier, origin }: Element, rule: NumberRule, next: Element | undefined): Step {
  const [, least, most, keep] = rule;
  // BigQuery leaves these to strptime.
  const isLoose = !"Il".includes(letter) && (modifier === "O" || "cDFRTxXekuw".includes(origin));
  // The year 10000 has a digit more, which is left to an element that follows directly.
  const isShort = "YCG".includes(letter) && (isLoose || modifier === "E4" || Boolean(next?.origin));
  const digits = String(isShort ? most - 1 : most).length;
  const fewest = modifier === "E4" && letter === "Y" ? 4 : 1;
  const isPadded = isLoose || "Il".includes(letter);
  return () => {
    if (isPadded) skipBlanks();
    const value = isLoose ? takeLoosely(digits, most) : takeNumber(fewest, digits);
    keep(value);
    return value >= least && value <= most;
  };
}

function takeFractionOf(digits: number): boolean {
  if (!take(46)) return true;
  const { end } = reading;
  reading.end = Math.min(end, reading.at + digits);
  const isTaken = takeFraction();
  reading.end = end;
  return isTaken;
}

/** `+09`, `+0900`, and for `%Ez` also `+09:00` and `Z`. */
function takeOffset(isExtended: boolean): boolean {
  found.zone = UTC;
  reading.offset = 0;
  if (isExtended && take(90)) return true;
  const sign = take(43) ? 1 : take(45) ? -1 : 0;
  const hours = takeNumber(2, 2);
  const hoursEnd = reading.at;
  if (isExtended) take(58);
  const minutes = takeNumber(2, 2);
  const hasMinutes = minutes >= 0 && minutes < 60;
  if (!hasMinutes) reading.at = hoursEnd;
  reading.offset = (sign * (hours * 3600 + (hasMinutes ? minutes * 60 : 0))) | 0;
  return sign !== 0 && hours >= 0 && Math.abs(reading.offset) <= MOST_OFFSET;
}

function takeZone(): boolean {
  const start = reading.at;
  while (reading.at < reading.end && !isAsciiSpace(peek())) reading.at++;
  const zone = zoneIn(start, reading.at);
  found.zone = zone ?? UTC;
  reading.offset = 0;
  return zone !== null;
}

function takeEpochSeconds(): boolean {
  const isNegative = take(45);
  const start = reading.at;
  let seconds = 0;
  while (isDigit(peek()) && reading.at - start < (isNegative ? 11 : 12)) {
    seconds = seconds * 10 + bytes[reading.at++] - 48;
  }
  found.epochSeconds = isNegative ? -seconds : seconds;
  return isNegative ? seconds > 0 : reading.at > start;
}

function stepsOf(element: Element, index: number, all: readonly Element[]): Step | Step[] {
  const { letter, modifier, text } = element;
  if (letter === "") return Array.from(Buffer.from(text), (byte) => (isAsciiSpace(byte) ? skipBlanks : byte));
  const rule = NUMBERS.find(([letters]) => letters.includes(letter));
  if (rule) {
    const step = numberStep(element, rule, all.at(index + 1));
    const digits = letter !== "S" ? 0 : modifier === "E*" ? Infinity : Number(modifier.slice(1));
    return digits > 0 ? [step, () => takeFractionOf(digits)] : step;
  }
  if ("bB".includes(letter)) return () => (reading.month = takeWholeMonth()) > 0;
  if ("aA".includes(letter)) return () => (found.weekday = takeWholeWeekday() - 1) >= 0;
  if ("pP".includes(letter)) return () => (found.meridiem = takeMeridiem()) >= 0;
  return letter === "z" ? () => takeOffset(modifier === "E") : letter === "Z" ? takeZone : takeEpochSeconds;
}

/** Days since 1970, or NaN. */
function dateFrom(year: number, month: number, day: number): number {
  return isDate(year, month, day) ? daysFromCivil(year + 400, month, day) - daysFromCivil(2370, 1, 1) : NaN;
}

function yearFound(): number {
  const { century, yearInCentury } = found;
  if (century >= 0) return century * 100 + Math.max(yearInCentury, 0);
  return yearInCentury >= 0 ? nearCentury(yearInCentury) : reading.year;
}

/**
 * How the date follows from what was read. Where elements overlap, the last counts. Those of ISO years count only with
 * an ISO year and no others, and a weekday only with a week.
 */
function dateRule(elements: readonly Element[]): () => number {
  const last = (letters: string): number => elements.findLastIndex(({ letter }) => letter && letters.includes(letter));
  const isIso = last("Gg") >= 0 && last("YyCQmbBdejUW") < 0;
  const [dayAt, weekAt, hasWeekday] = [last(isIso ? "J" : "j"), last(isIso ? "V" : "UW"), last("aAuw") >= 0];
  const isByWeek = weekAt > dayAt && (dayAt < 0 || hasWeekday);
  const countAt = isByWeek ? weekAt : dayAt;
  if (!isIso && countAt < 0) return () => dateFrom(yearFound(), reading.month, reading.day);

  const first = elements[weekAt]?.letter === "U" ? SUNDAY : MONDAY;
  const startOf = isIso ? startOfIsoYear : startOfYear;
  const counted = (year: number): number => {
    const [start, end] = [startOf(year), startOf(year + 1)];
    if (countAt < 0) return start;
    const day = start + (isIso ? found.isoDay : found.dayInYear) - 1;
    if (!isByWeek) return day < end ? day : NaN;
    const weekStart = start + 6 - weekdayOf(start + 6, first) + 7 * ((isIso ? found.isoWeek : found.week) - 1);
    const weekday = hasWeekday ? (found.weekday + 7 - first) % 7 : 0;
    return weekStart + 7 > start && weekStart < end ? weekStart + weekday : NaN;
  };
  if (isIso) return () => counted(found.isoYear);
  const [hasYear, hasMonth, hasDay] = ["YyC", "QmbB", "Qde"].map((letters) => last(letters) > countAt);
  return () => {
    const days = counted(yearFound());
    if (Number.isNaN(days)) return days;
    const date = civilFromDays(days);
    return dateFrom(
      hasYear ? yearFound() : (date / 10_000) | 0,
      hasMonth ? reading.month : ((date / 100) | 0) % 100,
      hasDay ? reading.day : date % 100,
    );
  };
}

interface ReadFormat {
  readonly steps: readonly Step[];
  readonly date: () => number;
  /** `%s` overrules all else. */
  readonly isEpoch: boolean;
  readonly isTwelveHour: boolean;
}

const formatOf =
  (type: TimeType) =>
  (format: string): ReadFormat | null => {
    const elements = elementsOf(format, type, TO_READ);
    if (!elements) return null;
    const hour = elements.findLast(({ letter }) => /[HkIl]/.test(letter));
    return {
      steps: [skipBlanks, ...elements.flatMap(stepsOf), skipBlanks],
      date: dateRule(elements),
      isEpoch: elements.some(({ letter }) => letter === "s"),
      isTwelveHour: /[Il]/.test(hour?.letter ?? ""),
    };
  };

export const dateParser = formatOf("date");
export const datetimeParser = formatOf("datetime");
export const timeParser = formatOf("time");
export const timestampParser = formatOf("timestamp");

const NO_MATCH = "does not match the format";

export function parseTimestamp(format: ReadFormat, text: Text, zone: Zone = UTC): Integer | null {
  beginReading(text.start, text.end);
  setYear(1970);
  setQuarter(1);
  reading.hour = found.meridiem = 0;
  found.zone = zone;
  for (const step of format.steps)
    if (!(typeof step === "number" ? takeByte(step) : step())) return raise(NO_MATCH, text);
  if (reading.at < reading.end) return raise(NO_MATCH, text);
  if (format.isEpoch) return checkedTime(found.epochSeconds, 0);

  const days = format.date();
  if (Number.isNaN(days)) return raise("is not a date that exists", text);
  const hour = reading.hour + (format.isTwelveHour ? found.meridiem : 0);
  // A leap second is the start of the second that follows the 59th.
  const leap = reading.second === 60 ? 1 : 0;
  const local = days * DAY + hour * 3600 + reading.minute * 60 + reading.second - leap;
  return checkedTime(found.zone.toUtc(local) - reading.offset + leap, leap ? 0 : reading.micros);
}

/** To `take`, the end of the text is a NUL. */
function takeByte(byte: number): boolean {
  return reading.at < reading.end && take(byte);
}

export function parseDate(format: ReadFormat, text: Text): number | null {
  const datetime = parseTimestamp(format, text);
  return datetime === null ? null : datetimeToDate(datetime);
}

export function parseTime(format: ReadFormat, text: Text): number | null {
  const datetime = parseTimestamp(format, text);
  return datetime === null ? null : datetimeToTime(datetime);
}
