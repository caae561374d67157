import { SinkError } from "../sink.ts";

export const DEFAULT_TIMEOUT_MS = 120_000;

/**
 * Runs one exchange with a service, and gives up on it after `timeoutMs` of silence; an upload calls `progress` as it
 * goes. The signal that `work` gets is aborted in the end, whatever the outcome, so that nothing is left open.
 */
export async function withDeadline<T>(
  { what, timeoutMs }: { what: string; timeoutMs: number },
  signal: AbortSignal,
  work: (signal: AbortSignal, progress: () => void) => Promise<T>,
): Promise<T> {
  signal.throwIfAborted();
  const exchange = new AbortController();
  let fail!: (reason: unknown) => void;
  const interrupted = new Promise<never>((_, reject) => (fail = reject));
  const timer = setTimeout(
    () => fail(new SinkError("retry", `${what}: no answer in ${timeoutMs / 1000} s`)),
    timeoutMs,
  );
  const stop = (): void => fail(signal.reason);
  signal.addEventListener("abort", stop);
  try {
    return await Promise.race([interrupted, work(exchange.signal, () => timer.refresh())]);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", stop);
    exchange.abort();
  }
}
