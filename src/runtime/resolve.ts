import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { plural } from "../base/wording.ts";
import type { Outcomes } from "../connectors/common/sink.ts";
import { EXIT, UserError } from "../kernel/errors.ts";
import type { CheckedPlan } from "../plan/plan.ts";
import { openSince, STATE_KEY, withoutWindows } from "./aggregate/window-state.ts";
import { dropClaim, rollBackFiles } from "./commit/claim.ts";
import type { SealedDelivery } from "./delivery/sealed.ts";
import { abandon, pendingRows, sealDelivery, sealedDeliveriesOf } from "./delivery/sealed.ts";
import { addToDelivered } from "./job/health.ts";
import { sinkLabel } from "./job/table.ts";
import { backlogOf, dropBacklog, dropDelivery } from "./state/backlog.ts";
import { lockJob } from "./state/lock.ts";
import type { StateOptions } from "./state/places.ts";
import { jobFolder, outputFolder } from "./state/places.ts";
import type { Change, Store } from "./state/store.ts";
import { withStore } from "./state/store.ts";
import { tableNameOf } from "./state/table-names.ts";
import type { TargetRecord } from "./state/tables.ts";
import { aggregateState, deliveries, sinkErrors, tableRecords, targets, windowsFolder } from "./state/tables.ts";

export interface ResolveOptions extends StateOptions {
  readonly choice: "resend" | "skip" | "reject";
  /** Only this sink's. */
  readonly sink?: string;
  /** Only this table's. */
  readonly table?: string;
  /** Only the delivery to this table, path or prefix. */
  readonly destination?: string;
}

interface Settlement {
  readonly changes: readonly Change[];
  readonly message: string;
  /** A folder that the changes make unused. */
  readonly unused?: string;
}

/** Settles what only a person can decide, and says what it did. The next run acts on it. */
export async function resolveJob(plan: CheckedPlan, options: ResolveOptions): Promise<string[]> {
  const folder = jobFolder(plan, options);
  if (!existsSync(folder)) return [];
  const unlock = await lockJob(folder, plan.name);
  return withStore(folder, async (store) => {
    const settlements = await settle(plan, store, options);
    await store.write(settlements.flatMap(({ changes }) => changes));
    for (const { unused } of settlements) if (unused) rmSync(unused, { recursive: true, force: true });
    return settlements.map(({ message }) => message);
  }).finally(unlock);
}

type Verdict = keyof Outcomes;

async function settle(plan: CheckedPlan, store: Store, options: ResolveOptions): Promise<Settlement[]> {
  const { choice } = options;
  const waiting = waitingIn(plan, store, options);
  if (choice === "reject") return rejectRefused(plan, store, waiting);
  const doubts = waiting.filter(({ sealed }) => sealed.record.doubt);
  // What a person found out about one matter says nothing about another.
  if (doubts.length > 0 || options.destination !== undefined) return settleDoubts(store, doubts, choice);
  return [
    ...settleOrphans(plan, store, options),
    ...settleWindows(store, options),
    ...(await settleFiles(store, outputFolder(plan, options), options)),
  ];
}

interface Waiting {
  readonly name: string;
  readonly table: string | undefined;
  readonly sealed: SealedDelivery;
}

function chosenTargets(plan: CheckedPlan, store: Store, { sink, table }: ResolveOptions): [string, TargetRecord][] {
  return [...targets.in(store)]
    .filter(([, { name }]) => sink === undefined || sink === name)
    .filter(([, record]) => table === undefined || table === (tableNameOf(store, record) ?? plan.name));
}

function waitingIn(plan: CheckedPlan, store: Store, options: ResolveOptions): Waiting[] {
  return chosenTargets(plan, store, options).flatMap(([id, target]) =>
    sealedDeliveriesOf(store, id, backlogOf(store, id))
      .filter(({ record }) => (options.destination ?? record.destination) === record.destination)
      .map((sealed) => ({ name: target.name, table: tableNameOf(store, target), sealed })),
  );
}

