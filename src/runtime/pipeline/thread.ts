import { Worker } from "node:worker_threads";
import type { ChunkContext } from "../../kernel/chunk.ts";
import { distFile } from "../../kernel/dist-file.ts";
import type { ExitStatus } from "../../kernel/errors.ts";
import { messageOf, UserError } from "../../kernel/errors.ts";
import type { LookupData } from "../../kernel/lookups/file.ts";
import type { EncodeTask } from "../state/spooled-rows.ts";
import { type Inbox, inboxesIn } from "./inbox.ts";
import type { ProcessorSetup } from "./processor.ts";

/** A worker answers each request with one reply, in order. No buffer is ever transferred. */
export type Request =
  | JobRequest
  | { readonly kind: "encode"; readonly task: EncodeTask }
  | { readonly kind: "lookups"; readonly data: LookupData };

type JobRequest = { readonly job: number } &
  /** Answered with the thread's heap. */
  (
    | { readonly kind: "open"; readonly setup: ProcessorSetup }
    /** The chunk's bytes lie in an inbox of that heap, from `at` on, or else at the start of the buffer that takes the rows. */
    | {
        readonly kind: "process";
        readonly context: ChunkContext;
        readonly size: number;
        readonly at?: number;
        readonly buffer: Uint8Array;
      }
    | { readonly kind: "ask"; readonly aggregate: number; readonly question: unknown }
    | { readonly kind: "close" }
  );

/** Structured clone keeps an error's message and stack, but neither its class nor its code. */
export interface Failure {
  readonly error: unknown;
  readonly status?: ExitStatus;
  readonly code?: string;
}

export type Reply = { readonly value: unknown } | { readonly failure: Failure };

function errorOf({ error, status, code }: Failure): unknown {
  if (status !== undefined) return new UserError(messageOf(error), status);
  return code === undefined ? error : Object.assign(error as Error, { code });
}

/** One worker thread, which serves every job of the process. */
export class Thread {
  /** None until a job has been opened on it. */
  inboxes: readonly Inbox[] = [];
  private readonly worker: Worker;
  private readonly waiting: { resolve(value: unknown): void; reject(error: unknown): void }[] = [];
  private failure: unknown;

  constructor() {
    this.worker = new Worker(distFile("worker.cjs"), { execArgv: [] });
    this.worker.on("message", (reply: Reply) => {
      const caller = this.waiting.shift();
      if ("failure" in reply) caller?.reject(errorOf(reply.failure));
      else caller?.resolve(reply.value);
    });
    this.worker.on("error", (error) => this.fail(error));
    this.worker.on("exit", () => this.fail(new Error("a worker thread ended early")));
  }

  /** Requests that are not answered yet. */
  get load(): number {
    return this.waiting.length;
  }

  async open(job: number, setup: ProcessorSetup): Promise<void> {
    const heap = (await this.request({ job, kind: "open", setup })) as SharedArrayBuffer;
    if (this.inboxes.length === 0) this.inboxes = inboxesIn(heap);
  }

  request(request: Request): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.failure) throw this.failure;
      this.worker.postMessage(request);
      this.waiting.push({ resolve, reject });
    });
  }

  stop(): void {
    void this.worker.terminate();
  }

  private fail(error: unknown): void {
    this.failure ??= error;
    for (const caller of this.waiting.splice(0)) caller.reject(this.failure);
  }
}
