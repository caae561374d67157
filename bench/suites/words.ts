import assert from "node:assert";
import { readFileSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { seeded } from "../../test/support/random.ts";
import { japanesePosts } from "../data/japanese.ts";
import { type Bench, type Contender, rowcastRun } from "../harness.ts";

const INPUTS = { small: ["1 KB", 1e3], medium: ["30 MB", 30e6], large: ["150 MB", 150e6] } as const;

/** Prints each word after the number of its part of speech, and nothing else. The counting is not charged to it. */
const MECAB = String.raw`mecab -d /var/lib/mecab/dic/ipadic-utf8 -F '%h %m\n' -E ''`;
/** IPADIC numbers its nouns from 36 to 67. */
const NOUN = /^(?:3[6-9]|[45]\d|6[0-7]) (.*[\p{L}\p{N}].*)$/gmu;

const JOB = {
  source: { type: "file", path: "posts.txt", format: "text" },
  field_string: "line",
  aggregate: {
    explode: { field: "line", as: "word", by: "japanese", pos: ["noun"] },
    group_by: ["word"],
    measures: { count: "count" },
    order_by: ["count desc"],
  },
  sinks: [{ type: "file", path: "nouns.ndjson" }],
};

function assertSameCounts(folder: string, mecabOutputs: readonly string[]): void {
  const read = (name: string): string => readFileSync(join(folder, name), "utf8");
  const surplus = new Map<string, number>();
  let total = 0;
  for (const name of mecabOutputs) {
    for (const [, word] of read(name).matchAll(NOUN)) {
      surplus.set(word, (surplus.get(word) ?? 0) + 1);
      total++;
    }
  }
  for (const line of read("nouns.ndjson").trimEnd().split("\n")) {
    const { word, count } = JSON.parse(line) as { word: string; count: number };
    surplus.set(word, (surplus.get(word) ?? 0) - count);
  }
  const differing = [...surplus.values()].reduce((sum, count) => sum + Math.abs(count), 0);
  assert(differing <= total / 100, `${differing} of MeCab's ${total} nouns differ from ours`);
}

export default async function words(bench: Bench): Promise<void> {
  const { folder } = bench;
  const shares = Array.from({ length: availableParallelism() }, (_, core) => `share-${core}.txt`);
  const races = [
    { name: "Japanese nouns", peer: "MeCab", files: ["posts.txt"], target: 2 },
    { name: "Japanese nouns, MeCab on each core", peer: `${shares.length} MeCab processes`, files: shares, target: 1 },
  ].filter(({ name }) => bench.wants(name));
  if (races.length === 0) return;

  const post = japanesePosts(seeded(bench.seed));
  for (const size of bench.sizes) {
    const [input, bytes] = INPUTS[size];
    const posts: string[] = [];
    for (let made = 0; made < bytes; made += Buffer.byteLength(posts[posts.length - 1])) posts.push(`${post()}\n`);
    writeFileSync(join(folder, "posts.txt"), posts.join(""));
    shares.forEach((name, core) => {
      writeFileSync(join(folder, name), posts.filter((_, index) => index % shares.length === core).join(""));
    });
    for (const { name, peer, files, target } of races) {
      const script = `${files.map((file) => `${MECAB} -o ${file}.words ${file} &`).join(" ")} wait`;
      const mecab: Contender = { name: peer, command: ["sh", "-c", script] };
      await bench.race({
        name,
        input,
        ours: rowcastRun(folder, JOB, ["nouns.ndjson"]),
        peers: [mecab],
        // On a few lines, the race is between starting Node and starting a C program.
        target: size === "small" ? undefined : target,
        rounds: size === "large" ? 1 : undefined,
        agree: () =>
          assertSameCounts(
            folder,
            files.map((file) => `${file}.words`),
          ),
      });
    }
  }
}
