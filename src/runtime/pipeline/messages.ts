import type { Chunk } from "../../kernel/chunk.ts";
import type { ExitStatus } from "../../kernel/errors.ts";
import type { ProcessorSetup } from "./processor.ts";

/** A worker answers each request with one reply, in order. No buffer is ever transferred. */
export type Request = { readonly job: number } & (
  | { readonly kind: "open"; readonly setup: ProcessorSetup; readonly thread: number }
  /** The bytes lie at the start of a shared slot, which also takes the rows. */
  | { readonly kind: "process"; readonly chunk: Chunk }
  | { readonly kind: "ask"; readonly question: unknown }
  | { readonly kind: "close" }
);

/** Structured clone keeps an error's message and stack, but neither its class nor its code. */
export interface Failure {
  readonly error: unknown;
  readonly status?: ExitStatus;
  readonly code?: string;
}

export type Reply = { readonly value: unknown } | { readonly failure: Failure };
