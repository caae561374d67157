/** Zones, and the ways from one type of time to another. A datetime is held as the timestamp that it spells in UTC. */
import { ByteMap } from "../memory/byte-map.ts";
import { textAt } from "../memory/heap.ts";
import { DAY, daysFromCivil, FIRST_DAY, isDate, LAST_DAY } from "../time/calendar.ts";
import { FixedZone, isKnownZone, type Zone, zoneNamed } from "../time/zone.ts";
import { type Integer, microsOf, raise, secondsOf, textOf, timeOf } from "./values.ts";

export const OUT_OF_RANGE = "the result is out of range: years run from 1 to 9999";
export const MOST_OFFSET = 14 * 3600;

/** A name, or an offset of at most 14 hours such as `+09`, `-08:30`, `+0530` or `UTC+9`. */
function findZone(name: string): Zone | null {
  const offset = /^(?:UTC)?([+-])(?:(\d\d?)(?::(\d\d?))?|(\d\d)(\d\d?))$/.exec(name);
  if (!offset) return isKnownZone(name) ? zoneNamed(name) : null;
  const [hours, minutes] = [Number(offset[2] ?? offset[4]), Number(offset[3] ?? offset[5] ?? 0)];
  const seconds = hours * 3600 + minutes * 60;
  return minutes < 60 && seconds <= MOST_OFFSET ? new FixedZone(offset[1] === "-" ? 0 - seconds : seconds) : null;
}

const LONGEST_ZONE = 40;
const MOST_ZONES = 4096;
let zonesSeen: { readonly names: ByteMap; readonly zones: (Zone | null)[] } | undefined;

/** The zone that a range of the heap names. A name that is none takes long to find out, so those are remembered too. */
export function zoneIn(start: number, end: number): Zone | null {
  if (end - start > LONGEST_ZONE) return null;
  if (!zonesSeen || zonesSeen.zones.length === MOST_ZONES) zonesSeen = { names: new ByteMap(), zones: [] };
  const { names, zones } = zonesSeen;
  const index = names.get(0, start, end);
  if (index >= 0) return zones[index];
  names.add(0, start, end, zones.length);
  zones.push(findZone(textAt(start, end)));
  return zones[zones.length - 1];
}

export function timeZone(name: string): Zone | null {
  const { start, end } = textOf(name);
  return zoneIn(start, end) ?? raise("the time zone is neither a name such as Asia/Tokyo nor an offset such as +09:00");
}

export function checkedDate(days: number): number | null {
  return days >= FIRST_DAY && days <= LAST_DAY ? days | 0 : raise(OUT_OF_RANGE);
}

export function checkedTime(seconds: number, micros: number): Integer | null {
  return seconds >= FIRST_DAY * DAY && seconds < (LAST_DAY + 1) * DAY ? timeOf(seconds, micros) : raise(OUT_OF_RANGE);
}

export function dayOf(seconds: number): number {
  return Math.floor(seconds / DAY) | 0;
}

export function secondOfDay(seconds: number): number {
  return (seconds - dayOf(seconds) * DAY) | 0;
}

/** What the zone's clocks show, in seconds since 1970. */
export function localSeconds(timestamp: Integer, zone: Zone): number {
  const seconds = secondsOf(timestamp);
  return seconds + zone.offsetAt(seconds);
}

export function timestampToDate(timestamp: Integer, zone: Zone): number | null {
  return checkedDate(dayOf(localSeconds(timestamp, zone)));
}

export function timestampToDatetime(timestamp: Integer, zone: Zone): Integer | null {
  return checkedTime(localSeconds(timestamp, zone), microsOf(timestamp));
}

export function timestampToTime(timestamp: Integer, zone: Zone): number {
  return secondOfDay(localSeconds(timestamp, zone)) * 1e6 + microsOf(timestamp);
}

export function datetimeToDate(datetime: Integer): number {
  return dayOf(secondsOf(datetime));
}

export function datetimeToTime(datetime: Integer): number {
  return secondOfDay(secondsOf(datetime)) * 1e6 + microsOf(datetime);
}

export function datetimeToTimestamp(datetime: Integer, zone: Zone): Integer | null {
  return checkedTime(zone.toUtc(secondsOf(datetime)), microsOf(datetime));
}

export function dateToDatetime(date: number): Integer {
  return timeOf(date * DAY, 0);
}

export function dateToTimestamp(date: number, zone: Zone): Integer | null {
  return checkedTime(zone.toUtc(date * DAY), 0);
}

export function makeDate(year: Integer, month: Integer, day: Integer): number | null {
  if (year < 1 || year > 9999) return raise(OUT_OF_RANGE);
  if (!isDate(Number(year), Number(month), Number(day))) return raise("the date does not exist");
  return daysFromCivil(Number(year), Number(month), Number(day));
}

/** A leap second is the first of the next minute. */
function clockSeconds(hour: Integer, minute: Integer, second: Integer): number | null {
  const exists = hour >= 0 && hour < 24 && minute >= 0 && minute < 60 && second >= 0 && second <= 60;
  return exists ? Number(hour) * 3600 + Number(minute) * 60 + Number(second) : raise("the time of day does not exist");
}

export function makeTime(hour: Integer, minute: Integer, second: Integer): number | null {
  const seconds = clockSeconds(hour, minute, second);
  return seconds === null ? null : (seconds % DAY) * 1e6;
}

export function makeDatetime(
  year: Integer,
  month: Integer,
  day: Integer,
  hour: Integer,
  minute: Integer,
  second: Integer,
): Integer | null {
  const date = makeDate(year, month, day);
  const seconds = clockSeconds(hour, minute, second);
  return date === null || seconds === null ? null : checkedTime(date * DAY + seconds, 0);
}

export function dateAtTime(date: number, time: number): Integer {
  return timeOf(date * DAY + secondsOf(time), microsOf(time));
}

export function unixSeconds(timestamp: Integer): number {
  return secondsOf(timestamp);
}

export function unixMillis(timestamp: Integer): number {
  return secondsOf(timestamp) * 1000 + Math.floor(microsOf(timestamp) / 1000);
}

export function dateFromUnix(days: Integer): number | null {
  return checkedDate(Number(days));
}
