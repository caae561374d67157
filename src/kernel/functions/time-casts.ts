/** Between times and strings, in the one spelling that CAST knows. */
import { bytes, heap, room, view } from "../memory/heap.ts";
import { isDigit } from "../memory/scan.ts";
import { DAY, daysFromCivil, isDate, LAST_DAY } from "../time/calendar.ts";
import { spellTime } from "../time/canonical.ts";
import { beginReading, peek, reading, take, takeFraction, takeNumber } from "../time/reader.ts";
import { UTC, type Zone } from "../time/zone.ts";
import { checkedDate, checkedTime, dayOf, secondOfDay, timestampToDate, zoneIn } from "./time.ts";
import { type Integer, microsOf, raise, secondsOf, type Text, writtenText } from "./values.ts";

const isAtEnd = (): boolean => reading.at === reading.end;

/** Days since 1970, or NaN. An offset can bring the last day of the year 0, and the first of 10000, into range. */
function takeDate(yearDigits: number): number {
  const year = takeNumber(4, yearDigits);
  const month = take(45) ? takeNumber(1, 2) : -1;
  const day = take(45) ? takeNumber(1, 2) : -1;
  return year * 12 + month >= 12 && isDate(year, month, day) ? daysFromCivil(year, month, day) : NaN;
}

/** Seconds since midnight, or NaN. A leap second is the first of the next minute. */
function takeClock(): number {
  const hour = takeNumber(1, 2);
  const minute = take(58) ? takeNumber(1, 2) : -1;
  const second = (reading.second = take(58) ? takeNumber(1, 2) : -1);
  const point = reading.at;
  if (take(46) && (!takeFraction() || reading.at - point > 7)) return NaN;
  return (hour | minute | second) >= 0 && hour < 24 && minute < 60 && second <= 60
    ? hour * 3600 + minute * 60 + second
    : NaN;
}

/** The clock after a date, if there is one. */
function takeTimeOfDay(): number {
  const isThere = (peek() === 32 || (peek() | 32) === 116) && reading.at + 1 < reading.end;
  if (!isThere || !isDigit(bytes[reading.at + 1])) return 0;
  reading.at++;
  return takeClock();
}

/** A datetime or a time drops a leap second's fraction, where a timestamp keeps it. */
const civilMicros = (): number => (reading.second === 60 ? 0 : reading.micros);

export function stringToDate(text: Text): number | null {
  beginReading(text.start, text.end);
  const days = takeDate(4);
  return Number.isNaN(days) || !isAtEnd() ? raise("is not a date", text) : checkedDate(days);
}

export function stringToTime(text: Text): number | null {
  beginReading(text.start, text.end);
  const second = takeClock();
  return Number.isNaN(second) || !isAtEnd() ? raise("is not a time", text) : (second % DAY) * 1e6 + civilMicros();
}

export function stringToDatetime(text: Text): Integer | null {
  beginReading(text.start, text.end);
  const seconds = takeDate(4) * DAY + takeTimeOfDay();
  return Number.isNaN(seconds) || !isAtEnd() ? raise("is not a datetime", text) : checkedTime(seconds, civilMicros());
}

/** An offset or `Z` follows a clock directly and a date after a space. A name follows a clock after a space. */
function zoneAtEnd(hasClock: boolean): Zone | null {
  const isSpaced = take(32);
  const isOffset = peek() === 43 || peek() === 45;
  const isZulu = (peek() | 32) === 122 && reading.at + 1 === reading.end;
  if (hasClock === isSpaced) return hasClock && !isOffset ? zoneIn(reading.at, reading.end) : null;
  return isZulu ? UTC : isOffset ? zoneIn(reading.at, reading.end) : null;
}

/** `zone` is for text that names none. */
export function stringToTimestamp(text: Text, zone: Zone): Integer | null {
  beginReading(text.start, text.end);
  const days = takeDate(5);
  const dateEnd = reading.at;
  const seconds = days * DAY + takeTimeOfDay();
  const itsZone = Number.isNaN(seconds) ? null : isAtEnd() ? zone : zoneAtEnd(reading.at > dateEnd);
  return itsZone ? checkedTime(itsZone.toUtc(seconds), reading.micros) : raise("is not a timestamp", text);
}

/** `DATE(text)`, which takes all that a timestamp does. */
export function timestampStringToDate(text: Text, zone: Zone): number | null {
  const timestamp = stringToTimestamp(text, zone);
  return timestamp === null ? null : timestampToDate(timestamp, zone);
}

/** For text that may not name a zone, since the call does. */
export function localStringToTimestamp(text: Text, zone: Zone): Integer | null {
  beginReading(text.start, text.end);
  const seconds = takeDate(5) * DAY + takeTimeOfDay();
  if (Number.isNaN(seconds) || !isAtEnd()) return raise("is not a timestamp without a zone", text);
  return checkedTime(zone.toUtc(seconds), reading.micros);
}

/** A fraction has three digits or six. */
function writeClock(out: number, second: number, micros: number): number {
  const end = out + (micros === 0 ? 8 : micros % 1000 === 0 ? 12 : 15);
  for (let at = spellTime(view, out, "time", 0, second, micros); at < end; at++) bytes[at] = 48;
  return end;
}

function writeDatetime(out: number, seconds: number, micros: number): number {
  const days = dayOf(seconds);
  const dateEnd = days > LAST_DAY ? out + heap.write("10000-01-01", out) : spellTime(view, out, "date", days, 0, 0);
  bytes[dateEnd] = 32;
  return writeClock(dateEnd + 1, secondOfDay(seconds), micros);
}

export function dateToString(date: number): Text {
  return writtenText(spellTime(view, room(32), "date", date, 0, 0), true);
}

export function timeToString(time: number): Text {
  return writtenText(writeClock(room(32), secondsOf(time), microsOf(time)), true);
}

export function datetimeToString(datetime: Integer): Text {
  return writtenText(writeDatetime(room(48), secondsOf(datetime), microsOf(datetime)), true);
}

/** Old offsets have seconds, which text cannot spell. Without them, clock and offset still name the right instant. */
export function spelledOffset(seconds: number, zone: Zone): number {
  const offset = zone.offsetAt(seconds);
  return offset - (offset % 60);
}

export function timestampToString(timestamp: Integer, zone: Zone): Text {
  const seconds = secondsOf(timestamp);
  const offset = spelledOffset(seconds, zone);
  const sign = writeDatetime(room(64), seconds + offset, microsOf(timestamp));
  bytes[sign] = offset < 0 ? 45 : 43;
  spellTime(view, sign + 1, "time", 0, Math.abs(offset), 0);
  return writtenText(sign + (offset % 3600 === 0 ? 3 : 6), true);
}
