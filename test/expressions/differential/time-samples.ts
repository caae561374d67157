import type { Random } from "../../support/random.ts";
import type { Sample, Samples } from "./samples.ts";

export const JOB_ZONES = ["UTC", "America/New_York", "Asia/Kolkata", "Australia/Lord_Howe", "America/Sao_Paulo"];
const ZONES = [...JOB_ZONES, "Pacific/Apia", "America/Havana", "+05:45", "-08", "UTC+14", "-0030", "+15", "Nowhere"];

const DATES = [
  ...["0001-01-01", "9999-12-31", "1969-12-31", "1970-01-01", "1900-02-28", "2024-02-29", "2024-01-31"],
  // In another ISO year; with no midnight in São Paulo; and skipped whole in Apia.
  ...["2021-01-03", "2024-12-30", "2018-11-04", "2011-12-30"],
];
const TIMES = ["00:00:00", "23:59:59.999999", "02:30:00", "12:34:56.789", "00:00:00.000001"];
const MOMENTS = [
  ...["0001-01-01 00:00:00", "9999-12-31 23:59:59.999999", "1969-12-31 23:59:59.5", "1799-12-31 23:59:59.000001"],
  // The last microsecond that a float holds exactly.
  "2255-06-05 23:47:34.740991",
  // Skipped and repeated hours, as the clocks show them and in UTC: New York, Lord Howe, São Paulo, Havana and Apia.
  ...["2024-03-10 02:30:00", "2024-03-10 07:00:00", "2024-11-03 01:30:00", "2024-11-03 06:00:00"],
  ...["2020-10-04 02:15:00", "2020-10-03 15:40:00", "2020-04-05 01:45:00", "2020-04-04 15:10:00"],
  ...["2018-11-04 00:30:00", "2018-11-04 03:00:00", "2018-02-18 02:30:00", "2020-11-01 05:30:00"],
  "2011-12-30 10:00:00",
];
const ODD_MOMENTS = ["2020-1-2t3:4:5.06", "2016-12-31 23:59:60", "2020-01-02", "2020-01-02 03:04", "2021-02-29 0:0:0"];
const ZONE_SUFFIXES = ["Z", "+09", "-8:30", "+0545", " UTC", " America/Havana", " +09", "+14:01", " "];

const quoted = (texts: readonly string[]) => texts.map((text) => `'${text}'`);
const between = (least: number, most: number) => (random: Random) => String(least + random.below(most - least + 1));
const moment = (random: Random) => new Date(Math.floor(random.fraction() * 2e12)).toISOString().slice(0, 23);

const LOCAL_TEXTS = quoted([...MOMENTS, ...ODD_MOMENTS]);
const TIMESTAMP_TEXTS = [
  ...LOCAL_TEXTS,
  ...ZONE_SUFFIXES.map((suffix) => (random: Random) => `'${random.pick([...MOMENTS, ...ODD_MOMENTS])}${suffix}'`),
];

const OF_DATES = "A a B b C D d e F G g h j m Q U u V W w x Y y E4Y -d _m % n".split(" ");
const OF_CLOCKS = "H I k l M P p R r S T X E0S E2S E6S E9S E*S -H".split(" ");
const OF_DATETIMES = [...OF_DATES, ...OF_CLOCKS, "c", "s"];

function formatOf(elements: readonly string[]): Sample {
  return (random) =>
    `'${Array.from({ length: 1 + random.below(6) }, () => `%${random.pick(elements)}${random.pick(["", " ", "é"])}`).join("")}'`;
}

