/**
 * What is done with a part of a time, such as `DAY` or `WEEK(MONDAY)`. The checker has seen to it that the part suits
 * the type. A time of day is a datetime on the first day of 1970, so most functions of datetimes serve both.
 */
import {
  civilFromDays,
  DAY,
  daysFromCivil,
  daysInMonth,
  isoWeekOf,
  isoYearOf,
  MONDAY,
  startOfIsoYear,
  startOfYear,
  SUNDAY,
  weekdayOf,
  WEEKDAYS,
  weekOf,
  yearDayOf,
  yearOf,
} from "../time/calendar.ts";
import { UTC, type Zone } from "../time/zone.ts";
import { checkedDate, checkedTime, datetimeToDate, dayOf, localSeconds, OUT_OF_RANGE, secondOfDay } from "./time.ts";
import { type Integer, integerOf, microsOf, raise, secondsOf, timeOf } from "./values.ts";

const DAY_MICROS = DAY * 1e6;

/** The microseconds in a part of the clock, or else 0. */
function clockUnit(part: string): number {
  switch (part) {
    case "HOUR":
      return 3600e6;
    case "MINUTE":
      return 60e6;
    case "SECOND":
      return 1e6;
    case "MILLISECOND":
      return 1000;
    default:
      return part === "MICROSECOND" ? 1 : 0;
  }
}

/** The microseconds in a part that is always as long, or else 0. */
function fixedUnit(part: string): number {
  return part === "DAY" ? DAY_MICROS : part === "WEEK" ? 7 * DAY_MICROS : clockUnit(part);
}

/** The months in a part that is made of them, or else 0. */
function monthsIn(part: string): number {
  return part === "MONTH" ? 1 : part === "YEAR" ? 12 : part === "QUARTER" ? 3 : 0;
}

export const WEEK_PARTS = WEEKDAYS.map((name) => `WEEK(${name.toUpperCase()})`);
const FIRST_WEEKDAYS = new Map(WEEK_PARTS.map((part, index) => [part, index]));

function firstWeekday(part: string): number {
  return part === "WEEK" ? SUNDAY : (FIRST_WEEKDAYS.get(part) ?? MONDAY);
}

/** Counted from January of the year 0. */
function monthOf(days: number): number {
  const yearAndMonth = (civilFromDays(days) / 100) | 0;
  return ((yearAndMonth / 100) | 0) * 12 + (yearAndMonth % 100) - 1;
}

function startOfMonth(month: number): number {
  return month === 0 ? startOfYear(0) : daysFromCivil(0, month + 1, 1);
}

/** The days, weeks, months, quarters or years are numbered in order. This is the number of the one that has a day. */
function periodOf(days: number, part: string): number {
  if (part === "DAY") return days;
  const months = monthsIn(part);
  if (months > 0) return (monthOf(days) / months) | 0;
  return part === "ISOYEAR" ? isoYearOf(days) : Math.floor((days + 4 - firstWeekday(part)) / 7);
}

function startOfPeriod(period: number, part: string): number {
  if (part === "DAY") return period;
  const months = monthsIn(part);
  if (months > 0) return startOfMonth(period * months);
  return part === "ISOYEAR" ? startOfIsoYear(period) : period * 7 - 4 + firstWeekday(part);
}

export function extractFromDate(part: string, days: number): number {
  switch (part) {
    case "YEAR":
      return yearOf(days);
    case "MONTH":
      return (monthOf(days) % 12) + 1;
    case "DAY":
      return civilFromDays(days) % 100;
    case "DAYOFWEEK":
      return weekdayOf(days) + 1;
    case "DAYOFYEAR":
      return yearDayOf(days);
    case "QUARTER":
      return (periodOf(days, part) % 4) + 1;
    case "ISOWEEK":
      return isoWeekOf(days);
    case "ISOYEAR":
      return isoYearOf(days);
    default:
      return weekOf(days, firstWeekday(part));
  }
}

export function extractFromTime(part: string, time: Integer, zone: Zone = UTC): number {
  const seconds = localSeconds(time, zone);
  switch (part) {
    case "HOUR":
      return (secondOfDay(seconds) / 3600) | 0;
    case "MINUTE":
      return ((secondOfDay(seconds) / 60) | 0) % 60;
    case "SECOND":
      return secondOfDay(seconds) % 60;
    case "MILLISECOND":
      return (microsOf(time) / 1000) | 0;
    case "MICROSECOND":
      return microsOf(time);
    default:
      return extractFromDate(part, dayOf(seconds));
  }
}

