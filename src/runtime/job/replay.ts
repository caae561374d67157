import { setImmediate as nextTurn } from "node:timers/promises";
import type { Step } from "../pipeline/stage.ts";
import { listRejects, rawOf } from "../state/rejects.ts";
import type { StoredReject } from "../state/rejects.ts";
import type { Feed, FeedContext } from "./feed.ts";

/** Sends each stored reject through the job again, only to the targets that lack it, and retires it in the same commit. */
export const replayRejects: Feed = {
  aggregates: true,
  async pour(context) {
    const { job, store, stage, intake, signal } = context;
    let stuck = 0;
    for (const { reject, expired, retire } of listRejects(store.folder, store, job.plan.rejects)) {
      if (signal.aborted) break;
      const raw = rawOf(reject);
      const finish = (): Promise<void> => {
        intake.change(retire);
        return intake.endStep(raw?.length ?? 0);
      };
      const canReplay = !expired && raw && reject.replay.targets.some((id) => context.targets.some((t) => t.id === id));
      if (canReplay) await replay(context, reject, raw, finish);
      else {
        if (!expired) stuck++;
        stage.pipeline.enqueue(() => (expired || intake.keepReject(reject), finish()));
        await nextTurn();
      }
      await context.room();
    }
    if (stuck > 0)
      job.log("warn", `${stuck} of the rejects stay: their raw record was not kept, or their sink is gone`);
  },
};

async function replay(
  { targets, stage, intake }: FeedContext,
  reject: StoredReject,
  raw: Buffer,
  finish: () => Promise<void>,
): Promise<void> {
  const { targets: owed, schema = "", context: stored } = reject.replay;
  const skipOutputs = targets.flatMap(({ id }, output) => (owed.includes(id) ? [] : [output]));
  const context = { ...stored, skipOutputs };
  const take = async (step: Step): Promise<void> => {
    const { source, line, offset } = reject;
    const rejects = Array.from(step.rejects, (again) => ({ ...again, source, line, offset }));
    await intake.take({ ...step, rejects }, owed, reject.stage);
    await finish();
  };
  if (reject.stage === "convert") return stage.push({ chunk: { bytes: raw, context } }, new Map(), take);
  const row = Buffer.concat([raw, Buffer.from("\n")]);
  stage.pipeline.enqueue(async () => {
    if (reject.stage === "result") return take(stage.convertResult(row, context));
    const output = targets.findIndex(({ id }) => id === owed[0]);
    intake.router.resend(output, reject.destination ?? "", schema, row);
    await finish();
  });
  await stage.pipeline.drain();
}
