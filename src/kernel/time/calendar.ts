export const DAY = 86_400;
/** 0001-01-01 and 9999-12-31, in days since the epoch. */
export const FIRST_DAY = -719_162;
export const LAST_DAY = 2_932_896;

export const MONTHS = "January February March April May June July August September October November December".split(
  " ",
);
export const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");

// Years are counted from March here, so that a leap day is the last of its year. With nothing negative and no
// branches, each division compiles to a multiplication.
const DAYS_BEFORE_EPOCH = 719_468;

/** Days since the epoch, for years from 1 on. */
export function daysFromCivil(year: number, month: number, day: number): number {
  const months = (year * 12 + month - 3) >>> 0;
  const years = (months / 12) >>> 0;
  const centuries = (years / 100) >>> 0;
  const dayOfYear = ((979 * (months - years * 12) + 15) >> 5) + day - 1;
  return (years * 365 + (years >> 2) - centuries + (centuries >> 2) + dayOfYear - DAYS_BEFORE_EPOCH) | 0;
}

/** The date as the number YYYYMMDD. */
export function civilFromDays(days: number): number {
  const quarterDays = ((days + DAYS_BEFORE_EPOCH) * 4 + 3) >>> 0;
  const centuries = (quarterDays / 146_097) >>> 0;
  const inCentury = ((quarterDays - centuries * 146_097) | 3) >>> 0;
  const years = (inCentury / 1461) >>> 0;
  const dayOfYear = (inCentury - years * 1461) >> 2;
  const sinceMarch = ((5 * dayOfYear + 2) / 153) >>> 0;
  const day = dayOfYear - ((979 * sinceMarch + 15) >> 5) + 1;
  const isNextYear = (sinceMarch + 6) >> 4;
  return ((centuries * 100 + years + isNextYear) * 10_000 + (sinceMarch + 3 - 12 * isNextYear) * 100 + day) | 0;
}

export function isDate(year: number, month: number, day: number): boolean {
  return month >= 1 && month <= 12 && day >= 1 && (day <= 28 || day <= daysInMonth(year, month));
}

export function daysInMonth(year: number, month: number): number {
  if (month !== 2) return 30 + ((month + (month >> 3)) & 1);
  return year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0) ? 29 : 28;
}

export const SUNDAY = 0;
export const MONDAY = 1;

/** How many days lie before this one in its week, which starts on `first`. Day 0 was a Thursday. */
export function weekdayOf(days: number, first = SUNDAY): number {
  return (days + 7 * DAYS_BEFORE_EPOCH + 4 - first) % 7;
}

export function yearOf(days: number): number {
  return (civilFromDays(days) / 10_000) | 0;
}

/** Also for the year 0, which an offset can reach: the calendar repeats every 400 years. */
export function startOfYear(year: number): number {
  return daysFromCivil(year + 400, 1, 1) - 146_097;
}

/** From 1. */
export function yearDayOf(days: number): number {
  return days - startOfYear(yearOf(days)) + 1;
}

/** The days before the year's first `first` are in week 0. */
export function weekOf(days: number, first: number): number {
  return ((yearDayOf(days) + 6 - weekdayOf(days, first)) / 7) | 0;
}

/** An ISO week belongs to the year of its Thursday. */
export function isoYearOf(days: number): number {
  return yearOf(days - weekdayOf(days, MONDAY) + 3);
}

export function startOfIsoYear(year: number): number {
  const fourth = startOfYear(year) + 3;
  return fourth - weekdayOf(fourth, MONDAY);
}

/** From 1. */
export function isoDayOf(days: number): number {
  return days - startOfIsoYear(isoYearOf(days)) + 1;
}

export function isoWeekOf(days: number): number {
  return ((isoDayOf(days) + 6) / 7) | 0;
}
