import { type Form, ZONE } from "./definition.ts";

export const TIME_ADDITIONS: readonly Form[] = [];
export const TIME_SUBTRACTIONS: readonly Form[] = [];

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
