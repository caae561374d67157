import { spawnSync } from "node:child_process";
import { createRequire } from "node:module";
import { join } from "node:path";
import { type Minio, S3_ENV, startMinio } from "../../test/support/minio.ts";
import { seeded } from "../../test/support/random.ts";
import { ACCESS_LOG_FIELDS, accessLogLines } from "../data/access-log.ts";
import { cycled } from "../data/cycled.ts";
import { writeRecords } from "../data/file.ts";
import { type Bench, type Contender, type Race, rowcast, rowcastRun } from "../harness.ts";
import { FEW_ROUNDS } from "../rounds.ts";

const env = { ...S3_ENV, AWS_REGION: "us-east-1", AWS_EC2_METADATA_DISABLED: "true" };
const RUN_JOB = `require("child_process").execFileSync(process.execPath, ${JSON.stringify(rowcast("run", "job.yaml").slice(1))}, { stdio: "ignore" })`;

/** Needs `minio` on the PATH. The baselines are the same job on a local file, which the bare SDK then moves. */
export default async function s3(bench: Bench): Promise<void> {
  const minio = await startMinio();
  try {
    for (const size of bench.sizes) {
      const [bytes, label] = ({ small: [1e3, "1 KB"], medium: [1e7, "10 MB"], large: [1e8, "100 MB"] } as const)[size];
      await throughput(bench, minio, bytes, { input: label, rounds: FEW_ROUNDS[size], target: 1 });
    }
    if (bench.sizes.includes("large")) await memory(bench, minio);
  } finally {
    await minio.stop();
  }
}

const logs = (sinks: object[], source: object = { type: "file", path: "input" }): object => ({
  source: { ...source, format: "apache" },
  fields: ACCESS_LOG_FIELDS,
  sinks,
});

function bareSdk({ endpoint }: Minio, body: string): Contender {
  const sdk = createRequire(import.meta.url).resolve("@aws-sdk/client-s3");
  const script = `const fs = require("fs"), { pipeline } = require("stream/promises");
    const s3 = new (require(${JSON.stringify(sdk)}).S3)({ endpoint: "${endpoint}", forcePathStyle: true });
    (async () => { ${body} })()`;
  return { name: "the bare SDK", command: [process.execPath, "--no-warnings", "-e", script], env };
}

async function throughput(
  bench: Bench,
  minio: Minio,
  bytes: number,
  common: Pick<Race, "input" | "rounds" | "target">,
): Promise<void> {
  const { folder } = bench;
  if (!bench.wants("S3 sink") && !bench.wants("S3 source")) return;
  const count = writeRecords(join(folder, "input"), bytes, accessLogLines(seeded(bench.seed)));
  const { endpoint } = minio;
  const [bucket, other] = [await minio.newBucket(), await minio.newBucket()];
  const upload = {
    ...bareSdk(
      minio,
      `${RUN_JOB}; await s3.putObject({ Bucket: "${other}", Key: "rows.gz", Body: fs.readFileSync("rows.jsonl.gz") })`,
    ),
    name: "to a file, then the SDK",
    prepare: rowcastRun(folder, logs([{ type: "file", path: "rows.jsonl.gz" }]), ["rows.jsonl.gz"]).prepare,
  };
  const sink = rowcastRun(folder, logs([{ type: "s3", bucket, endpoint }]), []);
  const emptied = async (): Promise<void> => {
    const { Contents = [] } = await minio.client.listObjectsV2({ Bucket: bucket });
    for (const { Key } of Contents) await minio.client.deleteObject({ Bucket: bucket, Key });
    await sink.prepare?.();
  };
  await bench.race({
    name: "S3 sink",
    ...common,
    ours: { ...sink, env, prepare: emptied },
    peers: [upload],
    async agree() {
      const objects = [...(await minio.objects(bucket)).values()];
      const rows = objects.reduce((sum, object) => sum + object.toString("latin1").split("\n").length - 1, 0);
      if (rows !== count) throw new Error(`${rows} of ${count} rows arrived`);
    },
  });
  if (!bench.wants("S3 source")) return;
  const fill = bareSdk(
    minio,
    `await s3.putObject({ Bucket: "${other}", Key: "plain", Body: fs.readFileSync("input") })`,
  );
  runOnce(folder, "command" in fill ? fill.command : []);
  const toFile = [{ type: "file", path: "ours.jsonl" }];
  const download = `await pipeline((await s3.getObject({ Bucket: "${other}", Key: "plain" })).Body, fs.createWriteStream("input"));
    ${RUN_JOB}`;
  await bench.race({
    name: "S3 source",
    ...common,
    ours: {
      ...rowcastRun(folder, logs(toFile, { type: "s3", bucket: other, prefix: "plain", endpoint }), ["ours.jsonl"]),
      env,
    },
    peers: [
      {
        ...bareSdk(minio, download),
        name: "the SDK, then from a file",
        prepare: rowcastRun(folder, logs([{ type: "file", path: "theirs.jsonl" }]), ["theirs.jsonl"]).prepare,
      },
    ],
    agree: () => runOnce(folder, ["cmp", "ours.jsonl", "theirs.jsonl"]),
  });
}

async function memory(bench: Bench, minio: Minio): Promise<void> {
  const { folder } = bench;
  const { endpoint } = minio;
  const line = cycled(accessLogLines(seeded(bench.seed)));
  const [backlog, spread] = ["S3 sink, from a backlog", "S3 sink, 1,000 destinations"];
  if (bench.wants(backlog)) {
    writeRecords(join(folder, "input"), 16e8, line);
    const sink = { type: "s3", bucket: "made-later", endpoint };
    const spooling = rowcastRun(folder, logs([sink]), [], "--spool-limit", "4GB");
    await bench.race({
      name: backlog,
      input: "2 GB of rows",
      rounds: 1,
      peers: [],
      ours: {
        ...spooling,
        env,
        async prepare() {
          await spooling.prepare?.();
          runOnce(folder, rowcast("run", "job.yaml", "--spool-limit", "4GB"), 4);
          await minio.client.createBucket({ Bucket: sink.bucket });
        },
      },
    });
  }
  if (bench.wants(spread)) {
    writeRecords(join(folder, "input"), 1e8, (index) =>
      line().replace(/^\S+/, `10.0.${index % 4}.${(index >> 2) % 250}`),
    );
    const sink = { type: "s3", bucket: await minio.newBucket(), prefix: "$<host>/", endpoint };
    await bench.race({
      name: spread,
      input: "100 MB",
      rounds: 1,
      peers: [],
      ours: { ...rowcastRun(folder, logs([sink]), []), env },
    });
  }
}

function runOnce(folder: string, [command, ...args]: string[], expected = 0): void {
  const { status, stderr } = spawnSync(command, args, { cwd: folder, env: { PATH: process.env.PATH, ...env } });
  if (status !== expected) throw new Error(`${command} exited with ${status}: ${stderr}`);
}