/** For each type, formats and texts that are read by them, or nearly. */
const READINGS: Record<string, Record<string, readonly string[]>> = {
  DATE: {
    "%F": ["2024-02-29", " 24-2- 9 ", "2023-02-29", "0000-01-01"],
    "%Y%m%d": ["20240229", "2024111", "2024"],
    "%a %e %b %y": ["Thursday 29 FEB 68", "mon  1 March69", "Mon 1 Sept 20"],
    "%Y %j": ["2024 366", "2023 366", "10000 1"],
    "%C%y-%U": ["2020-00", "2023-00", "2023-53"],
  },
  TIME: {
    "%T": ["23:59:59", "1:2:3", "23:59:60", "24:00:00"],
    "%I:%M %p": ["12:30 am", " 1:05PM", "13:00 PM"],
    "%R:%E3S": ["01:02:03.45", "01:02:03", "01:02:03.", "01:02:03.4567"],
  },
  DATETIME: {
    "%F %H:%M:%E*S": [...MOMENTS, "2016-12-31 23:59:60.5"],
    "%c": ["Tue Jul  6 12:34:56 2021", "Jul 6 12:34:56 2021"],
    "%D %r": ["12/31/69 11:59:59 PM", "1/2/03 12:00:00am"],
  },
  TIMESTAMP: {
    "%F %H:%M:%E*S": MOMENTS,
    "%d/%b/%Y:%T %z": ["17/May/2015:10:05:03 -0330", "01/Jan/0001:00:00:00 +01", "17/May/2015:10:05:03 +03:30"],
    "%FT%T%Ez": ["2024-11-03T01:30:00Z", "2024-11-03T01:30:00-04:00", "2024-11-03T01:30:00+14:01"],
    "%F %R %Z": ["2024-03-10 02:30 America/New_York", "2024-03-10 02:30 UTC+9", "2024-03-10 02:30 PST"],
    "%s": ["1700000000", "-1", "253402300800"],
  },
};

const TYPES = Object.keys(READINGS);
const each = (entries: (type: string) => [string, readonly Sample[]][]) => Object.fromEntries(TYPES.flatMap(entries));

const COUNTS = [between(-30, 30), between(-100_000, 100_000)];
const DATE_NUMBERS = [[between(1, 9999)], [between(1, 12)], [between(1, 31)]];
const CLOCK_NUMBERS = [[between(0, 23)], [between(0, 59)], [between(0, 59), "60"]];
const integers = (name: string, lists: readonly Sample[][]) =>
  Object.fromEntries(lists.map((list, position) => [`${name}.${position}.integer`, list]));

export const TIME_SAMPLES: Samples = {
  values: {
    date: [...DATES.map((text) => `DATE '${text}'`), (random) => `DATE '${moment(random).slice(0, 10)}'`],
    time: [...TIMES.map((text) => `TIME '${text}'`), (random) => `TIME '${moment(random).slice(11)}'`],
    datetime: [...MOMENTS.map((text) => `DATETIME '${text}'`), (random) => `DATETIME '${moment(random)}'`],
    timestamp: [...MOMENTS.map((text) => `TIMESTAMP '${text}+00'`), (random) => `TIMESTAMP '${moment(random)}Z'`],
  },
  prepared: {
    zone: quoted(ZONES),
    dateFormat: [formatOf(OF_DATES)],
    timeFormat: [formatOf(OF_CLOCKS)],
    datetimeFormat: [formatOf(OF_DATETIMES)],
    timestampFormat: [formatOf([...OF_DATETIMES, "Z", "z", "Ez"]), "'%Z %z %Ez'"],
    ...each((type) => [[`${type.toLowerCase()}Parser`, quoted(Object.keys(READINGS[type]))]]),
  },
  arguments: {
    "CAST.date.string": quoted([...DATES, "2020-1-2", "2021-02-29", " 2020-01-02"]),
    "CAST.time.string": quoted([...TIMES, "3:4:5", "23:59:60.5", "03:04"]),
    "CAST.datetime.string": LOCAL_TEXTS,
    "CAST.timestamp.string": TIMESTAMP_TEXTS,
    "DATE.0.string": TIMESTAMP_TEXTS,
    "DATETIME.0.string": LOCAL_TEXTS,
    "TIMESTAMP.0.string": TIMESTAMP_TEXTS,
    "STRING.0.json": [`JSON '"a\\\\nb"'`],
    ...integers("DATE", DATE_NUMBERS),
    ...integers("TIME", CLOCK_NUMBERS),
    ...integers("DATETIME", [...DATE_NUMBERS, ...CLOCK_NUMBERS]),
    ...each((type) => [
      [`${type}_ADD.1.integer`, COUNTS],
      [`${type}_SUB.1.integer`, COUNTS],
      [`PARSE_${type}.1.string`, quoted(Object.values(READINGS[type]).flat())],
    ]),
  },
  calls: each((type) => [
    [
      `PARSE_${type}`,
      Object.entries(READINGS[type]).flatMap(([format, texts]) =>
        texts.map((text) => `PARSE_${type}('${format}', '${text}')`),
      ),
    ],
  ]),
};
