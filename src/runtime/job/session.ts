import { setMaxListeners } from "node:events";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { UserError } from "../../kernel/errors.ts";
import { Courier } from "../delivery/courier.ts";
import { Outlet } from "../delivery/outlet.ts";
import { doubtAbout, publishResult, stageResult } from "../delivery/result.ts";
import { isDiskFull } from "../disk.ts";
import { fingerprint } from "../hash.ts";
import { Latch } from "../latch.ts";
import type { Pool } from "../pipeline/pool.ts";
import { ConversionStage } from "../pipeline/stage.ts";
import type { Target } from "../sinks/target.ts";
import { makeReserve, scratchOf } from "../state/folder.ts";
import { RejectWriter } from "../state/reject-writer.ts";
import { Spool } from "../state/spool.ts";
import type { Extent } from "../state/spool.ts";
import type { Store } from "../state/store.ts";
import { aggregateState, schemas, totals } from "../state/tables.ts";
import { recordTrouble } from "./health.ts";
import { Intake } from "./intake.ts";
import type { Job } from "./job.ts";

const DEFAULT_SPOOL_LIMIT = 4 * 2 ** 30;
const COMMIT_MS = { least: 10, most: 500 };
/** How long deliveries may go on after a request to stop. */
const STOP_GRACE_MS = 5000;

/** What a feed works with. */
export interface FeedContext {
  readonly job: Job;
  readonly store: Store;
  readonly targets: readonly Target[];
  readonly stage: ConversionStage;
  readonly intake: Intake;
  /** Aborts on a request to stop, and on a failure. */
  readonly signal: AbortSignal;
  /** Resolves once the spool can take more. */
  room(): Promise<void>;
}

/** Where a session's records come from: the job's source, its rejects, or a result that was computed elsewhere. */
export interface Feed {
  /** Whether the job's aggregate is computed from what it pushes. */
  readonly aggregates: boolean;
  pour(context: FeedContext): Promise<void>;
}

/** One go at a job, from its last commit to its end or to the first failed write. */
export class Session {
  private readonly job: Job;
  private readonly store: Store;
  private readonly targets: readonly Target[];
  private readonly spool: Spool;
  private readonly schema: string;
  private readonly rejects: RejectWriter;
  private readonly refusals: RejectWriter;
  private readonly outlets: Outlet[] = [];
  private couriers: Courier[] = [];
  private stage: ConversionStage | undefined;
  private readonly reading = new AbortController();
  private readonly delivering = new AbortController();
  private readonly changed = new Latch();
  private grace: NodeJS.Timeout | undefined;
  private failure: { error: unknown } | undefined;

  constructor(job: Job, store: Store, targets: readonly Target[]) {
    this.job = job;
    this.store = store;
    this.targets = targets;
    this.spool = new Spool(store);
    this.schema = fingerprint(job.plan.schema);
    // A replay retires the old files, and a result replaces them.
    const resume = job.source !== undefined && !job.replaces;
    this.rejects = new RejectWriter(store, "records", job.plan.rejects, resume);
    this.refusals = new RejectWriter(store, "refused", job.plan.rejects, resume);
    setMaxListeners(0, this.reading.signal, this.delivering.signal);
  }

  async run(feed: Feed, pool: Pool): Promise<void> {
    const { job, store, schema } = this;
    const { signal } = job.options;
    const stop = (): void => this.stop();
    signal?.addEventListener("abort", stop);
    if (signal?.aborted) stop();
    try {
      if (!schemas.in(store).has(schema)) store.note([schemas.set(schema, job.plan.schema)]);
      await this.openOutlets();
      const inputFailure = await this.takeInput(feed, pool);
      await this.deliverRest();
      if (inputFailure) throw inputFailure.error;
    } catch (error) {
      this.fail(error);
    } finally {
      signal?.removeEventListener("abort", stop);
      await this.close();
    }
    if (this.failure) throw this.failure.error;
  }

  private async openOutlets(): Promise<void> {
    const { job, store, spool, refusals } = this;
    const onFailure = (error: unknown): void => this.fail(error);
    const context = { job, store, spool, refusals, signal: this.delivering.signal, onFailure };
    for (const [index, target] of this.targets.entries()) {
      this.outlets.push(await Outlet.open(context, target, job.report.sinks[index]));
    }
    if (!job.replaces) this.couriers = this.outlets.map((outlet) => new Courier(outlet, () => this.onSpoolChange()));
  }

  /** Returns the feed's own failure, after which what it gave before is still committed and delivered. */
  private async takeInput(feed: Feed, pool: Pool): Promise<{ error: unknown } | undefined> {
    const { job, store, spool, targets, schema, rejects, refusals } = this;
    await this.secureReserve();
    const stage = (this.stage = await this.openStage(feed, pool));
    const now = (): number | undefined =>
      job.follow && !job.report.trouble && !this.reading.signal.aborted ? Date.now() : undefined;
    const onSpooled = (extents: readonly Extent[]): void => this.onSpooled(extents);
    const intake = new Intake({ job, store, spool, stage, targets, schema, rejects, refusals, now, onSpooled });
    const intervals = targets.map(({ flushIntervalMs = Infinity }) => flushIntervalMs / 2);
    const clock = setInterval(
      () => intake.requestCommit(),
      Math.max(COMMIT_MS.least, Math.min(COMMIT_MS.most, ...intervals)),
    );
    try {
      const context = {
        job,
        store,
        targets,
        stage,
        intake,
        signal: this.reading.signal,
        room: () => this.room(intake),
      };
      const inputFailure = await feed.pour(context).then(
        () => undefined,
        (error: unknown) => ({ error }),
      );
      clearInterval(clock);
      await stage.pipeline.drain();
      stage.warnAboutColumns();
      if (!job.replaces) await intake.commitNow(true);
      else if (inputFailure) throw inputFailure.error;
      else await this.commitResult(stage, intake);
      return inputFailure;
    } finally {
      clearInterval(clock);
      await stage.close();
      await intake.close();
    }
  }

