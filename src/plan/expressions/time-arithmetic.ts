import { type Definition, type KernelName, ZONE } from "./definition.ts";
import { CLOCK_PARTS, DATE_SPANS, type Family, member, PERIODS } from "./time-forms.ts";

const DATETIME_PERIODS = [...CLOCK_PARTS, ...PERIODS];
const TIMESTAMP_SPANS = [...CLOCK_PARTS, "DAY"];

const TRUNCATIONS: Family = {
  date: { takes: ["date", "part"], gives: "date", parts: PERIODS, run: "truncateDate" },
  datetime: { takes: ["datetime", "part"], gives: "datetime", parts: DATETIME_PERIODS, run: "truncateTime" },
  timestamp: { takes: ["timestamp", "part", ZONE], gives: "timestamp", parts: DATETIME_PERIODS, run: "truncateTime" },
  time: { takes: ["time", "part"], gives: "time", parts: CLOCK_PARTS, run: "truncateTime" },
};

export const DATE_TRUNC = member(
  TRUNCATIONS,
  "date",
  "DATE_TRUNC(date, part)",
  "The first day of its `WEEK`, `WEEK(MONDAY)`, `ISOWEEK`, `MONTH`, `QUARTER`, `YEAR` or `ISOYEAR`.",
  ["DATE_TRUNC(DATE '2024-05-17', QUARTER)", "DATE '2024-04-01'"],
);
export const DATETIME_TRUNC = member(
  TRUNCATIONS,
  "datetime",
  "DATETIME_TRUNC(datetime, part)",
  "The start of its `SECOND`, `HOUR`, `DAY`, `MONTH` and so on.",
  ["DATETIME_TRUNC(DATETIME '2024-05-17 10:05:03', HOUR)", "DATETIME '2024-05-17 10:00:00'"],
);
export const TIMESTAMP_TRUNC = member(
  TRUNCATIONS,
  "timestamp",
  "TIMESTAMP_TRUNC(timestamp, part[, zone])",
  "The start of its `SECOND`, `HOUR`, `DAY`, `MONTH` and so on, by the zone's clocks.",
  ["TIMESTAMP_TRUNC(TIMESTAMP '2024-05-17 10:05:03Z', DAY, 'Asia/Tokyo')", "TIMESTAMP '2024-05-16 15:00:00Z'"],
);
export const TIME_TRUNC = member(
  TRUNCATIONS,
  "time",
  "TIME_TRUNC(time, part)",
  "The start of its `MILLISECOND`, `SECOND`, `MINUTE` or `HOUR`.",
  ["TIME_TRUNC(TIME '10:05:03', MINUTE)", "TIME '10:05:00'"],
);

function shifts(ofDate: KernelName, ofTime: KernelName, ofClock: KernelName): Family {
  return {
    date: { takes: ["date", "interval"], gives: "date", parts: DATE_SPANS, run: ofDate },
    datetime: {
      takes: ["datetime", "interval"],
      gives: "datetime",
      parts: [...CLOCK_PARTS, ...DATE_SPANS],
      run: ofTime,
    },
    timestamp: { takes: ["timestamp", "interval"], gives: "timestamp", parts: TIMESTAMP_SPANS, run: ofTime },
    time: { takes: ["time", "interval"], gives: "time", parts: CLOCK_PARTS, run: ofClock },
  };
}

const ADDITIONS = shifts("addToDate", "addToTime", "addToClock");
const SUBTRACTIONS = shifts("subtractFromDate", "subtractFromTime", "subtractFromClock");

export const DATE_ADD = member(
  ADDITIONS,
  "date",
  "DATE_ADD(date, INTERVAL n part)",
  "Later by days, weeks, months, quarters or years. A day that the month lacks becomes its last.",
  ["DATE_ADD(DATE '2024-01-31', INTERVAL 1 MONTH)", "DATE '2024-02-29'"],
);
export const DATETIME_ADD = member(
  ADDITIONS,
  "datetime",
  "DATETIME_ADD(datetime, INTERVAL n part)",
  "Later by anything from microseconds to years.",
  ["DATETIME_ADD(DATETIME '2024-05-17 23:00:00', INTERVAL 90 MINUTE)", "DATETIME '2024-05-18 00:30:00'"],
);
export const TIMESTAMP_ADD = member(
  ADDITIONS,
  "timestamp",
  "TIMESTAMP_ADD(timestamp, INTERVAL n part)",
  "Later by anything from microseconds to days of 24 hours.",
  ["TIMESTAMP_ADD(TIMESTAMP '2024-05-17 10:00:00Z', INTERVAL 1500 MILLISECOND)", "TIMESTAMP '2024-05-17 10:00:01.5Z'"],
);
export const TIME_ADD = member(
  ADDITIONS,
  "time",
  "TIME_ADD(time, INTERVAL n part)",
  "Later, going round at midnight.",
  ["TIME_ADD(TIME '23:00:00', INTERVAL 2 HOUR)", "TIME '01:00:00'"],
);

