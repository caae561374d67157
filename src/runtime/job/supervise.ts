import { rmSync } from "node:fs";
import { codeOf, describeFailure, EXIT, messageOf, UserError } from "../../kernel/errors.ts";
import type { ExitStatus } from "../../kernel/errors.ts";
import { isDiskFull } from "../disk.ts";
import type { Pool } from "../pipeline/pool.ts";
import { backOffMs, pause } from "../retry.ts";
import { changedByOthers, rollBackFiles } from "../sinks/file/claim.ts";
import { scratchOf, spendReserve } from "../state/folder.ts";
import { outputFolder } from "../state/places.ts";
import { tidyRejects } from "../state/reject-writer.ts";
import { Spool } from "../state/spool.ts";
import { withStore } from "../state/store.ts";
import type { Store } from "../state/store.ts";
import { incident } from "../state/tables.ts";
import { recordTrouble, updateHealth } from "./health.ts";
import type { Job } from "./job.ts";
import { assignTargets } from "./progress.ts";
import { guardAgainstRenaming } from "./renaming.ts";
import { Session } from "./session.ts";
import type { Feed } from "./feed.ts";
import { conclude, mentionOpenWindows } from "./summary.ts";

const PASSING_FAULTS = ["EIO", "EMFILE", "ENFILE"];
/** A session that lasts this long is no part of a run of failures. */
const STEADY_MS = 3000;

/** Runs a job whose folder is locked. A job that follows outlasts a full or failing disk, from its last commit. */
export async function supervise(job: Job, folder: string, feed: Feed, pool: Pool): Promise<ExitStatus> {
  const { report, options } = job;
  for (let failures = 0; ;) {
    const started = Date.now();
    try {
      await withStore(folder, (store) => runSession(job, store, feed, pool));
      return (report.status = conclude(job, undefined));
    } catch (error) {
      const message = job.mask(explain(error));
      const waits = job.follow && (isDiskFull(error) || PASSING_FAULTS.includes(codeOf(error) ?? ""));
      if (isDiskFull(error)) spendReserve(folder);
      // Leaves no half-written row behind, and tells `status`. What fails here, the next start does again.
      await withStore(folder, async (store) => {
        await recover(job, store).catch(() => {});
        if (waits) recordTrouble(job, store, message);
        await store.write(updateHealth(store, { lastError: incident(message) }));
      }).catch(() => waits && job.log("warn", (report.trouble = message)));
      if (waits) {
        failures = Date.now() - started > STEADY_MS ? 1 : failures + 1;
        await pause(backOffMs(failures, job.policy), options.signal);
        if (!options.signal?.aborted) continue;
      }
      report.error = message;
      return (report.status = conclude(job, error instanceof UserError ? error.status : EXIT.unfinished));
    }
  }
}

async function runSession(job: Job, store: Store, feed: Feed, pool: Pool): Promise<void> {
  await recover(job, store);
  guardAgainstRenaming(job, store);
  const targets = await assignTargets(job, store);
  // What ended the last session is over only once this one has lasted.
  const { trouble } = job.report;
  if (trouble === undefined) store.note(updateHealth(store, { trouble }));
  const steady = setTimeout(() => job.report.trouble === trouble && recordTrouble(job, store, null), STEADY_MS);
  await new Session(job, store, targets).run(feed, pool).finally(() => clearTimeout(steady));
  await recover(job, store);
  store.note(updateHealth(store, { lastError: undefined }));
  await mentionOpenWindows(job, store);
}

/** Leaves on disk only what the last commit names. */
async function recover({ plan, options }: Job, store: Store): Promise<void> {
  tidyRejects(store);
  rmSync(scratchOf(store.folder), { recursive: true, force: true });
  Spool.tidy(store);
  const [stuck] = await rollBackFiles(store, outputFolder(plan, options));
  if (stuck) throw changedByOthers(stuck.path, stuck.committed);
}

function explain(error: unknown): string {
  if (!isDiskFull(error)) return describeFailure(error);
  return `the disk is full (${messageOf(error)}). What was committed is safe, and the job goes on from there once there is room`;
}
