import { once } from "node:events";
import { createReadStream } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { seeded } from "../../test/support/random.ts";
import { writeRecords } from "../data/file.ts";
import { POST_FIELDS, postLines, postQuery } from "../data/posts.ts";
import { TWEET_FIELDS, tweetLines } from "../data/tweets.ts";
import { assertSameRows, duckdb, jsonRows } from "../duckdb.ts";
import { rowcastRun, SIZES, sizeLabel, type Bench, type Contender, type Size } from "../harness.ts";
import { FEW_ROUNDS } from "../rounds.ts";

const LARGE_BYTES = 250e6;
const bytesOf = (size: Size): number => Math.min(SIZES[size], LARGE_BYTES);
const labelOf = (size: Size): string => (size === "large" ? "250 MB" : sizeLabel(size));

function toFile(bench: Bench, source: object, fields: object, path: string, ...args: string[]): Contender {
  return rowcastRun(bench.folder, { source, fields, sinks: [{ type: "file", path }] }, [path], ...args);
}

/** What the `twitter` format costs on posts that `json` can read too. */
async function v1(bench: Bench, name: string, size: Size): Promise<void> {
  writeRecords(join(bench.folder, "input"), bytesOf(size), tweetLines(seeded(bench.seed)));
  const as = (format: string): Contender =>
    toFile(bench, { type: "file", path: "input", format }, TWEET_FIELDS, `${format}.jsonl`);
  await bench.race({
    name,
    input: labelOf(size),
    ours: as("twitter"),
    peers: [{ ...as("json"), name: "format: json" }],
    target: 0.85,
    rounds: FEW_ROUNDS[size],
    agree: () =>
      assertSameRows(bench.folder, jsonRows("twitter.jsonl", TWEET_FIELDS), jsonRows("json.jsonl", TWEET_FIELDS)),
  });
}

async function v2(bench: Bench, name: string, size: Size): Promise<void> {
  const { folder } = bench;
  writeRecords(join(folder, "input"), bytesOf(size), postLines(seeded(bench.seed)));
  await bench.race({
    name,
    input: labelOf(size),
    ours: toFile(bench, { type: "file", path: "input", format: "twitter" }, POST_FIELDS, "ours.jsonl"),
    peers: [duckdb(folder, `COPY (${postQuery("input")}) TO 'theirs.jsonl' (FORMAT json)`, ["theirs.jsonl"])],
    target: 1,
    rounds: FEW_ROUNDS[size],
    agree: () => assertSameRows(folder, jsonRows("ours.jsonl", POST_FIELDS), jsonRows("theirs.jsonl", POST_FIELDS)),
  });
}

/** The peer only parses each post, and stores nothing. */
async function stream(bench: Bench, name: string, size: Size): Promise<void> {
  const input = join(bench.folder, "input");
  // `--once` takes only some seconds of a stream.
  const bytes = Math.min(bytesOf(size), 100e6);
  writeRecords(input, bytes, postLines(seeded(bench.seed)));
  const server = createServer((_request, response) => createReadStream(input).pipe(response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const source = { type: "twitter", stream: "sample", endpoint, bearer_token: "$<env.TOKEN>" };
  const script = `const { TwitterApi } = require(process.argv[1]);
    const client = new TwitterApi("token", { httpAgent: new http.Agent() }).v2.cloneWithPrefix("${endpoint}/2/");
    client.sampleStream({ autoConnect: false }).on("data event content", () => {}).connect()`;
  const library = createRequire(import.meta.url).resolve("twitter-api-v2");
  try {
    await bench.race({
      name,
      input: size === "large" ? "100 MB" : labelOf(size),
      ours: { ...toFile(bench, source, POST_FIELDS, "ours.jsonl", "--once"), env: { TOKEN: "unchecked-token" } },
      peers: [{ name: "bare twitter-api-v2", command: [process.execPath, "-e", script, library] }],
      rounds: FEW_ROUNDS[size],
      target: size === "large" ? 0.7 : undefined,
      agree: () => assertSameRows(bench.folder, jsonRows("ours.jsonl", POST_FIELDS), `(${postQuery("input")})`),
    });
  } finally {
    server.close();
  }
}

export default async function posts(bench: Bench): Promise<void> {
  const races = { "Twitter format, v1.1": v1, "Twitter format, v2": v2, "X stream": stream };
  for (const [name, race] of Object.entries(races)) {
    for (const size of bench.wants(name) ? bench.sizes : []) await race(bench, name, size);
  }
}
