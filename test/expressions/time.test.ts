import { describe, expect, test } from "vitest";
import { convert } from "../support/converter.ts";
import { evaluate } from "./evaluate.ts";

/** Each expression gives the value that a row in JSON lines has, or an error that fits a pattern. */
function gives(cases: Record<string, string | number | bigint | RegExp>, timezone?: string): void {
  test.for(Object.entries(cases))("%s", ([expression, expected]) => {
    const { json, error } = evaluate(expression, { timezone });
    if (expected instanceof RegExp) expect(error).toMatch(expected);
    else expect(json ?? error).toBe(typeof expected === "string" ? JSON.stringify(expected) : String(expected));
  });
}

/** Text that `check` cannot see, so that its faults show in the row. */
const late = (text: string): string => `LEFT('${text}', 99)`;
const OUT_OF_RANGE = /years run from 1 to 9999/;

describe("CAST", () => {
  gives({
    "CAST('2020-1-2t3:4:5.06z' AS TIMESTAMP)": "2020-01-02T03:04:05.06Z",
    "CAST('2020-01-02 03:04:05-8:30' AS TIMESTAMP)": "2020-01-02T11:34:05Z",
    "CAST('2020-01-02 03:04:05 Asia/Tokyo' AS TIMESTAMP)": "2020-01-01T18:04:05Z",
    "CAST('2020-01-02 03:04:05 UTC+9' AS TIMESTAMP)": "2020-01-01T18:04:05Z",
    "CAST('2020-01-02 +09' AS TIMESTAMP)": "2020-01-01T15:00:00Z",
    "CAST('10000-01-01 00:00:00+01' AS TIMESTAMP)": "9999-12-31T23:00:00Z",
    "CAST('0000-12-31 23:00:00-02' AS TIMESTAMP)": "0001-01-01T01:00:00Z",
    "CAST('2016-12-31 23:59:60.5' AS DATETIME)": "2017-01-01T00:00:00",
    "CAST('23:59:60' AS TIME)": "00:00:00",
    [`CAST(${late("2020-01-02 03:04")} AS TIMESTAMP)`]: /is not a timestamp/,
    [`CAST(${late("2020-01-02 03:04:05 +09")} AS TIMESTAMP)`]: /is not a timestamp/,
    [`CAST(${late("2020-01-02 03:04:05+14:01")} AS TIMESTAMP)`]: /is not a timestamp/,
    [`CAST(${late("2020-01-02 03:04:05 PST")} AS TIMESTAMP)`]: /is not a timestamp/,
    [`CAST(${late("2020-01-02 03:04:05.1234567")} AS TIMESTAMP)`]: /is not a timestamp/,
    [`CAST(${late("0001-01-01 00:00:00+01")} AS TIMESTAMP)`]: OUT_OF_RANGE,
    [`CAST(${late("2020-01-02 03:04:05Z")} AS DATETIME)`]: /is not a datetime/,
    [`CAST(${late(" 2020-01-02")} AS DATE)`]: /is not a date/,
    [`CAST(${late("1900-02-29")} AS DATE)`]: /is not a date/,
    [`CAST(${late("24:00:00")} AS TIME)`]: /is not a time/,
    "CAST(TIMESTAMP '1969-12-31 23:59:59.9Z' AS STRING)": "1969-12-31 23:59:59.900+00",
    "CAST(DATETIME '9999-12-31 23:59:59.9999' AS STRING)": "9999-12-31 23:59:59.999900",
    "CAST(DATETIME '1969-12-31 23:59:59.999999' AS DATE)": "1969-12-31",
    "CAST(DATETIME '0001-01-01 00:00:00.000001' AS TIME)": "00:00:00.000001",
  });
});

describe("zones", () => {
  gives({
    "TIMESTAMP('2020-11-01 01:30:00', 'America/Los_Angeles')": "2020-11-01T08:30:00Z",
    "TIMESTAMP('2020-03-08 02:30:00', 'America/Los_Angeles')": "2020-03-08T10:30:00Z",
    "TIMESTAMP(DATE '2018-11-04', 'America/Sao_Paulo')": "2018-11-04T03:00:00Z",
    "TIMESTAMP('2020-01-01 00:00:00Z', 'Asia/Tokyo' || '')": /without a zone/,
    "DATE(TIMESTAMP '2011-12-30 10:00:00Z', 'Pacific/Apia')": "2011-12-31",
    "DATE(TIMESTAMP '0001-01-01 00:00:00Z', '-08')": OUT_OF_RANGE,
    "DATE('2020-01-31 03:00:00Z', '-08')": "2020-01-30",
    "DATETIME(TIMESTAMP '1800-01-01 00:00:00Z', 'America/Los_Angeles')": "1799-12-31T16:07:02",
    "STRING(TIMESTAMP '1800-01-01 00:00:00Z', 'America/Los_Angeles')": "1799-12-31 16:08:00-07:52",
    "STRING(TIMESTAMP '9999-12-31 23:00:00Z', '+9')": "10000-01-01 08:00:00+09",
    "STRING(TIMESTAMP '2020-01-01 00:00:00Z', 'UTC-0030')": "2019-12-31 23:30:00-00:30",
    [`DATE(TIMESTAMP '2020-01-01 00:00:00Z', ${late("Mars/Olympus")})`]: /time zone/,
  });
});

