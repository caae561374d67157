import assert from "node:assert";
import { execFile, spawnSync } from "node:child_process";
import { closeSync, openSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { seeded } from "../../test/support/random.ts";
import { ACCESS_LOG_FIELDS, accessLogLines } from "../data/access-log.ts";
import { cycled } from "../data/cycled.ts";
import { writeRecords } from "../data/file.ts";
import { remove, rowcast, rowcastRun, sizeLabel, SIZES, type Bench, type Contender } from "../harness.ts";
import { FEW_ROUNDS } from "../rounds.ts";
import { type Acknowledger, startAcknowledger } from "../warehouse/acknowledger.ts";

const fields = { ...ACCESS_LOG_FIELDS, shard: "integer" };
const env = { ACCESS_KEY: "made-up", METADATA_SERVER_DETECTION: "none" };

function sinksFor({ endpoint, streamEndpoint }: Acknowledger): Record<string, object> {
  const bigquery = { type: "bigquery", project: "p", dataset: "d", endpoint, auth: "none" };
  const keys = { access_id: "id", access_key: "$<env.ACCESS_KEY>" };
  return {
    "BigQuery by stream": { ...bigquery, method: "stream", stream_endpoint: streamEndpoint },
    "BigQuery by load": { ...bigquery, method: "load" },
    MaxCompute: { type: "maxcompute", project: "p", endpoint: `${endpoint}/api`, tunnel_endpoint: endpoint, ...keys },
  };
}

/** Access-log rows as JSON lines, spread over 1,000 shards. Returns how many. */
function writeRows({ folder, seed }: Bench, size: number): number {
  const line = cycled(accessLogLines(seeded(seed)));
  // JSON's keys make a row about 1.4 times as long as its line.
  const rows = writeRecords(join(folder, "log"), size / 1.4, (index) => `${index % 1000} ${line()}`);
  const log_format = '%{shard}e %h %l %u %t "%r" %>s %b "%{Referer}i" "%{User-Agent}i"';
  const source = { type: "file", path: "log", format: "apache", log_format };
  writeFileSync(
    join(folder, "rows.yaml"),
    JSON.stringify({ source, fields: { ...fields, shard: { type: "integer", from: "env_shard" } } }),
  );
  const output = openSync(join(folder, "input"), "w");
  const [node, ...args] = rowcast("convert", "rows.yaml", "log");
  assert.equal(spawnSync(node, args, { cwd: folder, stdio: ["ignore", output, "inherit"] }).status, 0);
  closeSync(output);
  remove(folder, "log");
  return rows;
}

function runInto(folder: string, sink: object, table: string): Contender {
  const spec = { source: { type: "file", path: "input" }, fields, sinks: [{ ...sink, table }] };
  return { ...rowcastRun(folder, spec, []), env };
}

async function againstJsonWriter(bench: Bench, server: Acknowledger): Promise<void> {
  const name = "BigQuery by stream";
  const script = fileURLToPath(new URL("../warehouse/json-writer.mjs", import.meta.url));
  const command = [process.execPath, script, "input", server.streamEndpoint, JSON.stringify(fields)];
  for (const size of bench.wants(name) ? bench.sizes : []) {
    const rows = writeRows(bench, SIZES[size]);
    const rounds = FEW_ROUNDS[size];
    server.received.rows = 0;
    await bench.race({
      name,
      input: sizeLabel(size),
      ours: runInto(bench.folder, sinksFor(server)[name], "t"),
      peers: [{ name: "JSON.parse and JSONWriter", command, env }],
      target: size === "large" ? 2 : 1,
      rounds,
      agree: () => assert.equal(server.received.rows, 2 * rounds * rows),
    });
  }
}

/** These races have no peer: they are run for their peak memory. */
async function underLoad(
  bench: Bench,
  server: Acknowledger,
  { title, size, tables }: { title: string; size: number; tables: number },
  contender: (sink: object) => Contender,
): Promise<void> {
  const sinks = Object.entries(sinksFor(server)).filter(([name]) => bench.wants(`${name}, ${title}`));
  if (sinks.length === 0) return;
  const rows = writeRows(bench, size);
  for (const [name, sink] of sinks) {
    const received = Object.assign(server.received, { rows: 0, uploads: 0 });
    await bench.race({
      name: `${name}, ${title}`,
      input: size < 1e9 ? `${size / 1e6} MB` : `${size / 1e9} GB`,
      ours: contender(sink),
      peers: [],
      rounds: 1,
      agree: () => assert(received.rows === rows || received.uploads >= tables),
    });
  }
}

/** Spools the whole input while the service is down, and times only the run that delivers it. */
function fromBacklog(folder: string, server: Acknowledger, sink: object): Contender {
  const run = runInto(folder, sink, "t");
  const [node, ...args] = rowcast("run", "job.yaml", "--retry-for", "0", "--spool-limit", "4GB");
  return {
    ...run,
    async prepare() {
      await run.prepare?.();
      server.isDown = true;
      await assert.rejects(promisify(execFile)(node, args, { cwd: folder, env }), { code: 4 });
      server.isDown = false;
    },
  };
}

export default async function warehouse(bench: Bench): Promise<void> {
  const { folder } = bench;
  const server = await startAcknowledger(fields);
  const isLarge = bench.sizes.includes("large");
  try {
    await againstJsonWriter(bench, server);
    await underLoad(bench, server, { title: "1,000 tables", size: isLarge ? 100e6 : 10e6, tables: 1000 }, (sink) =>
      runInto(folder, sink, "t_$<shard>"),
    );
    await underLoad(bench, server, { title: "from a backlog", size: isLarge ? 2e9 : 10e6, tables: 1 }, (sink) =>
      fromBacklog(folder, server, sink),
    );
  } finally {
    server.close();
  }
}
