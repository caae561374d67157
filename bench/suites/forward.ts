import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { decodeMultiStream, encode, ExtData } from "@msgpack/msgpack";
import { seeded } from "../../test/support/random.ts";
import { assertSameRows, jsonRows } from "../duckdb.ts";
import { type Bench, rowcast } from "../harness.ts";
import { FEW_ROUNDS } from "../rounds.ts";
import { driven } from "../server.ts";

const CHUNKS = { medium: 20, large: 300 };
/** About 1 MB. Fluent Bit's chunks hold up to 2 MB, and Fluentd's 8. */
const EVENTS_PER_CHUNK = 5000;
const SENDERS = 4;
const FIELDS = {
  id: "integer",
  host: "string",
  method: "string",
  path: "string",
  code: "integer",
  size: "integer",
  agent: "string",
} as const;

/** A few bodies are sent in turn, so that the senders take next to none of the machine. */
function packedBodies(seed: number): Buffer[] {
  const { below, pick } = seeded(seed);
  const entry = (): Uint8Array => {
    const time = Buffer.alloc(8);
    time.writeUInt32BE(1_700_000_000 + below(86_400));
    time.writeUInt32BE(below(1e9), 4);
    const record = {
      id: below(2 ** 31),
      host: `10.${below(256)}.${below(256)}.${below(256)}`,
      method: pick(["GET", "GET", "POST"]),
      path: `/${pick(["items", "search", "商品"])}/${below(1e6)}?page=${below(50)}`,
      code: pick([200, 200, 304, 404]),
      size: below(100_000),
      agent: `Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/${100 + below(30)}.0`,
    };
    return encode([new ExtData(0, time), record]);
  };
  return Array.from({ length: 8 }, () => Buffer.concat(Array.from({ length: EVENTS_PER_CHUNK }, entry)));
}

/** Each sender waits for a chunk's acknowledgement before it sends the next. */
async function send(port: number, bodies: readonly Buffer[], chunks: number): Promise<void> {
  const heads = bodies.map((body) => encode(["app.web", body, null]).subarray(0, -1));
  let next = 0;
  const sender = async (): Promise<void> => {
    const socket = connect({ port, host: "127.0.0.1", noDelay: true });
    const answers = decodeMultiStream(socket.iterator({ destroyOnReturn: false }));
    await once(socket, "connect");
    for (let number; (number = next++) < chunks;) {
      socket.write(heads[number % heads.length]);
      socket.write(encode({ chunk: `chunk-${number}` }));
      const answer = (await answers.next()).value as { ack?: string } | undefined;
      if (answer?.ack !== `chunk-${number}`) throw new Error(`chunk ${number} was not acknowledged`);
    }
    socket.end();
  };
  await Promise.all(Array.from({ length: SENDERS }, sender));
}

export default async function forward(bench: Bench): Promise<void> {
  const name = "Forward, acknowledged";
  if (!bench.wants(name)) return;
  const { folder } = bench;
  const bodies = packedBodies(bench.seed);
  const source = { type: "forward", listen: "127.0.0.1:0" };
  const spec = { source, fields: FIELDS, sinks: [{ type: "file", path: "ours.jsonl" }] };
  writeFileSync(join(folder, "job.yaml"), JSON.stringify(spec));
  const plain = [process.execPath, fileURLToPath(new URL("../forward-receiver.mjs", import.meta.url)), "peer.jsonl"];
  for (const size of bench.sizes.filter((each) => each !== "small")) {
    const drive = (port: number): Promise<void> => send(port, bodies, CHUNKS[size]);
    await bench.race({
      name,
      input: `${(CHUNKS[size] * EVENTS_PER_CHUNK).toLocaleString("en")} events`,
      ours: driven(
        folder,
        { name: "rowcast run", command: rowcast("run", "job.yaml"), outputs: [".rowcast", "ours.jsonl"] },
        drive,
      ),
      peers: [driven(folder, { name: "decode, append, sync", command: plain, outputs: ["peer.jsonl"] }, drive)],
      target: size === "large" ? 2 : undefined,
      rounds: FEW_ROUNDS[size],
      agree: () => assertSameRows(folder, jsonRows("ours.jsonl", FIELDS), jsonRows("peer.jsonl", FIELDS)),
    });
  }
}
