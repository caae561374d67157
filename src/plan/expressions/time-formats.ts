import { type Definition, type KernelName, type Prepared, ZONE } from "./definition.ts";
import { type Family, member } from "./time-forms.ts";

const format = (prepare: KernelName): Prepared => ({ name: "format", prepare });

const FORMATS: Family = {
  date: { takes: [format("dateFormat"), "date"], gives: "string", run: "formatDate" },
  datetime: { takes: [format("datetimeFormat"), "datetime"], gives: "string", run: "formatTime" },
  timestamp: { takes: [format("timestampFormat"), "timestamp", ZONE], gives: "string", run: "formatTime" },
  time: { takes: [format("timeFormat"), "time"], gives: "string", run: "formatTime" },
};

export const FORMAT_DATE = member(
  FORMATS,
  "date",
  "FORMAT_DATE(format, date)",
  "A date as text, by `%Y %y %C %Q %m %b %B %d %e %j %a %A %u %w %U %W %F %D %x`, the ISO year's `%G %g %V %J`, and " +
    "`%E4Y` for a year padded to four digits. `%-d` leaves out a number's padding.",
  ["FORMAT_DATE('%a %-d %b %Y', DATE '2024-03-01')", "'Fri 1 Mar 2024'"],
);
export const FORMAT_TIME = member(
  FORMATS,
  "time",
  "FORMAT_TIME(format, time)",
  "A time of day as text, by `%H %k %I %l %p %P %M %S %T %R %r %X`, and `%E3S` or `%E*S` for seconds with three or " +
    "all digits of their fraction.",
  ["FORMAT_TIME('%I:%M:%E3S %p', TIME '15:30:00.25')", "'03:30:00.250 PM'"],
);
export const FORMAT_DATETIME = member(
  FORMATS,
  "datetime",
  "FORMAT_DATETIME(format, datetime)",
  "A datetime as text, by the elements of dates and of times, `%c` and `%s`.",
  ["FORMAT_DATETIME('%F %R', DATETIME '2024-03-01 15:30:00')", "'2024-03-01 15:30'"],
);
export const FORMAT_TIMESTAMP = member(
  FORMATS,
  "timestamp",
  "FORMAT_TIMESTAMP(format, timestamp[, zone])",
  "A timestamp as text, by the elements of datetimes, `%z` (`+0900`), `%Ez` (`+09:00`) and `%Z` (`UTC+9`).",
  ["FORMAT_TIMESTAMP('%FT%T%Ez', TIMESTAMP '2024-03-01 02:00:00Z', 'Asia/Tokyo')", "'2024-03-01T11:00:00+09:00'"],
);

export const PARSE_DATE: Definition = {
  usage: "PARSE_DATE(format, text)",
  does: "Reads a date, by the elements of `FORMAT_DATE`. What the format leaves out is taken from 1970-01-01.",
  example: ["PARSE_DATE('%d/%m/%Y', '01/03/2024')", "DATE '2024-03-01'"],
  forms: [{ takes: [format("dateParser"), "string"], gives: "date", run: "parseDate" }],
};

export const PARSE_TIME: Definition = {
  usage: "PARSE_TIME(format, text)",
  does: "Reads a time of day, by the elements of `FORMAT_TIME`.",
  example: ["PARSE_TIME('%I:%M %p', '3:30 pm')", "TIME '15:30:00'"],
  forms: [{ takes: [format("timeParser"), "string"], gives: "time", run: "parseTime" }],
};

export const PARSE_DATETIME: Definition = {
  usage: "PARSE_DATETIME(format, text)",
  does: "Reads a datetime, by the elements of `FORMAT_DATETIME`.",
  example: ["PARSE_DATETIME('%Y%m%d%H%M', '202403011530')", "DATETIME '2024-03-01 15:30:00'"],
  forms: [{ takes: [format("datetimeParser"), "string"], gives: "datetime", run: "parseTimestamp" }],
};

export const PARSE_TIMESTAMP: Definition = {
  usage: "PARSE_TIMESTAMP(format, text[, zone])",
  does: "Reads a timestamp, by the elements of `FORMAT_TIMESTAMP`. `zone` is for text that names none.",
  example: ["PARSE_TIMESTAMP('%d/%b/%Y:%T %z', '01/Mar/2024:11:00:00 +0900')", "TIMESTAMP '2024-03-01 02:00:00Z'"],
  forms: [{ takes: [format("timestampParser"), "string", ZONE], gives: "timestamp", run: "parseTimestamp" }],
};
