import type { MaxComputeSinkSpec } from "../../../compiler/spec/types.generated.ts";
import { type Delivery, type OpenSink, SinkError } from "../sink.ts";
import { Ledger } from "../warehouse/ledger.ts";
import { mayHoldRows } from "../warehouse/old-result.ts";
import { Client } from "./client.ts";
import { Committer, type Notes } from "./commit.ts";
import { Tables } from "./tables.ts";
import { Tunnel } from "./tunnel.ts";
import { Uploader } from "./uploader.ts";

export const open: OpenSink<MaxComputeSinkSpec> = ({ plan, options }) => {
  const client = new Client(options);
  const tunnel = new Tunnel(client);
  const tables = new Tables(client, plan.description);
  const uploader = new Uploader(tables, tunnel);
  const committer = new Committer(tunnel, client.timeoutMs);

  async function send(delivery: Delivery, overwrite: boolean, signal: AbortSignal): Promise<void> {
    const progress = new Ledger<Notes>(delivery);
    const { committing, committed } = progress.notes;
    if (committed) return;
    try {
      if (committing) await committer.recover(progress, committing, signal);
      else await committer.commit(progress, await uploader.upload(progress, overwrite, signal), signal);
    } catch (error) {
      // Overwriting twice does no harm, so there is nothing to ask of the user.
      if (!(overwrite && error instanceof SinkError && error.verdict === "doubt")) throw error;
      await progress.save({ committing: undefined });
      throw new SinkError("retry", error.message);
    }
  }

  const nothingFor = (destination: string): Delivery => ({
    id: "",
    destination,
    schema: plan.schema,
    rows: 0,
    bytes: 0,
    sealedAt: Date.now(),
    memo: undefined,
    async *blocks() {},
    async save() {},
  });

  return {
    // Each upload becomes a file in the table, and many small ones make it slow to query.
    flushIntervalMs: 120_000,
    deliveryBytes: 128 << 20,
    concurrency: 4,
    deadlineMs: Infinity,
    deliver: (delivery, signal) => send(delivery, false, signal),
    async replace(result, stale, signal) {
      for (const delivery of [...result, ...stale.map(nothingFor)]) await send(delivery, true, signal);
    },
    holdsResult: (destinations) =>
      mayHoldRows(destinations, async (place, signal) => (await tables.get(place.split("/")[0], signal)) !== undefined),
    async close() {},
  };
};