export function truncateDate(days: number, part: string): number | null {
  return checkedDate(startOfPeriod(periodOf(days, part), part));
}

/** An hour that the clocks repeat stays two hours, while a day starts at its first midnight. */
export function truncateTime(time: Integer, part: string, zone: Zone = UTC): Integer | null {
  const unit = clockUnit(part);
  const local = localSeconds(time, zone);
  if (unit === 0) return checkedTime(zone.toUtc(startOfPeriod(periodOf(dayOf(local), part), part) * DAY), 0);
  if (unit >= 1e6) return checkedTime(secondsOf(time) - (secondOfDay(local) % ((unit / 1e6) | 0)), 0);
  const micros = microsOf(time) | 0;
  return timeOf(secondsOf(time), micros - (micros % (unit | 0)));
}

export function lastDay(days: number, part = "MONTH"): number | null {
  return checkedDate(startOfPeriod(periodOf(days, part) + 1, part) - 1);
}

export function lastDayOfDatetime(datetime: Integer, part?: string): number | null {
  return lastDay(datetimeToDate(datetime), part);
}

/** A day that the month lacks becomes its last. */
export function addToDate(days: number, count: Integer, part: string): number | null {
  const months = monthsIn(part);
  if (months === 0) return checkedDate(days + Number(count) * (part === "WEEK" ? 7 : 1));
  const sum = monthOf(days) + Number(count) * months;
  if (sum < 12 || sum >= 10_000 * 12) return raise(OUT_OF_RANGE);
  const year = (sum / 12) | 0;
  const month = (sum | 0) - year * 12 + 1;
  return daysFromCivil(year, month, Math.min(civilFromDays(days) % 100, daysInMonth(year, month)));
}

export function addToTime(time: Integer, count: Integer, part: string): Integer | null {
  const unit = fixedUnit(part);
  if (unit === 0) {
    const seconds = secondsOf(time);
    const days = addToDate(dayOf(seconds), count, part);
    return days === null ? null : timeOf(days * DAY + secondOfDay(seconds), microsOf(time));
  }
  if (typeof time === "number" && typeof count === "number") {
    // What a number holds exactly is within 286 years of 1970.
    const span = count * unit;
    if (Number.isSafeInteger(span) && Number.isSafeInteger(time + span)) return time + span;
  }
  const sum = BigInt(time) + BigInt(count) * BigInt(unit);
  return checkedTime(secondsOf(sum), microsOf(sum));
}

/** It goes round at midnight. */
export function addToClock(time: number, count: Integer, part: string): number {
  const unit = clockUnit(part);
  const perDay = DAY_MICROS / unit;
  const rest = typeof count === "number" ? count % perDay : Number(count % BigInt(perDay));
  return (time + rest * unit + DAY_MICROS) % DAY_MICROS;
}

export const subtractFromDate = (days: number, count: Integer, part: string): number | null =>
  addToDate(days, -count, part);
export const subtractFromTime = (time: Integer, count: Integer, part: string): Integer | null =>
  addToTime(time, -count, part);
export const subtractFromClock = (time: number, count: Integer, part: string): number => addToClock(time, -count, part);

/** How many starts of a part lie after `from`, up to `to`. */
export function dateDifference(to: number, from: number, part: string): number {
  return periodOf(to, part) - periodOf(from, part);
}

/** Counts as `dateDifference` does. */
export function datetimeDifference(to: Integer, from: Integer, part: string): Integer | null {
  if (clockUnit(part) === 0) return dateDifference(datetimeToDate(to), datetimeToDate(from), part);
  return timestampDifference(truncateTime(to, part) as Integer, truncateTime(from, part) as Integer, part);
}

/** How many whole parts fit between the two. */
export function timestampDifference(to: Integer, from: Integer, part: string): Integer | null {
  const unit = fixedUnit(part);
  if (typeof to === "number" && typeof from === "number" && Number.isSafeInteger(to - from)) {
    // A safe integer's quotient is never rounded up to a whole number. Adding 0 does away with -0.
    return Math.trunc((to - from) / unit) + 0;
  }
  return integerOf((BigInt(to) - BigInt(from)) / BigInt(unit));
}