describe("the job's zone is the default", () => {
  gives(
    {
      "TIMESTAMP '2020-01-01 00:00:00'": "2019-12-31T15:00:00Z",
      "TIMESTAMP('2020-01-01 00:00:00')": "2019-12-31T15:00:00Z",
      "TIMESTAMP('2020-01-01 00:00:00Z')": "2020-01-01T00:00:00Z",
      "DATE('2020-01-01 20:00:00Z')": "2020-01-02",
      "CAST(TIMESTAMP '2020-01-01 20:00:00Z' AS STRING)": "2020-01-02 05:00:00+09",
      "EXTRACT(HOUR FROM TIMESTAMP '2020-01-01 20:00:00Z')": 5,
      "EXTRACT(DATE FROM TIMESTAMP '2020-01-01 20:00:00Z')": "2020-01-02",
      "EXTRACT(HOUR FROM DATETIME '2020-01-01 20:00:00')": 20,
      "DATE_TRUNC(TIMESTAMP '2020-01-01 20:00:00Z', DAY)": "2020-01-01T15:00:00Z",
      "FORMAT_TIMESTAMP('%d %H %Z', TIMESTAMP '2020-01-01 20:00:00Z')": "02 05 UTC+9",
      "PARSE_TIMESTAMP('%F', '2020-01-01')": "2019-12-31T15:00:00Z",
      "PARSE_DATETIME('%F', '2020-01-01')": "2020-01-01T00:00:00",
    },
    "Asia/Tokyo",
  );
});

describe("times from numbers, and back", () => {
  gives({
    "DATE(2023, 2, 29)": /does not exist/,
    "DATE(9223372036854775807, 1, 1)": OUT_OF_RANGE,
    "DATETIME(2016, 12, 31, 23, 59, 60)": "2017-01-01T00:00:00",
    "DATETIME(DATE '9999-12-31', TIME '23:59:59.999999')": "9999-12-31T23:59:59.999999",
    "TIME(24, 0, 0)": /does not exist/,
    "UNIX_SECONDS(TIMESTAMP '1969-12-31 23:59:59.5Z')": -1,
    "UNIX_MILLIS(TIMESTAMP '1969-12-31 23:59:59.9995Z')": -1,
    "UNIX_MICROS(TIMESTAMP '9999-12-31 23:59:59.999999Z')": 253402300799999999n,
    "TIMESTAMP_MICROS(-62135596799999999)": "0001-01-01T00:00:00.000001Z",
    "TIMESTAMP_MILLIS(253402300799999)": "9999-12-31T23:59:59.999Z",
    "TIMESTAMP_SECONDS(253402300800)": OUT_OF_RANGE,
    "DATE_FROM_UNIX_DATE(-719163)": OUT_OF_RANGE,
  });
});

describe("parts", () => {
  gives({
    "EXTRACT(WEEK FROM DATE '2021-01-02')": 0,
    "EXTRACT(WEEK(SATURDAY) FROM DATE '2021-01-02')": 1,
    "EXTRACT(ISOWEEK FROM DATE '2021-01-03')": 53,
    "EXTRACT(ISOYEAR FROM DATE '2024-12-30')": 2025,
    "EXTRACT(DAYOFWEEK FROM DATE '0001-01-01')": 2,
    "EXTRACT(DAYOFYEAR FROM TIMESTAMP '0001-01-01 00:00:00Z' AT TIME ZONE '-08')": 366,
    "EXTRACT(MILLISECOND FROM TIMESTAMP '1969-12-31 23:59:59.123456Z')": 123,
    "EXTRACT(TIME FROM DATETIME '1969-12-31 23:59:59.5')": "23:59:59.5",
    "DATE_TRUNC(DATE '2021-01-03', ISOYEAR)": "2019-12-30",
    "DATE_TRUNC(DATE '1969-12-31', WEEK(THURSDAY))": "1969-12-25",
    "DATE_TRUNC(DATE '0001-01-01', WEEK)": OUT_OF_RANGE,
    "DATETIME_TRUNC(DATETIME '1969-12-31 23:59:59.999999', MILLISECOND)": "1969-12-31T23:59:59.999",
    "TIMESTAMP_TRUNC(TIMESTAMP '2020-11-01 09:30:00Z', HOUR, 'America/Los_Angeles')": "2020-11-01T09:00:00Z",
    "TIMESTAMP_TRUNC(TIMESTAMP '2020-01-01 00:10:00Z', HOUR, 'Asia/Kathmandu')": "2019-12-31T23:15:00Z",
    "TIMESTAMP_TRUNC(TIMESTAMP '2018-11-04 15:00:00Z', DAY, 'America/Sao_Paulo')": "2018-11-04T03:00:00Z",
    "TIMESTAMP_TRUNC(TIMESTAMP '2020-11-01 05:30:00Z', DAY, 'America/Havana')": "2020-11-01T04:00:00Z",
    "TIMESTAMP_TRUNC(TIMESTAMP '0001-01-01 00:00:00Z', YEAR, '-08')": OUT_OF_RANGE,
    "LAST_DAY(DATETIME '2020-11-30 12:00:00', ISOYEAR)": "2021-01-03",
    "LAST_DAY(DATE '9999-12-31', WEEK)": OUT_OF_RANGE,
  });
});

