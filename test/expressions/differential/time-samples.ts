import type { Random } from "../../support/random.ts";
import type { Differences } from "./differences.ts";
import type { Samples } from "./samples.ts";

export const JOB_ZONES = ["UTC", "America/New_York", "Asia/Kolkata", "Australia/Lord_Howe"];

const DATES = ["0001-01-01", "9999-12-31", "1969-12-31", "1970-01-01", "2024-02-29", "2024-03-10", "2021-01-03"];
const TIMES = ["00:00:00", "23:59:59.999999", "02:30:00", "12:34:56.789"];
const MOMENTS = [
  "0001-01-01 00:00:00",
  "9999-12-31 23:59:59.999999",
  "1969-12-31 23:59:59.5",
  "2024-03-10 02:30:00",
  "2024-03-10 07:00:00",
  "2024-11-03 01:30:00",
  "2024-11-03 06:00:00",
];

const moment = (random: Random) => new Date(Math.floor(random.fraction() * 2e12)).toISOString().slice(0, 23);

export const TIME_SAMPLES: Samples = {
  values: {
    date: [...DATES.map((text) => `DATE '${text}'`), (random) => `DATE '${moment(random).slice(0, 10)}'`],
    time: [...TIMES.map((text) => `TIME '${text}'`), (random) => `TIME '${moment(random).slice(11)}'`],
    datetime: [...MOMENTS.map((text) => `DATETIME '${text}'`), (random) => `DATETIME '${moment(random)}'`],
    timestamp: [...MOMENTS.map((text) => `TIMESTAMP '${text}+00'`), (random) => `TIMESTAMP '${moment(random)}Z'`],
  },
  prepared: {
    zone: [...JOB_ZONES, "+05:45", "-08", "Nowhere"].map((zone) => `'${zone}'`),
    format: ["'%Y-%m-%d'", "'%H:%M:%S'", "'%F %T'"],
  },
  arguments: {
    "CAST.date.string": DATES.map((text) => `'${text}'`),
    "CAST.time.string": TIMES.map((text) => `'${text}'`),
    "CAST.datetime.string": MOMENTS.map((text) => `'${text}'`),
    "CAST.timestamp.string": MOMENTS.map((text) => `'${text}'`),
  },
};

export const TIME_DIFFERENCES: Differences = {};