  private openStage(feed: Feed, pool: Pool): Promise<ConversionStage> {
    const { job, store, targets } = this;
    const { plan, env, replaces } = job;
    const scratch = join(scratchOf(store.folder), "aggregate");
    const aggregate = {
      appends: !replaces,
      state: new Map(replaces ? [] : aggregateState.in(store)),
      folder: replaces ? undefined : join(store.folder, "windows"),
      scratch: () => (mkdirSync(scratch, { recursive: true, mode: 0o700 }), scratch),
    };
    return ConversionStage.open({
      plan,
      outputs: targets.map(({ encoding, where, destination, nameRule }) => ({
        encoding,
        where,
        destination,
        nameRule,
      })),
      env,
      pool,
      aggregate: plan.aggregate && feed.aggregates ? aggregate : undefined,
      warn: (message) => job.log("warn", message),
      onFailure: (error) => this.fail(error),
    });
  }

  private async commitResult(stage: ConversionStage, intake: Intake): Promise<void> {
    const { job, store, schema, outlets } = this;
    const throwIfStopped = (): void => {
      if (this.reading.signal.aborted)
        throw new UserError("stopped before the end of the input, so the old result stays");
    };
    throwIfStopped();
    await intake.takeResult(await stage.result());
    throwIfStopped();
    const counts = { ...intake.uncommitted };
    const doubt = doubtAbout(job, counts);
    await intake.commitNow(true, async (spooled) => [
      ...(await Promise.all(outlets.map((outlet) => stageResult(outlet, spooled, schema, doubt)))),
      { changes: () => [totals.set("job", counts)] },
    ]);
  }

  private async deliverRest(): Promise<void> {
    if (this.job.replaces) await Promise.all(this.outlets.map(publishResult));
    for (const courier of this.couriers) courier.finish();
    await Promise.all(this.couriers.map(({ done }) => done));
  }

  /** On a full disk, reading waits for the room that delivering the backlog may make. */
  private async secureReserve(): Promise<void> {
    try {
      makeReserve(this.store.folder);
    } catch (error) {
      if (!isDiskFull(error)) throw error;
      await this.hurryUntil(() => this.couriers.every(({ isSettled }) => isSettled));
      makeReserve(this.store.folder);
    }
  }

  private async room(intake: Intake): Promise<void> {
    const { job, store, spool, couriers } = this;
    const limit = job.options.spoolLimit ?? DEFAULT_SPOOL_LIMIT;
    const isFull = (): boolean => spool.weight >= limit && !this.reading.signal.aborted;
    if (job.replaces || !isFull()) return;
    await intake.commitNow(false);
    const warning = setTimeout(
      () => recordTrouble(job, store, "the spool is full, so reading is paused"),
      COMMIT_MS.most,
    );
    await this.hurryUntil(() => !isFull() || (!job.follow && couriers.every(({ isSettled }) => isSettled)));
    clearTimeout(warning);
    if (isFull()) throw new UserError("the spool is full of rows that cannot be delivered, so the rest was not read");
    if (!this.failure) recordTrouble(job, store, null);
  }

  private async hurryUntil(condition: () => boolean): Promise<void> {
    for (const courier of this.couriers) courier.hurry(true);
    await this.changed.until(() => condition() || this.reading.signal.aborted);
    for (const courier of this.couriers) courier.hurry(false);
  }

  private onSpooled(extents: readonly Extent[]): void {
    if (extents.length === 0) return;
    for (const [index, courier] of this.couriers.entries()) {
      courier.add(extents.filter(({ target }) => target === this.targets[index].id));
    }
    this.onSpoolChange();
  }

  private onSpoolChange(): void {
    this.job.report.spoolBytes = this.spool.weight;
    this.changed.notify();
  }

  private stop(): void {
    this.reading.abort();
    this.changed.notify();
    this.grace ??= setTimeout(() => this.delivering.abort(), STOP_GRACE_MS);
  }

  private fail(error: unknown): void {
    this.failure ??= { error };
    this.reading.abort();
    this.delivering.abort();
    this.stage?.pipeline.fail(error);
    this.changed.notify();
  }

  private async close(): Promise<void> {
    clearTimeout(this.grace);
    this.delivering.abort();
    await Promise.all(this.couriers.map(({ done }) => done));
    await Promise.allSettled(this.outlets.map(({ sink }) => sink.close()));
    this.spool.close();
    rmSync(scratchOf(this.store.folder), { recursive: true, force: true });
  }
}