describe("arithmetic", () => {
  gives({
    "7 + DATE '2020-02-25' - 1": "2020-03-02",
    "DATE '2020-01-31' + INTERVAL 1 MONTH": "2020-02-29T00:00:00",
    "INTERVAL 1 WEEK + TIMESTAMP '2020-01-31 00:00:00Z'": "2020-02-07T00:00:00Z",
    "DATETIME '2020-05-31 10:00:00.5' - INTERVAL 1 QUARTER": "2020-02-29T10:00:00.5",
    "DATE_ADD(DATE '9999-12-31', INTERVAL 1 DAY)": OUT_OF_RANGE,
    "DATE_SUB(DATE '2020-01-01', INTERVAL -9223372036854775808 YEAR)": OUT_OF_RANGE,
    "TIMESTAMP_ADD(TIMESTAMP '2255-06-05 23:47:34.740991Z', INTERVAL 2 MICROSECOND)": "2255-06-05T23:47:34.740993Z",
    "TIMESTAMP_SUB(TIMESTAMP '2020-01-01 00:00:00Z', INTERVAL 9223372036854775807 DAY)": OUT_OF_RANGE,
    "TIME_ADD(TIME '01:00:00', INTERVAL 9223372036854775807 HOUR)": "08:00:00",
    "DATE_DIFF(DATE '2017-10-15', DATE '2017-10-14', WEEK)": 1,
    "DATE_DIFF(DATE '2017-10-15', DATE '2017-10-14', ISOWEEK)": 0,
    "DATE_DIFF(DATE '2014-12-30', DATE '2017-12-30', ISOYEAR)": -2,
    "DATETIME_DIFF(DATETIME '1970-01-01 00:00:00', DATETIME '1969-12-31 23:59:59.999999', HOUR)": 1,
    "TIMESTAMP_DIFF(TIMESTAMP '2020-01-01 00:00:01Z', TIMESTAMP '2020-01-02 00:00:00Z', DAY)": 0,
    "TIMESTAMP_DIFF(TIMESTAMP '9999-12-31 23:59:59.999999Z', '0001-01-01 00:00:00Z', MICROSECOND)": 315537897599999999n,
  });
});

describe("FORMAT_", () => {
  gives({
    "FORMAT_DATE('%Y %E4Y %C %y|%F|%x', DATE '0021-01-02')": "21 0021 0 21|21-01-02|01/02/21",
    "FORMAT_DATE('%G %g %V %u|%U %W %w|%j %Q|%e %-m %_d', DATE '2021-01-03')": "2020 20 53 7|01 00 0|003 1| 3 1  3",
    "FORMAT_DATE('%G-%J', DATE '2021-01-03')": "2020-371",
    "FORMAT_DATE('\"%Y\"%t年%%', DATE '2021-01-03')": '"2021"\t年%',
    "FORMAT_TIME('%E0S %E2S %E9S %E*S|%l%P|%r', TIME '00:04:05.129')": "05 05.12 05.129000000 05.129|12am|12:04:05 AM",
    "FORMAT_TIME('%E*S', TIME '00:00:10')": "10",
    "FORMAT_DATETIME('%c|%s', DATETIME '1969-12-01 23:59:59.5')": "Mon Dec  1 23:59:59 1969|-2592001",
    "FORMAT_TIMESTAMP('%Z %z %Ez', TIMESTAMP '2021-01-02 00:00:00Z', 'America/St_Johns')": "UTC-0330 -0330 -03:30",
    "FORMAT_TIMESTAMP('%F %U %s', TIMESTAMP '0001-01-01 00:00:00Z', '-08')": "0-12-31 53 -62135596800",
    [`FORMAT_DATE(${late("%H")}, DATE '2021-01-03')`]: /a date has nothing for the element %H/,
    "FORMAT_DATE(REPEAT('%Y', 501), DATE '2021-01-03')": /longer than 1000 characters/,
  });
});

