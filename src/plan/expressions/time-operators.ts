import { type Form, ZONE } from "./definition.ts";
import { CLOCK_PARTS, DATE_SPANS } from "./time-forms.ts";

/** A timestamp has no calendar, and so no months. A date counts as its midnight. */
const INTERVALS = [
  { type: "datetime", parts: [...CLOCK_PARTS, ...DATE_SPANS] },
  { type: "timestamp", parts: [...CLOCK_PARTS, "DAY", "WEEK"] },
] as const;

export const TIME_ADDITIONS: readonly Form[] = [
  { takes: ["date", "integer"], gives: "date", run: ([date, days], js) => js.call("addToDate", date, days, "DAY") },
  { takes: ["integer", "date"], gives: "date", run: ([days, date], js) => js.call("addToDate", date, days, "DAY") },
  ...INTERVALS.flatMap(({ type, parts }): Form[] => [
    { takes: [type, "interval"], gives: type, parts, run: "addToTime" },
    {
      takes: ["interval", type],
      gives: type,
      parts,
      run: ([count, part, time], js) => js.call("addToTime", time, count, part),
    },
  ]),
];

export const TIME_SUBTRACTIONS: readonly Form[] = [
  {
    takes: ["date", "integer"],
    gives: "date",
    run: ([date, days], js) => js.call("subtractFromDate", date, days, "DAY"),
  },
  ...INTERVALS.map(({ type, parts }): Form => ({
    takes: [type, "interval"],
    gives: type,
    parts,
    run: "subtractFromTime",
  })),
];

export const TIME_CASTS: readonly Form[] = [
  { takes: ["date"], gives: "date", run: ([date]) => date },
  { takes: ["datetime"], gives: "date", run: "datetimeToDate" },
  { takes: ["timestamp", ZONE], gives: "date", run: "timestampToDate" },
  { takes: ["string"], gives: "date", run: "stringToDate" },
  { takes: ["datetime"], gives: "datetime", run: ([datetime]) => datetime },
  { takes: ["date"], gives: "datetime", run: "dateToDatetime" },
  { takes: ["timestamp", ZONE], gives: "datetime", run: "timestampToDatetime" },
  { takes: ["string"], gives: "datetime", run: "stringToDatetime" },
  { takes: ["time"], gives: "time", run: ([time]) => time },
  { takes: ["datetime"], gives: "time", run: "datetimeToTime" },
  { takes: ["timestamp", ZONE], gives: "time", run: "timestampToTime" },
  { takes: ["string"], gives: "time", run: "stringToTime" },
  { takes: ["timestamp"], gives: "timestamp", run: ([timestamp]) => timestamp },
  { takes: ["date", ZONE], gives: "timestamp", run: "dateToTimestamp" },
  { takes: ["datetime", ZONE], gives: "timestamp", run: "datetimeToTimestamp" },
  { takes: ["string", ZONE], gives: "timestamp", run: "stringToTimestamp" },
  { takes: ["date"], gives: "string", run: "dateToString" },
  { takes: ["datetime"], gives: "string", run: "datetimeToString" },
  { takes: ["time"], gives: "string", run: "timeToString" },
  { takes: ["timestamp", ZONE], gives: "string", run: "timestampToString" },
];
