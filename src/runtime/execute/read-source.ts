import { dirname } from "node:path";
import type { PositionChanges, SourceContext } from "../../connectors/common/source.ts";
import { sourceType } from "../../connectors/registry.ts";
import type { SourceSpec } from "../../plan/options.generated.ts";
import type { Plan } from "../../plan/plan.ts";
import { recordGap, recordTrouble } from "../job/health.ts";
import { outputsBeside, tablesOf } from "../job/target.ts";
import type { LineCounter } from "../pipeline/stage.ts";
import type { Step } from "../pipeline/step.ts";
import { scratchOf } from "../state/folder.ts";
import { begun, lineCounts, positions } from "../state/tables.ts";
import type { Feed, FeedContext } from "./feed.ts";
import { planReadings, type Reading } from "./readings.ts";
import { leadingTable } from "./table-ids.ts";

/** Reads the job's source, as often as its targets need. `plans` are all that this run reads. */
export function readSource(plans: readonly Plan[]): Feed {
  return {
    aggregates: true,
    givesResults: true,
    async pour(context) {
      const { job, store, targets, signal } = context;
      if (!job.source || signal.aborted) return;
      const readings = planReadings(job, store, targets, job.source);
      const ended = new AbortController();
      const end = (): void => ended.abort();
      signal.addEventListener("abort", end);
      const readers = readings.map((reading) =>
        pourReading({ ...context, signal: ended.signal }, plans, reading, readings).catch((error: unknown) => {
          end();
          throw error;
        }),
      );
      const outcomes = await Promise.allSettled(readers);
      signal.removeEventListener("abort", end);
      for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
    },
  };
}

async function pourReading(
  context: FeedContext,
  plans: readonly Plan[],
  reading: Reading,
  all: readonly Reading[],
): Promise<void> {
  const { job, store, targets, stage, committer, signal } = context;
  const { checkpoint, options } = reading;
  const { type } = options;
  const lines = checkpoint === undefined ? new Map<string, number>() : storedLines(context, checkpoint, type);
  const leader = leadingTable(store, tablesOf(targets));
  // What a pipe holds can be read only once, so one reading does that for all.
  const wantPipes = all.filter(({ fromNow }) => !fromNow);
  const [usual, piped] = [reading.served, wantPipes.flatMap(({ served }) => served)].map((owed) => ({
    owed,
    stage: "convert" as const,
    isReread: !owed.some(({ table }) => table === leader),
    skipOutputs: outputsBeside(owed, targets),
  }));
  const { read } = await sourceType(options).load();
  const advance = (position: PositionChanges = {}): void => {
    if (checkpoint === undefined) return;
    const [mark, table] = [begun(checkpoint, type), positions(checkpoint, type)];
    if (mark.in(store).size === 0) committer.change(mark.set("job", true));
    for (const [key, value] of Object.entries(position)) committer.change(table.set(key, value));
  };
  let isPaused = false;
  const pausedFor = (): string | undefined => (isPaused ? job.report.trouble : undefined);
  const skipsPipes = reading !== wantPipes[0];
  for await (const item of read({ ...sourceContext(context, plans, reading), pausedFor, skipsPipes })) {
    const { position, acknowledge } = item;
    const bytes = item.chunk?.bytes.length ?? 0;
    const purpose = item.isPiped ? piped : usual;
    const take = async (step: Step): Promise<void> => {
      await committer.take(step, purpose);
      advance(position);
      await committer.endStep(bytes, acknowledge);
    };
    if (item.continues) committer.hold(true);
    await stage.push(item, lines, take, purpose.skipOutputs);
    if (item.continues) continue;
    committer.hold(false);
    isPaused = true;
    await context.room();
    isPaused = false;
  }
  if (!signal.aborted) stage.pipeline.enqueue(advance);
}

function storedLines({ store, committer }: FeedContext, checkpoint: number, type: string): LineCounter {
  const table = lineCounts(checkpoint, type);
  const lines = new Map(table.in(store));
  return {
    get: (id) => lines.get(id),
    set: (id, count) => (lines.set(id, count), committer.change(table.set(id, count))),
    delete: (id) => lines.delete(id) && committer.change(table.delete(id)),
  };
}

function sourceContext(
  { job, store, stage, signal }: FeedContext,
  plans: readonly Plan[],
  { checkpoint, options, fromNow }: Reading,
): SourceContext<SourceSpec> {
  return {
    plan: job.plan,
    plans,
    options,
    folder: dirname(job.plan.file),
    position: new Map(checkpoint === undefined ? [] : positions(checkpoint, options.type).in(store)),
    forgetsPosition: checkpoint === undefined,
    scratch: scratchOf(store.folder),
    follow: job.follow,
    policy: job.policy,
    fromNow,
    signal,
    inform: (message) => job.log("info", message),
    warn: (message) => job.log("warn", message),
    reportGap: (message) => recordGap(job, store, message),
    reportTrouble: (message) => recordTrouble(job, store, message),
    lend: (size) => stage.pipeline.lend(size),
    reportLag(lag) {
      job.report.lag = { ...lag };
      if (lag.bytes !== undefined) stage.pipeline.expect(lag.bytes);
    },
  };
}
