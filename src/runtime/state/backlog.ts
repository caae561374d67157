import { extentsIn } from "./spool.ts";
import type { Extent } from "./spool.ts";
import type { Change, State } from "./store.ts";
import { deliveries, extents, sinkErrors } from "./tables.ts";
import type { DeliveryRecord } from "./tables.ts";

/** A target's rows that are committed and not yet delivered, oldest first. */
export function backlogOf(state: State, target: string): Extent[] {
  return extentsIn(state).filter((extent) => extent.target === target);
}

export function deliveriesOf(state: State, target: string): [id: string, record: DeliveryRecord][] {
  return [...deliveries.in(state)].filter(([, record]) => record.target === target);
}

export function dropDelivery(id: string, record: DeliveryRecord): Change[] {
  return [deliveries.delete(id), ...record.extents.map((key) => extents.delete(key))];
}

export function dropBacklog(state: State, target: string): Change[] {
  return [
    ...deliveriesOf(state, target).map(([id]) => deliveries.delete(id)),
    ...backlogOf(state, target).map(({ key }) => extents.delete(key)),
    sinkErrors.delete(target),
  ];
}
