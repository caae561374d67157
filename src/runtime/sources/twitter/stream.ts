import { setMaxListeners } from "node:events";
import type { TwitterSourceSpec } from "../../../compiler/spec/types.generated.ts";
import { UserError } from "../../../kernel/errors.ts";
import { pause } from "../../retry.ts";
import { Inbox } from "../push/inbox.ts";
import type { SourceContext, SourceItem } from "../source.ts";
import { Api, POST_FIELDS } from "./api.ts";
import { describeFault, Dropped, reasonOf, retryDelayMs, TooManyConnections } from "./faults.ts";
import { feedsOf, type Feed } from "./feeds.ts";
import { linesOf, type Line, type Message } from "./messages.ts";
import { RecentIds } from "../recent-ids.ts";
import { Rules } from "./rules.ts";

/** A stream has no end, so `--once` takes this much of it. */
const ONCE_MS = 10_000;
/** A connection that ends sooner counts as a failure, or a server that accepts and closes would cause a hot loop. */
const ESTABLISHED_MS = 10_000;
const MAX_BACKFILL_MINUTES = 5;
/** Stands for a message that gives no row, so that the format counts it as filtered. */
const NOTICE = Buffer.from('{"notice":true}\n');

/** What the connections of one job share. */
interface Job {
  readonly context: SourceContext<TwitterSourceSpec>;
  readonly signal: AbortSignal;
  readonly inbox: Inbox;
  readonly recent: RecentIds;
  readonly rules?: Rules;
  /** The fault of each feed that is down. */
  readonly troubles: Map<Feed, string>;
}

export async function* readStream(context: SourceContext<TwitterSourceSpec>): AsyncGenerator<SourceItem> {
  const { options } = context;
  const stop = new AbortController();
  const signal = AbortSignal.any([context.signal, stop.signal]);
  setMaxListeners(0, signal);
  const timer = context.follow ? undefined : setTimeout(() => stop.abort(), ONCE_MS);
  const rules = options.stream === "filter" ? new Rules(context.plan.name, options) : undefined;
  const inbox = new Inbox();
  const job = { context, signal, inbox, rules, recent: new RecentIds(context.position), troubles: new Map() };
  const readers = feedsOf(options).map((feed) => new FeedReader(job, feed).run());
  Promise.all(readers).then(
    () => inbox.close(),
    (error: unknown) => inbox.close(error),
  );
  try {
    yield* inbox.items();
  } finally {
    clearTimeout(timer);
    stop.abort();
    inbox.close();
  }
}

/** Keeps one feed connected. */
class FeedReader {
  private readonly job: Job;
  private readonly feed: Feed;
  private readonly api: Api;
  /** When a line last came, in this run or an earlier one. */
  private heard: number | undefined;
  private connectedAt: number | undefined;

  constructor(job: Job, feed: Feed) {
    this.job = job;
    this.feed = feed;
    this.api = new Api(job.context.options, job.signal);
    this.heard = job.context.position.get(`heard/${feed.name}`) as number | undefined;
  }

  async run(): Promise<void> {
    const { context, signal } = this.job;
    for (let failures = 1; !signal.aborted; failures++) {
      this.connectedAt = undefined;
      const error = await this.receive().catch((error: unknown) => error);
      this.api.close();
      if (context.signal.aborted || this.job.inbox.closed) return;
      if (!context.follow && this.connectedAt !== undefined && (signal.aborted || error instanceof Dropped)) return;
      if (signal.aborted) throw new UserError(`X did not open the stream within ${ONCE_MS / 1000} s`);
      if (this.wasEstablished()) failures = 1;
      const delayMs = retryDelayMs(error, failures);
      if (!context.follow) throw new UserError(describeFault(error));
      this.report(`${this.feed.name}: ${describeFault(error)}; connecting again in ${Math.round(delayMs / 1000)} s`);
      await pause(delayMs, signal);
    }
  }

  private wasEstablished(): boolean {
    return this.connectedAt !== undefined && Date.now() - this.connectedAt >= ESTABLISHED_MS;
  }

  /** Ends only by throwing. */
  private async receive(): Promise<void> {
    const { context, rules, inbox } = this.job;
    await rules?.install(this.api);
    const minutes = this.backfillMinutes();
    const query = { ...POST_FIELDS, partition: this.feed.partition, backfill_minutes: minutes };
    const bytes = await this.api.stream(this.feed.path, query);
    this.connectedAt = Date.now();
    this.report(undefined);
    const coveredFrom = this.connectedAt - (minutes ?? 0) * 60_000;
    if (this.heard !== undefined && this.heard < coveredFrom) {
      const [from, to] = [this.heard, coveredFrom].map((time) => new Date(time).toISOString());
      context.reportGap(`${this.feed.name}: not connected, so the posts from ${from} to ${to} are missing`);
    }
    // A replay is not heard until it comes.
    if (minutes === undefined) this.take([]);
    for await (const lines of linesOf(bytes)) {
      this.take(lines, await this.foreignAmong(lines));
      for (const { message } of lines) if (message && !message.data) this.heed(message);
      await inbox.room();
    }
  }

  private backfillMinutes(): number | undefined {
    if (!this.job.context.options.backfill || this.heard === undefined) return undefined;
    const connectingMs = 10_000;
    return Math.min(Math.max(Math.ceil((Date.now() + connectingMs - this.heard) / 60_000), 1), MAX_BACKFILL_MINUTES);
  }

  private async foreignAmong(lines: readonly Line[]): Promise<Set<Line>> {
    const { rules } = this.job;
    const foreign = new Set<Line>();
    for (const line of rules ? lines : []) {
      const matched = line.message?.matching_rules;
      if (Array.isArray(matched) && (await rules?.areForeign(this.api, matched))) foreign.add(line);
    }
    return foreign;
  }

  /** Synchronous, so that ids are stored in the order of their posts, whichever feed they came by. */
  private take(lines: readonly Line[], foreign?: ReadonlySet<Line>): void {
    const { context, recent, inbox } = this.job;
    const { lang } = context.options;
    const ids: string[] = [];
    const records = lines.map((line) => {
      // The format rejects a line that is not JSON, and keeps it.
      if (!line.message) return line.bytes;
      const post = line.message.data;
      if (!post || foreign?.has(line) || (lang !== undefined && post.lang !== lang)) return NOTICE;
      if (typeof post.id !== "string") return line.bytes;
      if (!recent.add(post.id)) return NOTICE;
      ids.push(post.id);
      return line.bytes;
    });
    const { name } = this.feed;
    this.heard = Date.now();
    const position = { ...recent.store(ids), [`heard/${name}`]: this.heard };
    const chunk = { bytes: Buffer.concat(records), context: { frame: { values: true } } };
    inbox.put(records.length > 0 ? { chunk, origin: { id: name, name }, position } : { position });
  }

  private heed(notice: Message): void {
    const problems = [notice, ...(Array.isArray(notice.errors) ? notice.errors : [])];
    const reason = problems.flatMap(reasonOf).join("; ");
    if (problems.some((problem) => problem.connection_issue === "TooManyConnections"))
      throw new TooManyConnections(reason);
    if (problems.some((problem) => problem.disconnect_type !== undefined)) throw new Dropped(reason);
    if (reason) this.job.context.warn(`X says: ${reason}`);
  }

  private report(trouble: string | undefined): void {
    const { context, troubles } = this.job;
    if (trouble !== undefined) troubles.set(this.feed, trouble);
    else if (!troubles.delete(this.feed)) return;
    context.reportTrouble(trouble ?? [...troubles.values()].at(0) ?? null);
  }
}
