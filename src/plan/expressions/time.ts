import { sql } from "../../base/googlesql.ts";
import type { TimeType } from "../../kernel/time/canonical.ts";
import { type Definition, type Form, IMPLIED_ZONE, type KernelName, ZONE } from "./definition.ts";
import { JSON_TO_STRING } from "./text-forms.ts";
import { CLOCK_PARTS, PERIODS } from "./time-forms.ts";
import { TIME_CASTS } from "./time-operators.ts";

export * from "./time-arithmetic.ts";
export * from "./time-formats.ts";

const DATE_PARTS = [...PERIODS, "DAYOFWEEK", "DAYOFYEAR"];

/** The forms that do what CAST does. */
function casts(to: TimeType | "string", ...from: (TimeType | "string")[]): Form[] {
  return from.flatMap((type) => TIME_CASTS.filter(({ takes, gives }) => takes[0] === type && gives === to));
}

export const DATE: Definition = {
  usage: "DATE(timestamp[, zone]), DATE(datetime), DATE(text), DATE(year, month, day)",
  does: "The date.",
  example: ["DATE(TIMESTAMP '2024-03-01 02:00:00Z', 'America/New_York')", "DATE '2024-02-29'"],
  forms: [
    ...casts("date", "timestamp", "datetime", "date"),
    { takes: ["string", IMPLIED_ZONE], gives: "date", run: "timestampStringToDate" },
    { takes: ["integer", "integer", "integer"], gives: "date", run: "makeDate" },
  ],
};

export const DATETIME: Definition = {
  usage:
    "DATETIME(timestamp[, zone]), DATETIME(date[, time]), DATETIME(text), DATETIME(year, month, day, hour, minute, second)",
  does: "The date and the time of day, in no zone.",
  example: ["DATETIME(TIMESTAMP '2024-03-01 02:00:00Z', 'Asia/Tokyo')", "DATETIME '2024-03-01 11:00:00'"],
  forms: [
    ...casts("datetime", "timestamp", "date", "datetime", "string"),
    { takes: ["date", "time"], gives: "datetime", run: "dateAtTime" },
    { takes: Array<"integer">(6).fill("integer"), gives: "datetime", run: "makeDatetime" },
  ],
};

export const TIME: Definition = {
  usage: "TIME(timestamp[, zone]), TIME(datetime), TIME(hour, minute, second)",
  does: "The time of day.",
  example: ["TIME(TIMESTAMP '2024-03-01 02:00:00Z', '+05:30')", "TIME '07:30:00'"],
  forms: [
    ...casts("time", "timestamp", "datetime", "time"),
    { takes: ["integer", "integer", "integer"], gives: "time", run: "makeTime" },
  ],
};

export const TIMESTAMP: Definition = {
  usage: "TIMESTAMP(text[, zone]), TIMESTAMP(date[, zone]), TIMESTAMP(datetime[, zone])",
  does:
    "The instant. Text may name its own zone, unless the call gives one. A time that the clocks repeat is the " +
    "earlier one, and one that they skip moves on by the length of the gap.",
  example: ["TIMESTAMP('2024-03-01 11:00:00', 'Asia/Tokyo')", "TIMESTAMP '2024-03-01 02:00:00Z'"],
  forms: [
    { takes: ["string", IMPLIED_ZONE], gives: "timestamp", run: "stringToTimestamp" },
    {
      takes: ["string", { name: ZONE.name, prepare: ZONE.prepare }],
      gives: "timestamp",
      run: "localStringToTimestamp",
    },
    ...casts("timestamp", "date", "datetime", "timestamp"),
  ],
};

export const STRING: Definition = {
  usage: "STRING(timestamp[, zone]), STRING(json)",
  does: "A timestamp, or any other time, as CAST spells it. Of JSON, the string that it is: other JSON is an error.",
  example: ["STRING(TIMESTAMP '2024-03-01 02:00:00Z', 'Asia/Tokyo')", "'2024-03-01 11:00:00+09'"],
  forms: [...casts("string", "date", "timestamp", "datetime", "time"), JSON_TO_STRING],
};

/** `EXTRACT(DATE FROM …)` and its like. */
function extraction(type: TimeType, from: "datetime" | "timestamp"): Form {
  const [{ takes, run }] = casts(type, from);
  return {
    takes: ["part", ...takes],
    gives: type,
    parts: [type.toUpperCase()],
    run: ([, ...args], js) => js.call(run as KernelName, ...args),
  };
}