export const DATE_SUB = member(SUBTRACTIONS, "date", "DATE_SUB(date, INTERVAL n part)", "The opposite of `DATE_ADD`.", [
  "DATE_SUB(DATE '2024-03-01', INTERVAL 1 DAY)",
  "DATE '2024-02-29'",
]);
export const DATETIME_SUB = member(
  SUBTRACTIONS,
  "datetime",
  "DATETIME_SUB(datetime, INTERVAL n part)",
  "The opposite of `DATETIME_ADD`.",
  ["DATETIME_SUB(DATETIME '2024-02-29 10:00:00', INTERVAL 1 YEAR)", "DATETIME '2023-02-28 10:00:00'"],
);
export const TIMESTAMP_SUB = member(
  SUBTRACTIONS,
  "timestamp",
  "TIMESTAMP_SUB(timestamp, INTERVAL n part)",
  "The opposite of `TIMESTAMP_ADD`.",
  ["TIMESTAMP_SUB(TIMESTAMP '2024-05-17 10:00:00Z', INTERVAL 7 DAY)", "TIMESTAMP '2024-05-10 10:00:00Z'"],
);
export const TIME_SUB = member(SUBTRACTIONS, "time", "TIME_SUB(time, INTERVAL n part)", "The opposite of `TIME_ADD`.", [
  "TIME_SUB(TIME '00:10:00', INTERVAL 20 MINUTE)",
  "TIME '23:50:00'",
]);

const DIFFERENCES: Family = {
  date: { takes: ["date", "date", "part"], gives: "integer", parts: PERIODS, run: "dateDifference" },
  datetime: {
    takes: ["datetime", "datetime", "part"],
    gives: "integer",
    parts: DATETIME_PERIODS,
    run: "datetimeDifference",
  },
  timestamp: {
    takes: ["timestamp", "timestamp", "part"],
    gives: "integer",
    parts: TIMESTAMP_SPANS,
    run: "timestampDifference",
  },
  time: { takes: ["time", "time", "part"], gives: "integer", parts: CLOCK_PARTS, run: "datetimeDifference" },
};

export const DATE_DIFF = member(
  DIFFERENCES,
  "date",
  "DATE_DIFF(later, earlier, part)",
  "How many times a new day, week, month, quarter or year starts between two dates.",
  ["DATE_DIFF(DATE '2024-02-01', DATE '2024-01-31', MONTH)", "1"],
);
export const DATETIME_DIFF = member(
  DIFFERENCES,
  "datetime",
  "DATETIME_DIFF(later, earlier, part)",
  "How many times a new part starts between two datetimes.",
  ["DATETIME_DIFF(DATETIME '2024-05-17 11:00:00', DATETIME '2024-05-17 10:59:00', HOUR)", "1"],
);
export const TIMESTAMP_DIFF = member(
  DIFFERENCES,
  "timestamp",
  "TIMESTAMP_DIFF(later, earlier, part)",
  "How many whole parts, from microseconds to days of 24 hours, fit between two timestamps.",
  ["TIMESTAMP_DIFF(TIMESTAMP '2024-05-17 11:00:00Z', TIMESTAMP '2024-05-17 10:59:00Z', HOUR)", "0"],
);
export const TIME_DIFF = member(
  DIFFERENCES,
  "time",
  "TIME_DIFF(later, earlier, part)",
  "How many times a new part starts between two times of day.",
  ["TIME_DIFF(TIME '15:30:00', TIME '14:35:00', MINUTE)", "55"],
);

const LONG_PERIODS = PERIODS.filter((part) => part !== "DAY");

export const LAST_DAY: Definition = {
  usage: "LAST_DAY(date[, part])",
  does: "The last day of the month, or of another part, that has a date or a datetime.",
  example: ["LAST_DAY(DATE '2024-02-10')", "DATE '2024-02-29'"],
  forms: [
    { takes: ["date"], gives: "date", run: "lastDay" },
    { takes: ["date", "part"], gives: "date", parts: LONG_PERIODS, run: "lastDay" },
    { takes: ["datetime"], gives: "date", run: "lastDayOfDatetime" },
    { takes: ["datetime", "part"], gives: "date", parts: LONG_PERIODS, run: "lastDayOfDatetime" },
  ],
};
