import { existsSync, renameSync, rmSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { FileSinkSpec } from "../../../compiler/spec/types.generated.ts";
import { makeFolderFor, syncPath } from "../../disk.ts";
import { engine } from "../duckdb/engine.ts";
import { partName } from "../part-name.ts";
import type { Delivery, Sink, SinkContext } from "../sink.ts";
import { writeParquet } from "./encode.ts";

/** A Parquet file cannot be appended to, so each delivery is a part beside the path. A whole result takes the path. */
export function open({ folder, scratch }: SinkContext<FileSinkSpec>): Sink {
  const pathOf = (destination: string): string => resolve(folder, destination);
  const draftOf = (delivery: Delivery): string => join(dirname(pathOf(delivery.destination)), `.${delivery.id}.tmp`);

  async function draft(delivery: Delivery, signal: AbortSignal): Promise<void> {
    const path = draftOf(delivery);
    const folders = makeFolderFor(path);
    await writeParquet(delivery, path, scratch, signal);
    for (const written of [path, ...folders]) await syncPath(written);
  }

  async function publish(delivery: Delivery, path: string): Promise<void> {
    renameSync(draftOf(delivery), path);
    await syncPath(dirname(path));
  }

  return {
    flushIntervalMs: 60_000,
    deliveryBytes: 128 << 20,
    concurrency: 4,
    deadlineMs: Infinity,

    async deliver(delivery, signal) {
      if (delivery.memo === undefined) {
        await draft(delivery, signal);
        await delivery.save("drafted");
      }
      // With the draft gone, the part has appeared, even if a reader has moved it away since.
      if (!existsSync(draftOf(delivery))) return;
      const stem = pathOf(delivery.destination).replace(/\.parquet$/i, "");
      await publish(delivery, `${stem}-${partName(delivery)}.parquet`);
    },

    async replace(result, stale, signal) {
      for (const delivery of result) await draft(delivery, signal);
      for (const delivery of result) await publish(delivery, pathOf(delivery.destination));
      for (const destination of stale) rmSync(pathOf(destination), { force: true });
    },

    holdsResult: (destinations) => destinations.some((destination) => existsSync(pathOf(destination))),
    idle: () => engine.close(),
    close: () => engine.close(),
  };
}