export const EXTRACT: Definition = {
  operator: "EXTRACT",
  usage: "EXTRACT(part FROM time [AT TIME ZONE zone])",
  does:
    "A part as a number: `MICROSECOND`, `MILLISECOND`, `SECOND`, `MINUTE`, `HOUR`, `DAY`, `DAYOFWEEK` (1 is Sunday), " +
    "`DAYOFYEAR`, `WEEK` (from Sunday), `WEEK(MONDAY)` and its like, `ISOWEEK`, `MONTH`, `QUARTER`, `YEAR` or " +
    "`ISOYEAR`. The parts `DATE`, `DATETIME` and `TIME` give those types.",
  example: ["EXTRACT(HOUR FROM TIMESTAMP '2024-03-01 02:00:00Z' AT TIME ZONE 'Asia/Tokyo')", "11"],
  forms: [
    {
      takes: ["part", "timestamp", ZONE],
      gives: "integer",
      parts: [...CLOCK_PARTS, ...DATE_PARTS],
      run: "extractFromTime",
    },
    { takes: ["part", "datetime"], gives: "integer", parts: [...CLOCK_PARTS, ...DATE_PARTS], run: "extractFromTime" },
    { takes: ["part", "date"], gives: "integer", parts: DATE_PARTS, run: "extractFromDate" },
    { takes: ["part", "time"], gives: "integer", parts: CLOCK_PARTS, run: "extractFromTime" },
    ...(["date", "datetime", "time"] as const).map((type) => extraction(type, "timestamp")),
    ...(["date", "time"] as const).map((type) => extraction(type, "datetime")),
  ],
  sql: ([part, time, ...zone]) =>
    zone.length > 0 ? sql`EXTRACT(${part} FROM ${time} AT TIME ZONE ${zone[0]})` : sql`EXTRACT(${part} FROM ${time})`,
};

export const UNIX_DATE: Definition = {
  usage: "UNIX_DATE(date)",
  does: "The days since 1970.",
  example: ["UNIX_DATE(DATE '1970-02-01')", "31"],
  forms: [{ takes: ["date"], gives: "integer", run: ([days]) => days }],
};

export const DATE_FROM_UNIX_DATE: Definition = {
  usage: "DATE_FROM_UNIX_DATE(days)",
  does: "The date so many days after the start of 1970.",
  example: ["DATE_FROM_UNIX_DATE(31)", "DATE '1970-02-01'"],
  forms: [{ takes: ["integer"], gives: "date", run: "dateFromUnix" }],
};

const EPOCH_EXAMPLE = "TIMESTAMP '2001-09-09 01:46:40Z'";

function toCount(name: string, part: string, count: string, run: Form["run"]): Definition {
  return {
    usage: `${name}(timestamp)`,
    does: `The whole ${part.toLowerCase()}s since 1970.`,
    example: [`${name}(${EPOCH_EXAMPLE})`, count],
    forms: [{ takes: ["timestamp"], gives: "integer", run }],
  };
}

function fromCount(name: string, part: string, count: string): Definition {
  return {
    usage: `${name}(count)`,
    does: `The timestamp so many ${part.toLowerCase()}s after the start of 1970.`,
    example: [`${name}(${count})`, EPOCH_EXAMPLE],
    forms: [{ takes: ["integer"], gives: "timestamp", run: ([given], js) => js.call("addToTime", 0, given, part) }],
  };
}

export const UNIX_SECONDS = toCount("UNIX_SECONDS", "SECOND", "1000000000", "unixSeconds");
export const UNIX_MILLIS = toCount("UNIX_MILLIS", "MILLISECOND", "1000000000000", "unixMillis");
export const UNIX_MICROS = toCount("UNIX_MICROS", "MICROSECOND", "1000000000000000", ([micros]) => micros);
export const TIMESTAMP_SECONDS = fromCount("TIMESTAMP_SECONDS", "SECOND", "1000000000");
export const TIMESTAMP_MILLIS = fromCount("TIMESTAMP_MILLIS", "MILLISECOND", "1000000000000");
export const TIMESTAMP_MICROS = fromCount("TIMESTAMP_MICROS", "MICROSECOND", "1000000000000000");
