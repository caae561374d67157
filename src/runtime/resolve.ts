import { existsSync } from "node:fs";
import type { Plan } from "../compiler/plan.ts";
import { EXIT, UserError } from "../kernel/errors.ts";
import { plural } from "./counts.ts";
import { parcelsOf, pendingRows, sealParcel } from "./delivery/parcel.ts";
import type { Parcel } from "./delivery/parcel.ts";
import { addToDelivered } from "./job/health.ts";
import { dropClaim, rollBackFiles } from "./sinks/file/claim.ts";
import { backlogOf, dropBacklog, dropDelivery } from "./state/backlog.ts";
import { lockJob } from "./state/lock.ts";
import { jobFolder, outputFolder } from "./state/places.ts";
import type { StateOptions } from "./state/places.ts";
import { withStore } from "./state/store.ts";
import type { Change, Store } from "./state/store.ts";
import { deliveries, sinkErrors, targets } from "./state/tables.ts";
import type { TargetRecord } from "./state/tables.ts";

export interface ResolveOptions extends StateOptions {
  readonly choice: "resend" | "skip";
  /** Only this sink's. */
  readonly sink?: string;
  /** Only the delivery to this table, path or prefix. */
  readonly destination?: string;
}

interface Settlement {
  readonly changes: readonly Change[];
  readonly message: string;
}

/** Settles what only a person can decide, and says what it did. The next run acts on it. */
export async function resolveJob(plan: Plan, options: ResolveOptions): Promise<string[]> {
  const folder = jobFolder(plan, options);
  if (!existsSync(folder)) return [];
  const unlock = await lockJob(folder, plan.name);
  return withStore(folder, async (store) => {
    const doubts = doubtsIn(store, options);
    // What a person found out about one matter says nothing about another.
    const settlements =
      doubts.length > 0 || options.destination !== undefined
        ? settleDoubts(store, doubts, options)
        : [...settleOrphans(store, options), ...(await settleFiles(store, outputFolder(plan, options), options))];
    await store.write(settlements.flatMap(({ changes }) => changes));
    return settlements.map(({ message }) => message);
  }).finally(unlock);
}

interface Doubt {
  readonly sink: string;
  readonly parcel: Parcel;
}

function chosenTargets(store: Store, { sink }: ResolveOptions): [string, TargetRecord][] {
  return [...targets.in(store)].filter(([, { name }]) => sink === undefined || sink === name);
}

function doubtsIn(store: Store, options: ResolveOptions): Doubt[] {
  return chosenTargets(store, options).flatMap(([id, { name }]) =>
    parcelsOf(store, id, backlogOf(store, id))
      .filter(({ record }) => record.doubt && (options.destination ?? record.destination) === record.destination)
      .map((parcel) => ({ sink: name, parcel })),
  );
}

function settleDoubts(store: Store, doubts: readonly Doubt[], { choice }: ResolveOptions): Settlement[] {
  if (doubts.length > 1) {
    const choices = doubts.map(({ sink, parcel }) => `\n  --sink ${sink} --destination ${parcel.record.destination}`);
    throw new UserError(
      `${doubts.length} deliveries are in doubt. Look at each, and settle it alone:${choices.join("")}`,
      EXIT.usage,
    );
  }
  const fate = choice === "resend" ? "will be sent again" : "count as delivered";
  return doubts.map(({ sink, parcel }) => ({
    changes: [...settleDoubt(store, parcel, choice), sinkErrors.delete(parcel.record.target)],
    message: `sink ${sink}: the rows in doubt for ${parcel.record.destination} ${fate}`,
  }));
}

function* settleOrphans(store: Store, options: ResolveOptions): Iterable<Settlement> {
  const { choice } = options;
  for (const [id, target] of chosenTargets(store, options).filter(([, { orphaned }]) => orphaned)) {
    const backlog = backlogOf(store, id);
    const parcels = parcelsOf(store, id, backlog);
    const rows = `sink ${target.name}: the ${plural(pendingRows(backlog, parcels), "row")} for its old target`;
    if (choice === "skip") {
      const changes = [...dropBacklog(store, id), targets.set(id, { ...target, orphaned: undefined })];
      yield { changes, message: `${rows} will not be delivered` };
    } else {
      yield { changes: [targets.set(id, { ...target, handOver: true })], message: `${rows} will go to its new one` };
    }
  }
}

function settleDoubt(store: Store, parcel: Parcel, choice: ResolveOptions["choice"]): Change[] {
  const { id, extents } = parcel;
  const { doubt, ...record } = parcel.record;
  if (doubt?.outcomes) return [deliveries.set(id, { ...record, memo: doubt.outcomes[choice] })];
  if (choice === "skip") {
    return [...dropDelivery(id, record), addToDelivered(store, record.target, pendingRows(extents, [parcel]))];
  }
  const again = sealParcel(record.target, record.destination, record.schema, extents);
  return [deliveries.delete(id), deliveries.set(again.id, again.record)];
}

async function settleFiles(store: Store, folder: string, { choice, sink }: ResolveOptions): Promise<Settlement[]> {
  const stuck = sink === undefined ? await rollBackFiles(store, folder) : [];
  return stuck.map(({ key, path }) =>
    choice === "resend"
      ? { changes: dropClaim(key), message: `${path} stays as it is, and its uncommitted rows will be written again` }
      : { changes: [], message: `${path} was changed by something else, which only --resend can settle` },
  );
}
