import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { gunzipSync } from "node:zlib";
import { paginateListObjectsV2, S3 } from "@aws-sdk/client-s3";
import { freePort } from "./ports.ts";
import { program } from "./programs.ts";

export const S3_ENV = { AWS_ACCESS_KEY_ID: "rowcast", AWS_SECRET_ACCESS_KEY: "not-a-real-secret" };

export interface Minio {
  endpoint: string;
  client: S3;
  newBucket(): Promise<string>;
  /** In the order of their keys, and decompressed where the key ends in `.gz`. */
  objects(bucket: string): Promise<Map<string, Buffer>>;
  stop(): Promise<void>;
}

/** A real S3 server on loopback, which calls nobody. */
export async function startMinio(): Promise<Minio> {
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";
  const folder = mkdtempSync(join(tmpdir(), "rowcast-minio-"));
  const address = `127.0.0.1:${await freePort()}`;
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = S3_ENV;
  const quiet = { MINIO_UPDATE: "off", MINIO_BROWSER: "off", MINIO_CALLHOME_ENABLE: "off" };
  const server = spawn(program("minio"), ["server", "--quiet", "--address", address, join(folder, "data")], {
    env: { HOME: folder, MINIO_ROOT_USER: accessKeyId, MINIO_ROOT_PASSWORD: secretAccessKey, ...quiet },
    stdio: "ignore",
  });
  const exited = once(server, "exit");
  const endpoint = `http://${address}`;
  const client = new S3({
    endpoint,
    region: "us-east-1",
    forcePathStyle: true,
    credentials: { accessKeyId, secretAccessKey },
  });
  while (!(await client.listBuckets().catch(() => undefined))) {
    if (server.exitCode !== null) throw new Error(`minio exited with ${server.exitCode}`);
    await sleep(100);
  }
  return {
    endpoint,
    client,
    async newBucket() {
      const Bucket = randomUUID();
      await client.createBucket({ Bucket });
      return Bucket;
    },
    async objects(Bucket) {
      const objects = new Map<string, Buffer>();
      for await (const page of paginateListObjectsV2({ client }, { Bucket })) {
        for (const { Key = "" } of page.Contents ?? []) {
          const bytes = Buffer.from(
            (await (await client.getObject({ Bucket, Key })).Body?.transformToByteArray()) ?? [],
          );
          objects.set(Key, Key.endsWith(".gz") ? gunzipSync(bytes) : bytes);
        }
      }
      return objects;
    },
    async stop() {
      client.destroy();
      server.kill("SIGKILL");
      await exited;
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
