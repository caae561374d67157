import { writeFileSync } from "node:fs";
import { Agent, request } from "node:http";
import { join } from "node:path";
import { seeded } from "../../test/support/random.ts";
import { sentence, shuffledTime } from "../data/text.ts";
import { assertSameRows, jsonRows } from "../duckdb.ts";
import { rowcast, type Bench } from "../harness.ts";
import { FEW_ROUNDS } from "../rounds.ts";
import { driven } from "../server.ts";

const FIELDS = { time: "timestamp", status: "integer", path: "string", message: "string" };
const SENDERS = 8;

/** Records in a request, and requests at each size. */
const LOADS = [
  { name: "HTTP, 1 record a request", records: 1, requests: { small: 5, medium: 500, large: 10_000 } },
  { name: "HTTP, 5,000 records a request", records: 5000, requests: { small: 0, medium: 10, large: 200 } },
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
        ours: driven(
          folder,
          { name: "rowcast run", command: rowcast("run", "job.yaml"), outputs: [".rowcast", "ours.jsonl"] },
          load,
        ),
        peers: [
          driven(
            folder,
            { name: "plain Node server", command: [process.execPath, "-e", PLAIN_SERVER], outputs: ["theirs.jsonl"] },
            load,
          ),
        ],
        target: size === "large" ? 1 : undefined,
        rounds: FEW_ROUNDS[size],
        agree: () => assertSameRows(folder, jsonRows("ours.jsonl", FIELDS), jsonRows("theirs.jsonl", FIELDS)),
      });
    }
  }
}
