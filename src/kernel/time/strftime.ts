import { civilFromDays, DAY, daysFromCivil, MONTHS, WEEKDAYS } from "./calendar.ts";
import { directiveFault, directivesOf } from "./directives.ts";
import type { Zone } from "./zone.ts";

interface Moment {
  epochSeconds: number;
  offset: number;
  days: number;
  year: number;
  month: number;
  day: number;
  second: number;
  micros: number;
}

const pad = (value: number, width: number, filler = "0"): string => String(value).padStart(width, filler);
const hour = ({ second }: Moment): number => Math.floor(second / 3600);
const weekday = ({ days }: Moment): number => (((days + 4) % 7) + 7) % 7;
const dayOfYear = ({ days, year }: Moment): number => days - daysFromCivil(year, 1, 1);

/** An ISO week belongs to the year of its Thursday. */
function isoWeek(moment: Moment): { year: number; week: number } {
  const thursday = moment.days - ((weekday(moment) + 6) % 7) + 3;
  const year = Math.floor(civilFromDays(thursday) / 10_000);
  return { year, week: Math.floor((thursday - daysFromCivil(year, 1, 1)) / 7) + 1 };
}

function offsetText({ offset }: Moment, colon: string): string {
  const minutes = Math.floor(Math.abs(offset) / 60);
  return `${offset < 0 ? "-" : "+"}${pad(Math.floor(minutes / 60), 2)}${colon}${pad(minutes % 60, 2)}`;
}

/** For each directive, the seconds of a day within which it cannot change (0 below a second), and its text. */
const WRITERS: Record<string, [grain: number, write: (moment: Moment, modifier: string) => string]> = {
  Y: [DAY, ({ year }) => pad(year, 4)],
  y: [DAY, ({ year }) => pad(year % 100, 2)],
  m: [DAY, ({ month }) => pad(month, 2)],
  b: [DAY, ({ month }) => MONTHS[month - 1].slice(0, 3)],
  B: [DAY, ({ month }) => MONTHS[month - 1]],
  d: [DAY, ({ day }) => pad(day, 2)],
  e: [DAY, ({ day }) => pad(day, 2, " ")],
  j: [DAY, (moment) => pad(dayOfYear(moment) + 1, 3)],
  a: [DAY, (moment) => WEEKDAYS[weekday(moment)].slice(0, 3)],
  A: [DAY, (moment) => WEEKDAYS[weekday(moment)]],
  u: [DAY, (moment) => String(weekday(moment) || 7)],
  w: [DAY, (moment) => String(weekday(moment))],
  G: [DAY, (moment) => pad(isoWeek(moment).year, 4)],
  V: [DAY, (moment) => pad(isoWeek(moment).week, 2)],
  U: [DAY, (moment) => pad(Math.floor((dayOfYear(moment) + 7 - weekday(moment)) / 7), 2)],
  W: [DAY, (moment) => pad(Math.floor((dayOfYear(moment) + 7 - ((weekday(moment) + 6) % 7)) / 7), 2)],
  z: [DAY, offsetText],
  H: [3600, (moment) => pad(hour(moment), 2)],
  k: [3600, (moment) => pad(hour(moment), 2, " ")],
  I: [3600, (moment) => pad(hour(moment) % 12 || 12, 2)],
  l: [3600, (moment) => pad(hour(moment) % 12 || 12, 2, " ")],
  p: [3600, (moment) => (hour(moment) < 12 ? "AM" : "PM")],
  M: [60, ({ second }) => pad(Math.floor(second / 60) % 60, 2)],
  S: [1, ({ second }) => pad(second % 60, 2)],
  s: [1, ({ epochSeconds }) => String(epochSeconds)],
  f: [0, ({ micros }) => pad(micros, 6)],
  L: [0, ({ micros }) => pad(micros, 6).slice(0, 3)],
  N: [0, ({ micros }, digits) => `${pad(micros, 6)}000`.slice(0, Number(digits || 9))],
};

export interface TimeWriter {
  /** Local times of one day and offset give the same text within a span of this many seconds; 0 if never. */
  readonly grain: number;
  write(epochSeconds: number, micros: number, zone: Zone): string;
}

export function timeWriter(pattern: string): TimeWriter {
  const directives = directivesOf(pattern);
  return {
    grain: Math.min(DAY, ...directives.map(({ letter }) => (letter ? WRITERS[letter][0] : DAY))),
    write(epochSeconds, micros, zone) {
      const offset = zone.offsetAt(epochSeconds);
      const days = Math.floor((epochSeconds + offset) / DAY);
      const date = civilFromDays(days);
      const [year, month, day] = [Math.floor(date / 10_000), Math.floor(date / 100) % 100, date % 100];
      const second = epochSeconds + offset - days * DAY;
      const moment = { epochSeconds, offset, days, year, month, day, second, micros };
      let result = "";
      for (const { letter, modifier, text } of directives) {
        const written = letter ? WRITERS[letter][1](moment, modifier) : text;
        result += modifier === "-" ? String(Number(written)) : written;
      }
      return result;
    },
  };
}

export function strftime(pattern: string, epochSeconds: number, micros: number, zone: Zone): string {
  return timeWriter(pattern).write(epochSeconds, micros, zone);
}

export function strftimeFault(pattern: string): string | undefined {
  return directiveFault(directivesOf(pattern), Object.keys(WRITERS).join(""));
}
