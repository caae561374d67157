import type { Socket } from "node:net";
import { encode } from "@msgpack/msgpack";
import type { ForwardSourceSpec } from "../../../compiler/spec/types.generated.ts";
import { parseSize } from "../../../kernel/units.ts";
import { Unavailable } from "../push/inbox.ts";
import { Malformed } from "../push/msgpack.ts";
import type { Receiver } from "../push/port.ts";
import type { Budget } from "./budget.ts";
import type { Collector } from "./collector.ts";
import { Frames } from "./frames.ts";
import { Handshake, MAX_PING_BYTES } from "./handshake.ts";
import { isJson } from "./json-message.ts";
import { type Message, readMessage } from "./message.ts";

export type Job = Receiver<ForwardSourceSpec> & { readonly collector: Collector };

export interface Listener {
  jobs(): Promise<Job[]>;
  readonly budget: Budget;
  warn(message: string): void;
}

/** How long a sender may be silent in its handshake or in the middle of a message. */
const STALL_MS = 30_000;
const MAX_UNREAD_ACK_BYTES = 4 << 20;

/** One sender. Whatever goes wrong here closes this connection and no other. */
export class Connection {
  private readonly frames = new Frames();
  /** Present until the sender has proved a key. */
  private handshake: Handshake | undefined;
  private key: string | undefined;
  private acknowledged: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly socket: Socket,
    private readonly listener: Listener,
  ) {}

  async serve(): Promise<void> {
    const { socket, listener } = this;
    const sender = socket.remoteAddress;
    socket.on("error", () => {}).on("timeout", () => socket.destroy(new Malformed("it stopped coming")));
    try {
      await this.read();
    } catch (error) {
      // The rest is the job stopping or the sender going away, and what was not acknowledged is sent again.
      if (error instanceof Malformed) listener.warn(`refused a message from ${sender}: ${error.message}`);
      else if (!(error instanceof Unavailable) && !socket.destroyed) listener.warn(`lost ${sender}: ${String(error)}`);
    }
    listener.budget.release(this);
    await this.acknowledged;
    socket.setTimeout(STALL_MS).destroySoon();
  }

  private async read(): Promise<void> {
    const { socket, frames, listener } = this;
    if (keysOf(await listener.jobs()).length > 0) {
      this.handshake = new Handshake();
      socket.setTimeout(STALL_MS).write(this.handshake.helo());
    }
    for await (const data of socket.iterator({ destroyOnReturn: false })) {
      socket.setTimeout(0);
      frames.add(data as Buffer);
      const jobs = await listener.jobs();
      while (!this.takeMessages(jobs)) await Promise.all(jobs.map((job) => job.inbox.room()));
      if (socket.writableLength > MAX_UNREAD_ACK_BYTES) throw new Error("it does not read its acknowledgements");
      await listener.budget.hold(this, frames.held);
      if (frames.held > 0 || this.handshake) socket.setTimeout(STALL_MS);
    }
    if (frames.held > 0) throw new Malformed("the connection ended in the middle of it");
  }

  /** Returns false if it stopped because a job is behind. */
  private takeMessages(jobs: readonly Job[]): boolean {
    const limit = Math.max(...jobs.map((job) => parseSize(job.options.max_chunk)));
    const acks: Uint8Array[] = [];
    const involved = new Set<Job>();
    try {
      while (!jobs.some(({ inbox }) => inbox.full && !inbox.closed)) {
        const frame = this.frames.next(this.handshake ? MAX_PING_BYTES : limit);
        if (!frame) return true;
        if (this.handshake) {
          this.shakeHands(this.handshake, frame, jobs);
          continue;
        }
        const message = readMessage(frame, limit);
        for (const job of this.takersOf(message, jobs)) {
          involved.add(job);
          job.collector.add(message);
        }
        const ack = message.chunk;
        if (ack !== undefined)
          acks.push(isJson(frame[0]) ? Buffer.from(JSON.stringify({ ack })) : encode({ ack }).slice());
      }
      return false;
    } finally {
      if (acks.length > 0) this.acknowledge(acks, [...involved]);
      else for (const job of involved) job.collector.flush();
    }
  }

  private shakeHands(handshake: Handshake, ping: Buffer, jobs: readonly Job[]): void {
    const { pong, key } = handshake.answer(ping, keysOf(jobs));
    this.socket.write(pong);
    if (key === undefined) throw new Malformed("its shared key is wrong");
    [this.key, this.handshake] = [key, undefined];
  }

  private takersOf({ tag, pieces }: Message, jobs: readonly Job[]): Job[] {
    const matching = jobs.filter((job) => job.matches(tag));
    const takers = matching.filter(({ options }) => (options.shared_key ?? this.key) === this.key);
    if (takers.length === 0 && matching.length > 0) throw new Malformed("its tag is for a job with another shared key");
    if (takers.some((job) => job.inbox.closed)) throw new Unavailable("the job is stopping");
    if (!pieces) this.listener.warn("metrics and traces are passed over: only logs are taken");
    else if (takers.length === 0)
      this.listener.warn(`passed over the tag ${JSON.stringify(tag)}: no \`match\` takes it`);
    return takers;
  }

  private acknowledge(acks: readonly Uint8Array[], jobs: readonly Job[]): void {
    this.acknowledged = Promise.all([this.acknowledged, ...jobs.map((job) => job.collector.store())]).then(
      () => this.socket.write(Buffer.concat(acks)),
      () => this.socket.destroy(),
    );
  }
}

const keysOf = (jobs: readonly Job[]): string[] => jobs.flatMap(({ options }) => options.shared_key ?? []);
