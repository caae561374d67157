import { rmSync } from "node:fs";
import { codeOf, EXIT, messageOf, UserError } from "../../kernel/errors.ts";
import type { ExitStatus } from "../../kernel/errors.ts";
import { isDiskFull } from "../disk.ts";
import type { Pool } from "../pipeline/pool.ts";
import { backOffMs, pause } from "../retry.ts";
import { changedByOthers, rollBackFiles } from "../sinks/file/claim.ts";
import { scratchOf, spendReserve } from "../state/folder.ts";
import { tidyRejects } from "../state/reject-writer.ts";
import { Spool } from "../state/spool.ts";
import { withStore } from "../state/store.ts";
import type { Store } from "../state/store.ts";
import { incident } from "../state/tables.ts";
import { updateHealth } from "./health.ts";
import type { Job } from "./job.ts";
import { assignTargets } from "./progress.ts";
import { Session } from "./session.ts";
import type { Feed } from "./feed.ts";
import { conclude, mentionOpenWindows } from "./summary.ts";

/** A session that lasted this long was no part of a run of failures. */
const STEADY_MS = 60_000;

/** Runs a job whose folder is locked. A job that follows outlasts a full or failing disk, from its last commit. */
export async function supervise(job: Job, folder: string, feed: Feed, pool: Pool): Promise<ExitStatus> {
  const { report, options } = job;
  for (let failures = 0; ;) {
    const started = Date.now();
    try {
      await withStore(folder, async (store) => {
        await recover(store);
        const targets = await assignTargets(job, store);
        report.trouble = undefined;
        store.note(updateHealth(store, { trouble: undefined }));
        await new Session(job, store, targets).run(feed, pool);
        await recover(store);
        store.note(updateHealth(store, { lastError: undefined }));
        await mentionOpenWindows(job, store);
      });
      return (report.status = conclude(job, undefined));
    } catch (error) {
      const message = job.mask(explain(error));
      await cleanUp(folder, error, message);
      const mayPass = isDiskFull(error) || ["EIO", "EMFILE", "ENFILE"].includes(codeOf(error) ?? "");
      if (job.follow && mayPass) {
        failures = Date.now() - started > STEADY_MS ? 1 : failures + 1;
        job.log("warn", (report.trouble = `reading is paused: ${message}`));
        await pause(backOffMs(failures, job.policy), options.signal);
        if (!options.signal?.aborted) continue;
      }
      report.error = message;
      return (report.status = conclude(job, error instanceof UserError ? error.status : EXIT.unfinished));
    }
  }
}

/** Leaves on disk only what the last commit names. */
async function recover(store: Store): Promise<void> {
  tidyRejects(store);
  rmSync(scratchOf(store.folder), { recursive: true, force: true });
  Spool.tidy(store);
  for (const [path, { length }] of await rollBackFiles(store)) throw changedByOthers(path, length);
}

/** Leaves no half-written row behind, and tells `status` what happened. What fails here, the next start does again. */
async function cleanUp(folder: string, error: unknown, message: string): Promise<void> {
  if (isDiskFull(error)) spendReserve(folder);
  await withStore(folder, async (store) => {
    await recover(store).catch(() => {});
    await store.write(updateHealth(store, { lastError: incident(message) }));
  }).catch(() => {});
}

function explain(error: unknown): string {
  if (isDiskFull(error)) {
    return `the disk is full (${messageOf(error)}). What was committed is safe, and the job goes on from there once there is room`;
  }
  // Only a fault of ours deserves a stack trace.
  const expected = error instanceof UserError || codeOf(error) !== undefined;
  return (!expected && error instanceof Error && error.stack) || messageOf(error);
}
