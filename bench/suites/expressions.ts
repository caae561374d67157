import { execFile } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { maxMindDatabase } from "../../test/support/maxmind.ts";
import { type Random, seeded } from "../../test/support/random.ts";
import { ACCESS_LOG_FIELDS, accessLogLines, accessLogQuery } from "../data/access-log.ts";
import { writeRecords } from "../data/file.ts";
import { word } from "../data/text.ts";
import { assertSameRows, duckdb, jsonRows } from "../duckdb.ts";
import {
  type Bench,
  type Contender,
  type Race,
  remove,
  rowcast,
  rowcastRun,
  type Size,
  sizeLabel,
  SIZES,
} from "../harness.ts";

const source = { type: "file", path: "input", format: "apache" };

/** Each column's type, its GoogleSQL, and DuckDB's where that differs. */
const COMPUTED: Record<string, [type: string, ours: string, theirs?: string]> = {
  page: ["string", "SPLIT(path, '?')[OFFSET(0)]", "split_part(path, '?', 1)"],
  section: ["string", "UPPER(SUBSTR(path, 2, 3))"],
  kilobytes: ["float", "size / 1024"],
  outcome: ["string", "CASE WHEN code >= 500 THEN 'failed' WHEN code >= 400 THEN 'refused' ELSE 'served' END"],
  hour: ["integer", "EXTRACT(HOUR FROM time)"],
};
const WITH_PATTERN: typeof COMPUTED = {
  ...COMPUTED,
  section: ["string", "REGEXP_EXTRACT(path, '^/([^/?.]*)')", "regexp_extract(path, '^/([^/?.]*)', 1)"],
};
const FILTER = "method != 'HEAD' AND path NOT LIKE '%.png'";

const RACES: Record<string, (bench: Bench, name: string, size: Size) => Promise<void>> = {
  "Five computed columns and a filter": (...race) => computedColumns(...race, COMPUTED),
  "The same with a regular expression": (...race) => computedColumns(...race, WITH_PATTERN),
  "Three tables from one read": threeTables,
  "Country, user agent and a million keys": enriched,
};

export default async function expressions(bench: Bench): Promise<void> {
  for (const size of bench.sizes) {
    for (const [name, race] of Object.entries(RACES)) if (bench.wants(name)) await race(bench, name, size);
  }
}

const toJson = (folder: string, spec: object, path = "ours.jsonl"): Contender =>
  rowcastRun(folder, { source, ...spec, sinks: [{ type: "file", path }] }, [path]);

async function computedColumns(bench: Bench, name: string, size: Size, computed: typeof COMPUTED): Promise<void> {
  const { folder } = bench;
  writeRecords(join(folder, "input"), SIZES[size], accessLogLines(seeded(bench.seed)));
  const columns = Object.entries(computed);
  const fields = { ...ACCESS_LOG_FIELDS, ...Object.fromEntries(columns.map(([name, [, expr]]) => [name, { expr }])) };
  const types = { ...ACCESS_LOG_FIELDS, ...Object.fromEntries(columns.map(([name, [type]]) => [name, type])) };
  const selected = columns.map(([name, [, ours, theirs = ours]]) => `${theirs} AS "${name}"`);
  const query = `SELECT *, ${selected.join(", ")} FROM (${accessLogQuery("input")}) WHERE ${FILTER}`;
  await bench.race({
    name,
    input: sizeLabel(size),
    target: size === "large" ? 2 : 1,
    rounds: 3,
    writtenBytes: SIZES[size] * 1.5,
    ours: toJson(folder, { fields, where: FILTER }),
    peers: [duckdb(folder, `COPY (${query}) TO 'theirs.jsonl' (FORMAT json)`, ["theirs.jsonl"])],
    agree: () => assertSameRows(folder, jsonRows("ours.jsonl", types), jsonRows("theirs.jsonl", types)),
  });
}

const TABLES = {
  requests: { field_string: ["host", "path"], field_integer: "size" },
  errors: { where: "code >= 400", field_string: ["method", "path", "referer", "agent"] },
  daily: {
    fields: { size: "integer" },
    aggregate: {
      window: { field: "time", size: "1d" },
      group_by: "code",
      measures: { hits: "count", bytes: { sum: "size" } },
    },
  },
};