function rejectRefused(plan: CheckedPlan, store: Store, waiting: readonly Waiting[]): Settlement[] {
  if (!plan.rejects.raw) {
    throw new UserError("with `rejects: {raw: false}`, rows that become rejects would be lost", EXIT.checkFailed);
  }
  return waiting.flatMap(({ name, table, sealed }) => {
    const { id, record, extents } = sealed;
    if (!record.stopped) return [];
    const rows = plural(pendingRows(extents, [sealed]), "row");
    const caution = record.memo === undefined ? "" : ". Some may be in the table too, so look before you replay them";
    return {
      changes: [deliveries.set(id, { ...record, ...abandon(record.stopped) }), sinkErrors.delete(record.target)],
      message: `sink ${sinkLabel(name, table)}: the next run keeps ${rows} for ${record.destination} as rejects${caution}`,
    };
  });
}

function settleDoubts(store: Store, doubts: readonly Waiting[], choice: Verdict): Settlement[] {
  if (doubts.length > 1) {
    const choices = doubts.map(
      ({ name, table, sealed }) =>
        `\n  --sink ${name}${table ? ` --table ${table}` : ""} --destination ${sealed.record.destination}`,
    );
    throw new UserError(
      `${doubts.length} deliveries are in doubt. Look at each, and settle it alone:${choices.join("")}`,
      EXIT.usage,
    );
  }
  const fate = choice === "resend" ? "will be sent again" : "count as delivered";
  return doubts.map(({ name, table, sealed }) => ({
    changes: [...settleDoubt(store, sealed, choice), sinkErrors.delete(sealed.record.target)],
    message: `sink ${sinkLabel(name, table)}: the rows in doubt for ${sealed.record.destination} ${fate}`,
  }));
}

function* settleOrphans(plan: CheckedPlan, store: Store, options: ResolveOptions): Iterable<Settlement> {
  const { choice } = options;
  for (const [id, target] of chosenTargets(plan, store, options).filter(([, { orphaned }]) => orphaned)) {
    const backlog = backlogOf(store, id);
    const sealed = sealedDeliveriesOf(store, id, backlog);
    const label = sinkLabel(target.name, tableNameOf(store, target));
    const rows = `sink ${label}: the ${plural(pendingRows(backlog, sealed), "row")} for its old target`;
    if (choice === "skip") {
      const changes = [...dropBacklog(store, id), targets.set(id, { ...target, orphaned: undefined })];
      yield { changes, message: `${rows} will not be delivered` };
    } else {
      yield { changes: [targets.set(id, { ...target, handOver: true })], message: `${rows} will go to its new one` };
    }
  }
}

function* settleWindows(store: Store, { choice, sink, table }: ResolveOptions): Iterable<Settlement> {
  for (const [id, { name, stranded }] of tableRecords.in(store)) {
    if (!stranded || sink !== undefined || name !== (table ?? name)) continue;
    const state = aggregateState(id);
    const windows = `table ${name}: the open windows from ${openSince(state.in(store))} on`;
    if (choice !== "skip") yield { changes: [], message: `${windows} cannot be sent, and only --skip drops them` };
    else {
      const changes = [state.set(STATE_KEY, withoutWindows(state.in(store))), tableRecords.set(id, { name })];
      yield { changes, message: `${windows} are dropped`, unused: join(store.folder, windowsFolder(id)) };
    }
  }
}

function settleDoubt(store: Store, sealed: SealedDelivery, choice: Verdict): Change[] {
  const { id, extents } = sealed;
  const { doubt, ...record } = sealed.record;
  if (doubt?.outcomes) return [deliveries.set(id, { ...record, memo: doubt.outcomes[choice] })];
  if (choice === "skip") {
    return [...dropDelivery(id, record), addToDelivered(store, record.target, pendingRows(extents, [sealed]))];
  }
  // An id begins as its target's stamp does.
  const again = sealDelivery({ id: record.target, stamp: id }, record.destination, record.schema, extents);
  return [deliveries.delete(id), deliveries.set(again.id, again.record)];
}

async function settleFiles(
  store: Store,
  folder: string,
  { choice, sink, table }: ResolveOptions,
): Promise<Settlement[]> {
  const stuck = (sink ?? table) === undefined ? await rollBackFiles(store, folder) : [];
  return stuck.map(({ key, path }) =>
    choice === "resend"
      ? { changes: dropClaim(key), message: `${path} stays as it is, and its uncommitted rows will be written again` }
      : { changes: [], message: `${path} was changed by something else, which only --resend can settle` },
  );
}
