import type { Delivery } from "./sink.ts";

/** A name for a delivery's own file: the same on a retry, unique across hosts, and sorting in the order of the rows. */
export function partName({ sealedAt, id }: Delivery): string {
  return `${new Date(sealedAt).toISOString().replace(/[-:.]/g, "")}-${id}`;
}