async function threeTables(bench: Bench, name: string, size: Size): Promise<void> {
  const { folder } = bench;
  writeRecords(join(folder, "input"), SIZES[size], accessLogLines(seeded(bench.seed)));
  const job = (tables: object, into: string): object => ({
    source,
    fields: { time: "timestamp", code: "integer" },
    tables,
    sinks: [{ type: "file", path: `${into}/$<table.name>.jsonl` }],
  });
  const jobs = Object.entries(TABLES).map(([name, table]) => ({ name, ...job({ [name]: table }, "theirs") }));
  const together = { ...rowcastRun(folder, jobs, ["theirs"]), name: "three jobs in one process" };
  const inTurn: Contender = {
    name: "three jobs in turn",
    prepare() {
      remove(folder, ".rowcast", "theirs");
      for (const one of jobs) writeFileSync(join(folder, `${one.name}.yaml`), JSON.stringify(one));
    },
    async run() {
      const [node, ...args] = rowcast("run");
      for (const { name } of jobs) await promisify(execFile)(node, [...args, `${name}.yaml`], { cwd: folder });
      return undefined;
    },
  };
  const race: Omit<Race, "peers"> = {
    name,
    input: sizeLabel(size),
    rounds: 3,
    writtenBytes: SIZES[size],
    ours: rowcastRun(folder, job(TABLES, "ours"), ["ours"]),
    agree() {
      for (const table of Object.keys(TABLES)) {
        const [ours, theirs] = ["ours", "theirs"].map((side) => rowsIn(join(folder, side, `${table}.jsonl`)));
        if (!ours.equals(theirs)) throw new Error(`the table ${table} differs`);
      }
    },
  };
  await bench.race({ ...race, peers: [inTurn], target: 1 / 0.6 });
  // These share their start-up, and what V8 has compiled.
  await bench.race({ ...race, peers: [together] });
}

/** A table with no rows has no file. */
const rowsIn = (path: string): Buffer => (existsSync(path) ? readFileSync(path) : Buffer.alloc(0));

const KEYS = { small: 10, medium: 10_000, large: 1_000_000 };
const VISITORS = 200_000;

/** Few visitors make most visits. */
const skewed = (random: Random, count: number): number => Math.floor(count * (random.below(1e6) / 1e6) ** 4);

/** Who makes each request: one of the hundred visitors at hand, who stays for six requests on average. */
function visits(random: Random, keys: number): () => string {
  const visitors = Array.from({ length: VISITORS }, () => {
    const host = `${1 + random.below(223)}.${random.below(256)}.${random.below(256)}.${random.below(256)}`;
    return `${host} - user${random.below(keys)} `;
  });
  const atHand = visitors.slice(0, 100);
  return () => {
    const place = random.below(atHand.length);
    if (random.below(6) === 0) atHand[place] = visitors[skewed(random, VISITORS)];
    return atHand[place];
  };
}

/** A MaxMind database with a country for each IPv4 network of 16 bits. */
function countries(random: Random): Buffer {
  const records = Array.from({ length: 200 }, (_, index) => ({
    country: { iso_code: `C${index}`, names: { en: word(random) } },
  }));
  const networks = Array.from(
    { length: 1 << 16 },
    (_, bits) => [bits.toString(16).padStart(28, "0"), random.pick(records)] as const,
  );
  return maxMindDatabase(Object.fromEntries(networks));
}

async function enriched(bench: Bench, name: string, size: Size): Promise<void> {
  const { folder } = bench;
  const random = seeded(bench.seed);
  const keys = KEYS[size];
  const visitor = visits(random, keys);
  const line = accessLogLines(random);
  writeRecords(join(folder, "input"), SIZES[size], () => line().replace(/^.*?(?=\[)/, visitor()));
  const users = Array.from(
    { length: keys },
    (_, index) => `user${index},${random.pick(["free", "team", "business"])}\n`,
  );
  writeFileSync(join(folder, "users.csv"), `user,plan\n${users.join("")}`);
  writeFileSync(join(folder, "countries.mmdb"), countries(random));
  const spec = {
    lookups: {
      users: { file: "users.csv", key: "user", fields: { plan: "string" } },
      geo: { file: "countries.mmdb", fields: { country: { type: "string", from: "country.iso_code" } } },
    },
    fields: {
      ...ACCESS_LOG_FIELDS,
      country: { expr: "geo(host).country", required: true },
      browser: { expr: "user_agent(agent).browser" },
      plan: { expr: "users(user).plan", required: true },
    },
  };
  await bench.race({
    name,
    input: sizeLabel(size),
    target: size === "large" ? 0.5 : undefined,
    rounds: 3,
    writtenBytes: SIZES[size] * 1.5,
    ours: toJson(folder, spec),
    peers: [{ ...toJson(folder, { fields: ACCESS_LOG_FIELDS }, "theirs.jsonl"), name: "the plain job" }],
  });
}
