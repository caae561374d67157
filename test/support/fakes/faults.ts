import type { Random } from "../random.ts";

/**
 * What a fake does wrong, and when. Each request names its operation and asks for its fault.
 * - `unavailable`, `throttled`, `denied`: an error, and nothing is done.
 * - `reset`, `hang`: the connection is cut, or left silent, and nothing is done.
 * - `lose-reply`, `hang-reply`: the same, but after the work is done.
 * - `crash`, `crash-reply`: `onCrash` kills the client before, or after, the work is done.
 * A fake may know more of its own.
 */
export class Faults {
  /** Every operation that was asked for, in order. */
  readonly operations: string[] = [];
  /** The faults that really happened. */
  readonly dealt: string[] = [];
  onCrash = () => {};
  #planned: { operation: string; fault: string; skip: number; times: number }[] = [];

  /** `*` is any operation. */
  plan(operation: string, fault: string, { skip = 0, times = 1 } = {}) {
    this.#planned.push({ operation, fault, skip, times });
  }

  /** Plans `count` faults, each drawn from a list of `[operation, fault]`. */
  planAtRandom(random: Random, count: number, choices: string[][]) {
    for (let index = 0; index < count; index++) {
      const [operation, fault] = random.pick(choices);
      this.plan(operation, fault, { skip: random.below(operation === "*" ? 12 : 2) });
    }
  }

  clear() {
    this.#planned = [];
  }

  count(operation: string) {
    return this.operations.filter((name) => name === operation).length;
  }

  next(operation: string) {
    this.operations.push(operation);
    const matching = this.#planned.filter((plan) => plan.times > 0 && [operation, "*"].includes(plan.operation));
    const [due] = matching.filter((plan) => plan.skip-- <= 0);
    if (!due) return undefined;
    due.times--;
    this.dealt.push(`${operation} ${due.fault}`);
    return due.fault;
  }

  /** Does one request's `work` and sends its `reply`, except as the faults of the connection say. */
  serve<T>(fault: string | undefined, { work, reply, cut }: { work(): T; reply(result: T): void; cut(): void }) {
    if (fault === "hang") return;
    if (fault === "reset") return cut();
    if (fault === "crash") return this.onCrash();
    const result = work();
    if (fault === "lose-reply") cut();
    else if (fault === "crash-reply") this.onCrash();
    else if (fault !== "hang-reply") reply(result);
  }
}

export const CONNECTION_FAULTS = ["reset", "hang", "crash", "lose-reply", "hang-reply", "crash-reply"];

/** Counts uses of each key in a sliding window, as a service's rate limits do. */
export function rateLimit(windowMs: number) {
  const uses = new Map<string, number[]>();
  return (key: string, limit: number) => {
    const recent = (uses.get(key) ?? []).filter((time) => time > Date.now() - windowMs);
    if (recent.length >= limit) return false;
    uses.set(key, [...recent, Date.now()]);
    return true;
  };
}
