import { DAY } from "../../../kernel/time/calendar.ts";
import { daysAt } from "../warehouse/canonical.ts";
import { CellRows } from "../warehouse/cell-rows.ts";
import type { Refusals } from "../warehouse/ledger.ts";
import { Wire } from "../warehouse/wire.ts";
import type { Progress } from "./progress.ts";
import { rowEncoder } from "./proto.ts";

const BATCH_BYTES = 4 << 20;
/** A request must stay under 10 MB, with its schema. */
const MAX_ROW_BYTES = 9 << 20;
/** What a request spends on a row's tag and length. */
const ROW_OVERHEAD = 5;
/** Streaming takes partitions from ten years back to one ahead. The margin covers clocks and retries. */
const [DAYS_BACK, DAYS_AHEAD] = [3600, 350];

/** The rows of one append. Valid until the next batch is asked for. */
export interface Batch {
  /** It covers the delivery's rows up to this place. */
  readonly until: number;
  readonly rows: Uint8Array[];
  /** Each row's place in the delivery. */
  readonly places: number[];
  /** Rows that it covers, but that no request can carry. */
  readonly refusals: Refusals;
}

/**
 * Encodes the rows that are still due, up to `until`. The same rows always give the same batches.
 * Ends early, before the batch that would hold it, at a row whose `partitionColumn` streaming would refuse.
 */
export async function* batchesOf(
  progress: Progress,
  { until, partitionColumn }: { until: number; partitionColumn?: string },
): AsyncIterable<Batch> {
  const { schema } = progress.delivery;
  const column = schema.findIndex(({ name }) => name.toLowerCase() === partitionColumn?.toLowerCase());
  const today = Date.now() / 1000 / DAY;
  const rows = new CellRows(schema);
  const wire = new Wire();
  const encode = rowEncoder(schema, wire);
  let [ends, places, refusals]: [number[], number[], Refusals] = [[], [], new Map()];

  const take = (until: number): Batch => {
    const { buffer } = wire.bytes;
    const view = (end: number, index: number, start = ends[index - 1] ?? 0): Uint8Array =>
      new Uint8Array(buffer, start, end - start);
    const batch = { until, rows: ends.map((end, index) => view(end, index)), places, refusals };
    [ends, places, refusals] = [[], [], new Map()];
    wire.length = 0;
    return batch;
  };
  /** Adds the row to the batch, unless the batch is full. */
  const add = (): boolean => {
    const start = wire.length;
    if (rows.fault === undefined) encode(rows);
    const size = wire.length - start;
    if (rows.fault !== undefined || size > MAX_ROW_BYTES) {
      refusals.set(
        rows.place,
        rows.fault ?? `the row takes ${size} bytes, and a stream carries at most ${MAX_ROW_BYTES}`,
      );
      wire.length = start;
      return true;
    }
    if (ends.length > 0 && wire.length + ends.length * ROW_OVERHEAD > BATCH_BYTES) return false;
    ends.push(wire.length);
    places.push(rows.place);
    return true;
  };

  for await (const run of progress.runs(progress.notes.next, until)) {
    for (rows.begin(run); rows.next();) {
      if (column >= 0 && rows.fault === undefined && rows.starts[column] >= 0) {
        const day = daysAt(rows.cells, rows.starts[column]);
        if (day < today - DAYS_BACK || day > today + DAYS_AHEAD) return;
      }
      while (!add()) yield take(rows.place);
    }
  }
  yield take(until);
}
