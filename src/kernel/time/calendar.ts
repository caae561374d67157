export const DAY = 86_400;
/** 0001-01-01 and 9999-12-31, in days since the epoch. */
export const FIRST_DAY = -719_162;
export const LAST_DAY = 2_932_896;

export const MONTHS = "January February March April May June July August September October November December".split(
  " ",
);
export const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");

/** Years are counted from March here, so that a leap day is the last of its year. */
function marchFirst(year: number): number {
  return year * 365 + (year >> 2) - ((year / 100) | 0) + ((year / 400) | 0) - 719_468;
}

/** Days since the epoch, for years from 1 on. */
export function daysFromCivil(year: number, month: number, day: number): number {
  const sinceMarch = month > 2 ? month - 3 : month + 9;
  return marchFirst(month > 2 ? year : year - 1) + (((153 * sinceMarch + 2) / 5) | 0) + day - 1;
}

/** The date as the number YYYYMMDD. */
export function civilFromDays(days: number): number {
  let year = (((days + 719_468) * 400 + 591) / 146_097) | 0;
  if (marchFirst(year) > days) year--;
  const dayOfYear = days - marchFirst(year);
  const sinceMarch = ((5 * dayOfYear + 2) / 153) | 0;
  const day = dayOfYear - (((153 * sinceMarch + 2) / 5) | 0) + 1;
  return (
    (sinceMarch < 10 ? year * 10_000 + (sinceMarch + 3) * 100 : (year + 1) * 10_000 + (sinceMarch - 9) * 100) + day
  );
}

export function daysInMonth(year: number, month: number): number {
  if (month !== 2) return 30 + ((month + (month >> 3)) & 1);
  return year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0) ? 29 : 28;
}