describe("PARSE_", () => {
  gives({
    "PARSE_DATE('%A %e %B %y', '  monday  1   FEB 69 ')": "1969-02-01",
    "PARSE_DATE('%C%y', '1968')": "1968-01-01",
    "PARSE_DATE('%Y-Q%Q', '2020-Q3')": "2020-07-01",
    "PARSE_DATE('%Y-%j', '2020-366')": "2020-12-31",
    "PARSE_DATE('%Y-%j', '2021-366' || '')": /is not a date that exists/,
    "PARSE_DATE('%Y-%U', '2020-00')": "2019-12-29",
    "PARSE_DATE('%W%y', '902' || '')": /does not match the format/,
    "PARSE_DATE('%Y-%W-%a', '2020-01-Sun')": "2020-01-12",
    "PARSE_DATE('%G-W%V-%u', '2020-W53-7')": "2021-01-03",
    "PARSE_DATE('%G-W%V', '2021-W53' || '')": /is not a date that exists/,
    "PARSE_DATE('%G-%J', '2020-060')": "2020-02-27",
    "PARSE_DATE('%F', '2021-02-29' || '')": /is not a date that exists/,
    "PARSE_DATE('%F', '2021-02-01x' || '')": /does not match the format/,
    "PARSE_DATE('%b', 'Sept' || '')": /does not match the format/,
    "PARSE_DATE('%F', '0000-01-01' || '')": OUT_OF_RANGE,
    "PARSE_TIME('%I:%M %p', '12:30 AM')": "00:30:00",
    "PARSE_TIME('%H %p', '03 PM')": "03:00:00",
    "PARSE_TIME('%E3S', '1.2')": "00:00:01.2",
    "PARSE_TIME('%E3S', '1.2345' || '')": /does not match the format/,
    "PARSE_TIME('%E*S', '1.123456789')": "00:00:01.123456",
    "PARSE_DATETIME('%F %R:%E*S', '2016-12-31 23:59:60.5')": "2017-01-01T00:00:00",
    "PARSE_TIMESTAMP('%FT%T%Ez', '2020-01-01T00:00:00Z', 'Asia/Tokyo')": "2020-01-01T00:00:00Z",
    "PARSE_TIMESTAMP('%F%Ez', '2020-01-01-03:30')": "2020-01-01T03:30:00Z",
    "PARSE_TIMESTAMP('%F%z', '2020-01-01-03:30' || '')": /does not match the format/,
    "PARSE_TIMESTAMP('%Z %c', 'America/Los_Angeles Sun Mar  8 02:30:00 2020')": "2020-03-08T10:30:00Z",
    "PARSE_TIMESTAMP('%s %Y', '-12 2020', 'Asia/Tokyo')": "1969-12-31T23:59:48Z",
  });
});

test.for([
  ["DATE '2021-02-29'", /is not a date/],
  ["DATE(TIMESTAMP '2020-01-01', 'JST')", /Asia\/Tokyo/],
  ["FORMAT_TIMESTAMP('%S.%f', TIMESTAMP '2020-01-01')", /%E\*S/],
  ["PARSE_DATETIME('%F %z', '')", /a datetime has nothing for the element %z/],
  ["PARSE_DATE('%Y%', '')", /not known/],
  ["TIMESTAMP_ADD(TIMESTAMP '2020-01-01', INTERVAL 1 MONTH)", /cannot use MONTH/],
  ["DATE_ADD(DATE '2020-01-01', INTERVAL 1 HOUR)", /cannot use HOUR/],
  ["EXTRACT(HOUR FROM DATE '2020-01-01')", /cannot use HOUR/],
] as const)("check refuses %s", ([expression, message]) => {
  expect(() => evaluate(expression)).toThrow(message);
});

test("each row may bring its own zone and format, among thousands that are none", () => {
  const zones = Array.from({ length: 5000 }, (_, index) => (index % 1000 === 0 ? `+${index / 1000}` : `+x${index}`));
  const fields = {
    zone: { type: "string", output: false },
    format: { type: "string", output: false },
    hour: { expr: "SAFE.FORMAT_TIMESTAMP(format, TIMESTAMP_SECONDS(0), zone)" },
    read: { expr: "UNIX_SECONDS(SAFE.PARSE_TIMESTAMP('%Z', zone))" },
  };
  const input = zones.map((zone, index) => `${JSON.stringify({ zone, format: index % 2000 ? "%H" : "%k" })}\n`);
  expect(convert({ fields }, input.join("")).rowLines.filter((line) => !line.includes("null"))).toEqual(
    [" 0", "01", " 2", "03", " 4"].map((hour, index) => JSON.stringify({ hour, read: -3600 * index })),
  );
});
