import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { Agent, request } from "node:http";
import { join } from "node:path";
import { seeded } from "../../test/support/random.ts";
import { sentence, shuffledTime } from "../data/text.ts";
import { assertSameRows, jsonRows } from "../duckdb.ts";
import { peakMemoryEnv, remove, rowcast, type Bench, type Contender } from "../harness.ts";

const FIELDS = { time: "timestamp", status: "integer", path: "string", message: "string" };
const SENDERS = 8;

/** Records in a request, and requests at each size. */
const LOADS = [
  { name: "HTTP, 1 record a request", records: 1, requests: { small: 5, medium: 2000, large: 20_000 } },
  { name: "HTTP, 5,000 records a request", records: 5000, requests: { small: 0, medium: 10, large: 500 } },
];

/** What one would write by hand for the same promise: parse, append, sync, answer. */
const PLAIN_SERVER = `
  const file = fs.promises.open("theirs.jsonl", "a");
  const server = http.createServer(async (request, response) => {
    const lines = Buffer.concat(await request.toArray()).toString().split("\\n").filter(Boolean);
    await (await file).write(lines.map((line) => JSON.stringify(JSON.parse(line)) + "\\n").join(""));
    await (await file).datasync();
    response.end();
  }).listen(0, "127.0.0.1", () => console.error("listening on 127.0.0.1:" + server.address().port));
  process.on("SIGTERM", () => process.exit());`;

async function send(port: number, body: Buffer, requests: number): Promise<void> {
  const agent = new Agent({ keepAlive: true });
  const post = (): Promise<number | undefined> =>
    new Promise((resolve, reject) => {
      request({ host: "127.0.0.1", port, method: "POST", agent }, (response) => resolve(response.resume().statusCode))
        .on("error", reject)
        .end(body);
    });
  async function sender(): Promise<void> {
    while (requests-- > 0) {
      const status = await post();
      if (status !== 200) throw new Error(`the server answered ${status}`);
    }
  }
  await Promise.all(Array.from({ length: SENDERS }, sender));
  agent.destroy();
}

/** Timed from the first request until the server has written everything and ended. */
function server(name: string, folder: string, command: string[], load: (port: number) => Promise<void>): Contender {
  const peakFile = join(folder, "server-memory");
  return {
    name,
    async run() {
      const child = spawn(command[0], command.slice(1), { cwd: folder, env: peakMemoryEnv(peakFile) });
      const closed = once(child, "close");
      const port = await new Promise<number>((resolve, reject) => {
        child.on("close", () => reject(new Error(`${name} did not start`)));
        child.stderr.on("data", (text: Buffer) => {
          const port = /listening on 127.0.0.1:(\d+)/.exec(String(text))?.[1];
          if (port) resolve(Number(port));
        });
      });
      const start = performance.now();
      await load(port).finally(() => child.kill());
      await closed;
      return { seconds: (performance.now() - start) / 1000, peakBytes: Number(readFileSync(peakFile, "utf8")) };
    },
  };
}

export default async function http(bench: Bench): Promise<void> {
  const { folder } = bench;
  const random = seeded(bench.seed);
  const record = (): string => {
    const time = shuffledTime(random).iso;
    return `${JSON.stringify({ time, status: random.below(600), path: `/${random.below(1e6)}`, message: sentence(random, 20) })}\n`;
  };
  const sinks = [{ type: "file", path: "ours.jsonl" }];
  writeFileSync(
    join(folder, "job.yaml"),
    JSON.stringify({ source: { type: "http", listen: "127.0.0.1:0" }, fields: FIELDS, sinks }),
  );
  for (const { name, records, requests } of LOADS) {
    const body = Buffer.from(Array.from({ length: records }, record).join(""));
    for (const size of bench.sizes.filter((size) => requests[size] > 0 && bench.wants(name))) {
      const load = (port: number): Promise<void> => send(port, body, requests[size]);
      await bench.race({
        name,
        input: `${requests[size].toLocaleString("en")} requests`,
        ours: {
          ...server("rowcast run", folder, rowcast("run", "job.yaml"), load),
          prepare: () => remove(folder, ".rowcast", "ours.jsonl"),
        },
        peers: [
          {
            ...server("plain Node server", folder, [process.execPath, "-e", PLAIN_SERVER], load),
            prepare: () => remove(folder, "theirs.jsonl"),
          },
        ],
        target: size === "large" ? 1 : undefined,
        rounds: size === "large" ? 1 : undefined,
        agree: () => assertSameRows(folder, jsonRows("ours.jsonl", FIELDS), jsonRows("theirs.jsonl", FIELDS)),
      });
    }
  }
}
