/** Once a log is rotated, a result that counts by time lacks the times that only the old result still has. */
import { retry } from "../../base/retry.ts";
import { isPassing } from "../../connectors/common/sink.ts";
import { EXIT, messageOf, UserError } from "../../kernel/errors.ts";
import { nodesIn, type Template } from "../../plan/expressions/expr.ts";
import type { Table } from "../../plan/plan.ts";
import { eventTimeOf } from "../aggregate/event-time.ts";
import { resets, results } from "../state/tables.ts";
import type { Sender } from "./sender.ts";

/** Refuses a result whose input begins later, at `since`, than the old one's did. */
export async function guardHistory(
  sender: Sender,
  destinations: readonly string[],
  since: string | undefined,
  signal: AbortSignal,
): Promise<void> {
  const { target, sink, context } = sender;
  const { table } = target;
  if (context.job.options.replace || !eventTimeOf(table) || isNamedByRun(table, target.destination)) return;
  const old = results.in(context.store).get(target.id);
  const oldSince = old ? old.since : await askSink(sender, destinations, signal);
  if (!oldSince || (since !== undefined && since.slice(0, oldSince.length) <= oldSince)) return;
  if (old && !((await sink.holdsResult?.(old.destinations)) ?? true)) return;
  throw new UserError(
    `the result in sink ${target.label} goes back to ${oldSince}, and the input ` +
      `${since === undefined ? "gives no row" : `only to ${since}`}, so replacing it would delete history. To keep it and ` +
      "append to it, give the source `follow: true` and the aggregate a `window`, and run with `--once`. To replace it all " +
      "the same, run with `--replace`",
    EXIT.checkFailed,
  );
}

/** How far back the results that are about to be replaced go, where the state knows of none, as in a new container. */
async function askSink(
  sender: Sender,
  destinations: readonly string[],
  signal: AbortSignal,
): Promise<string | undefined> {
  const { target, sink } = sender;
  const { job, store } = sender.context;
  if (resets.in(store).has("job")) return undefined;
  const times: string[] = [];
  for (const destination of destinations) {
    const ask = async (attempt: AbortSignal): Promise<string | undefined> => sink.resultSince?.(destination, attempt);
    const time = await retry(ask, { policy: job.policy, signal, isPassing }).catch((error: unknown) => {
      throw new UserError(`sink ${target.label}: ${messageOf(error)}`);
    });
    if (time) times.push(time);
  }
  if (times.length === 0 && (await sink.holdsResult?.(destinations))) {
    sender.warn(
      "this job has no state that says how far back the old result goes: if its input was rotated since, the earlier counts are lost",
    );
  }
  return times.sort().at(0);
}

/** Whether each run, or each day's, has destinations of its own. Those of earlier runs are then history, and stay. */
export function isNamedByRun(table: Table, template: Template): boolean {
  return template
    .flatMap((part) => nodesIn(part, "column", "context"))
    .some(({ kind, name }) => {
      if (kind === "context") return name === "ingest_time";
      const used = table.columns.find((column) => column.name === name);
      return used !== undefined && isNamedByRun(table, [used.expr]);
    });
}
