import { randomInt } from "node:crypto";
import { readdirSync, readFileSync, renameSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { gunzipSync } from "node:zlib";
import { expect, onTestFinished, test, vi } from "vitest";
import { jsonLines } from "../support/cli.ts";
import { openDatabase } from "../support/duckdb.ts";
import { fakeBigQuery } from "../support/fakes/bigquery/index.ts";
import { fileSink, jobFolder, range } from "../support/job.ts";
import { seeded } from "../support/random.ts";
import { isBad, isFiltered, isKept, noteOf, partOf, RotatingLog } from "./rotating-log.ts";
import { smallDisk } from "./small-disk.ts";
import { expectFlat, measure, type Usage } from "./usage.ts";

const MINUTES = Number(process.env.ROWCAST_SOAK_MINUTES ?? 30);
const SEED = Number(process.env.ROWCAST_SEED ?? randomInt(2 ** 31));
/** Shares of the time. A kill hides every leak, so flatness is judged in the stretches that have none. */
const PHASES = [
  { share: 0.12, kills: true },
  { share: 0.45, kills: false },
  { share: 0.1, kills: true },
  { share: 0.25, kills: false },
  { share: 0.08, kills: true },
];
/** A shorter stretch is still warming up, and opening the log's generations, in its second quarter. */
const JUDGED_SECONDS = 400;
const RECOVERY = { timeout: 120_000, interval: 500 };
const STATE = ["--state", "disk/state"];

function every(ms: number, act: () => void) {
  const timer = setInterval(act, ms);
  onTestFinished(() => clearInterval(timer));
  return () => clearInterval(timer);
}

async function setUp() {
  const random = seeded(SEED);
  const fake = await fakeBigQuery();
  const job = jobFolder({
    source: { type: "file", path: "app.log", follow: true },
    fields: { id: "integer", part: "integer", note: "string", debug: { type: "boolean", output: false } },
    where: { debug: false },
    max_rejects: "1%",
    sinks: [
      fileSink("disk/parts/$<part>.jsonl", { name: "parts" }),
      fileSink("disk/all/rows.jsonl.gz", { name: "all" }),
      { type: "duckdb", database: "disk/rows.duckdb", table: "rows" },
      { type: "bigquery", ...fake.account, dataset: "logs", table: "rows" },
    ],
  });
  const disk = smallDisk(job.path("disk"), 64);
  const log = new RotatingLog(job.path("app.log"), seeded(SEED + 1));
  let process = job.start(...STATE);
  const status = async () => JSON.parse((await job.command("status", "--format", "json", ...STATE)).stdout);

  async function stop(signal: NodeJS.Signals) {
    expect(process.child.exitCode, `the job ended by itself:\n${process.output.stderr.slice(-3000)}`).toBe(null);
    process.child.kill(signal);
    const ending = await process.done;
    expect.soft(ending.stderr, "a stack trace").not.toMatch(/(\n|\\n) {4}at /);
    return ending;
  }

  return {
    random,
    fake,
    job,
    disk,
    log,
    status,
    stop,
    usage: () => measure(process.child.pid, job.path("disk/state")),
    async restart(signal: NodeJS.Signals) {
      await stop(signal);
      await sleep(random.below(3) * random.below(3000));
      process = job.start(...STATE);
    },
    /** Waits until every sink has what was written before the call. */
    async recovery(lines = log.lines - 1) {
      const rows = range(0, lines).filter(isKept).length;
      const behind = () => `still short of ${rows} rows:\n${process.output.stderr.slice(-3000)}`;
      await vi.waitFor(() => expect(fake.rows("logs.rows").length, behind()).toBeGreaterThanOrEqual(rows), RECOVERY);
      await vi.waitFor(async () => {
        for (const { delivered } of (await status()).sinks) expect(delivered, behind()).toBeGreaterThanOrEqual(rows);
      }, RECOVERY);
    },
  };
}

type Rig = Awaited<ReturnType<typeof setUp>>;

/** Each begins a trouble, and gives the function that ends it. */
const TROUBLES: Record<string, (rig: Rig) => Promise<() => void>> = {
  async "a full disk"({ disk }) {
    disk.fill();
    const stopFilling = every(3000, disk.fill);
    return () => (stopFilling(), disk.free());
  },
  async "BigQuery is down"({ fake, random }) {
    fake.faults.plan("*", random.pick(["unavailable", "throttled", "reset", "denied"]), { times: Infinity });
    return () => fake.faults.clear();
  },
  async "BigQuery's replies are lost"({ fake }) {
    for (const skip of range(0, 10)) fake.faults.plan("*", "lose-reply", { skip: 2 * skip });
    return () => fake.faults.clear();
  },
  async "another program holds the database"({ job }) {
    return (await vi.waitFor(() => openDatabase(job.path("disk/rows.duckdb")), RECOVERY)).close;
  },
};

async function endure(rig: Rig, until: number, kills: boolean, tally: Record<string, number>) {
  const { random, job, log } = rig;
  const count = (name: string) => (tally[name] = (tally[name] ?? 0) + 1);
  const pass = async (ms: number) => {
    for (const end = Date.now() + ms; Date.now() < end;) {
      await sleep(1000 + random.below(5000));
      if (!kills) continue;
      const signal = random.below(5) === 0 ? "SIGTERM" : "SIGKILL";
      await rig.restart(signal);
      count(signal);
    }
  };
  while (Date.now() < until) {
    const rarest = Object.keys(TROUBLES).sort((a, b) => (tally[a] ?? 0) - (tally[b] ?? 0))[0];
    const end = await TROUBLES[rarest](rig);
    await pass(3000 + random.below(12_000)).finally(end);
    count(rarest);
    if (kills) await pass(5000);
    await rig.recovery();
    if (kills) continue;
    // An output that is moved between a crash and the next run stops the job, as it should.
    renameSync(job.path("disk/all/rows.jsonl.gz"), job.path(`disk/all/old-${String(log.lines).padStart(9, "0")}.gz`));
    count("the output is rotated");
    await pass(8000);
  }
}

async function expectEveryLineOnce({ job, fake, log, status }: Rig) {
  const all = range(0, log.lines);
  const kept = all.filter(isKept);
  const expectRows = (sink: string, rows, ids = kept) => {
    const found = rows.map(({ id, part, note }) => `${id} ${part} ${note}`);
    const wanted = ids.map((id) => `${id} ${partOf(id)} ${noteOf(id)}`);
    const wrong = wanted.findIndex((row, index) => row !== found[index]);
    const near = (lines: string[]) => (wrong < 0 ? [] : lines.slice(wrong, wrong + 3));
    const arrived = new Set(found);
    const missing = wanted.filter((row) => !arrived.has(row)).length;
    expect.soft({ missing, rows: found.length }, sink).toEqual({ missing: 0, rows: wanted.length });
    expect.soft(near(found), `the order in ${sink}`).toEqual(near(wanted));
  };
  for (const part of new Set(kept.map(partOf))) {
    const ids = kept.filter((id) => partOf(id) === part);
    expectRows(`part ${part}`, jsonLines(job.text(`disk/parts/${part}.jsonl`)), ids);
  }
  const members = readdirSync(job.path("disk/all")).map((name) => readFileSync(job.path(`disk/all/${name}`)));
  expectRows("gzip", jsonLines(String(gunzipSync(Buffer.concat(members)))));
  expectRows("DuckDB", jsonLines((await job.command("query", "FROM rows ORDER BY rowid", ...STATE)).stdout));
  expectRows("BigQuery", fake.rows("logs.rows"));
  const rejects = jsonLines((await job.command("rejects", ...STATE)).stdout);
  expect.soft(rejects.map(({ raw }) => JSON.parse(raw).id)).toEqual(all.filter(isBad));
  expect(await status()).toMatchObject({
    counts: { read: log.lines, kept: kept.length, filtered: all.filter(isFiltered).length, rejected: rejects.length },
    sinks: range(0, 4).map(() => ({ delivered: kept.length, backlog: { rows: 0 } })),
    gaps: [],
  });
}

test(
  `a job that follows outlasts ${MINUTES} minutes of trouble (ROWCAST_SEED=${SEED})`,
  { timeout: (MINUTES + 10) * 60_000 },
  async () => {
    const rig = await setUp();
    const { log } = rig;
    const tally = {};
    let samples: Usage[] = [];
    const stopWriting = every(100, () => log.write(10));
    await sleep(1000);
    await rig.recovery();
    const stopRotating = every(5000, () => log.rotate());
    every(500, () => samples.push(...[rig.usage()].filter(Boolean)));

    let until = Date.now();
    for (const { share, kills } of PHASES) {
      samples = [];
      const started = Date.now();
      await endure(rig, (until += share * MINUTES * 60_000), kills, tally);
      const seconds = Math.round((Date.now() - started) / 1000);
      console.log(`${seconds} s ${kills ? "with" : "without"} kills`);
      if (kills) continue;
      if (seconds >= JUDGED_SECONDS) expectFlat(samples);
      else console.log("  too short to judge whether usage is flat");
    }

    stopWriting();
    stopRotating();
    log.flush();
    await rig.recovery(log.lines);
    // The last line may be one that no sink gets.
    await vi.waitFor(async () => expect((await rig.status()).counts.read).toBeGreaterThanOrEqual(log.lines), RECOVERY);
    expect((await rig.stop("SIGTERM")).status).toBe(0);
    console.log({ lines: log.lines, rotations: log.rotations, ...tally });
    await expectEveryLineOnce(rig);
  },
);
