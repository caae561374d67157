import type { PositionChanges, SourceItem } from "../../connectors/common/source.ts";
import { FAN_IN } from "../../kernel/aggregate/merge.ts";
import type { OnUntested } from "../../kernel/aggregate/result.ts";
import { removeRuns } from "../../kernel/aggregate/runs.ts";
import type { WindowShape } from "../../kernel/aggregate/shape.ts";
import type { Admit } from "../../kernel/aggregate/slicer.ts";
import type { Clocks } from "../../kernel/aggregate/watermark.ts";
import { Watermark } from "../../kernel/aggregate/watermark.ts";
import { timestampText, windowStarts } from "../../kernel/aggregate/window.ts";
import type { Aggregator, AggregatorContext, LateReject } from "./contract.ts";
import type { Rows } from "./counter.ts";
import { secondsIn, type TimeColumn } from "./event-time.ts";
import { openAggregation } from "./index.ts";
import type { Aggregation } from "./portable.ts";
import { aggregateOf, pieceTestsCanFail, shapeOf, timeColumnOf } from "./shape.ts";
import { WindowFiles } from "./window-files.ts";
import { checkState, definitionOf, FORMAT, STATE_KEY, variablesOf, type WindowState } from "./window-state.ts";

/** Each commit adds a run. At this many, the smaller half are merged. */
const MOST_RUNS = FAN_IN / 3;
/** A job with senders notes this often that it is alive, so that its next run can tell how long they were kept waiting. */
const ALIVE_SECONDS = 30;

const readClocks = (wallMs = Date.now()): Clocks => ({ wall: wallMs / 1000, steady: performance.now() / 1000 });

type CountedBy = Pick<WindowState, "definition" | "variables">;

/** A closed window stays closed, and an open one counts in the same way, so a replay can only reject the record again. */
function lastingReject([start, end, line]: Int32Array, column: string | null, cause: string): LateReject {
  const reason = `${cause}. A replay cannot count this one; a finite job over the same input can`;
  return { start, end, line, column, reason, writtenTo: [], context: { fault: reason } };
}

export async function openWindows(context: AggregatorContext): Promise<Aggregator> {
  const { plan, table, env, folder, state, aggregates } = context;
  const saved = state.get(STATE_KEY) as WindowState | undefined;
  if (saved) checkState(plan, table, env, saved);
  const files = new WindowFiles(folder as string, saved?.runs ?? []);
  const definition = definitionOf(plan, table);
  const countedBy = { definition, variables: variablesOf(definition, env) };
  const aggregation = await openAggregation(plan, table, env, { spills: files, aggregates });
  return new Windows(context, countedBy, aggregation, files, saved);
}

/**
 * The windows of a job that follows. Rows are counted in input order, since that order decides which are late.
 * A commit writes only the partials of the rows since the last one; they are merged when a window closes.
 */
class Windows implements Aggregator {
  private readonly context: AggregatorContext;
  private readonly hasSenders: boolean;
  private readonly countedBy: CountedBy;
  private readonly aggregation: Aggregation;
  private readonly files: WindowFiles;
  private readonly watermark: Watermark;
  private readonly windowOf: (time: number) => number;
  /** Only where a record can give several rows. */
  private readonly elementTimes: TimeColumn | undefined;
  private readonly checksPieces: boolean;
  private runs: string[];
  /** The start of the first window that has rows and has not been appended. */
  private firstOpen: number;
  private changed = false;
  private savedAt = -Infinity;

  constructor(
    context: AggregatorContext,
    countedBy: CountedBy,
    aggregation: Aggregation,
    files: WindowFiles,
    saved?: WindowState,
  ) {
    const { plan, table } = context;
    this.context = context;
    this.hasSenders = plan.source !== undefined && "listen" in plan.source.options;
    this.countedBy = countedBy;
    this.aggregation = aggregation;
    this.files = files;
    const window = shapeOf(plan, table).window as WindowShape;
    this.watermark = new Watermark(window, this.hasSenders, readClocks(), saved?.watermark);
    this.windowOf = windowStarts(window);
    this.elementTimes = table.unnest && timeColumnOf(table);
    this.checksPieces = pieceTestsCanFail(table);
    this.runs = [...(saved?.runs ?? [])];
    this.firstOpen = saved?.earliest ?? Infinity;
  }

  absorb(partial: unknown, origin: SourceItem["origin"]): LateReject[] {
    const { watermark, elementTimes } = this;
    const rows = partial as Rows;
    const now = readClocks();
    const pass = watermark.follow(origin?.id ?? "", origin?.waiting ?? [], now);
    const faulty = this.faultyRecords(rows);
    const late = [...faulty.values()];
    const isInTime: Admit = (row, time, window) => {
      if (window >= watermark.closedBefore || this.reopenFor(time, now)) return true;
      late.push(this.lateReject(rows.origins.subarray(3 * row), window));
      return false;
    };
    const admits = elementTimes ? this.recordByRecord(rows, elementTimes, isInTime) : isInTime;
    this.aggregation.add(rows, (row, time, window) => {
      if ((faulty.size > 0 && faulty.has(rows.origins[3 * row])) || !admits(row, time, window)) return false;
      this.changed = true;
      this.firstOpen = Math.min(this.firstOpen, window);
      pass(time);
      return true;
    });
    return late;
  }

  forget(input: string): void {
    this.watermark.forget(input);
  }

  checkpoint(wallMs: number | undefined, onUntested?: OnUntested): ReturnType<Aggregator["checkpoint"]> {
    const now = readClocks(wallMs);
    const isListening = wallMs !== undefined;
    this.watermark.tick(now, isListening, this.firstOpen < Infinity);
    this.changed ||= this.hasSenders && isListening && now.steady - this.savedAt >= ALIVE_SECONDS;
    this.changed ||= this.firstOpen < this.watermark.closedBefore;
    return { rows: this.changed ? this.settle(onUntested) : [], changes: () => this.changes(now) };
  }

  committed(): void {
    this.files.committed();
  }

  finish(): never {
    throw new Error("a table that appends has no whole result");
  }

  close(): void {
    this.aggregation.close();
  }

  /** By their starts. A count cannot be taken back, so they are looked for first. */
  private faultyRecords(rows: Rows): Map<number, LateReject> {
    const faults = this.checksPieces ? this.aggregation.faultsIn(rows) : [];
    return new Map(
      faults.map(([row, reason]) => [
        rows.origins[3 * row],
        lastingReject(rows.origins.subarray(3 * row), null, `${reason}. Write it so that it cannot fail`),
      ]),
    );
  }

  /** A record's rows are counted or rejected together, so its earliest decides for all. */
  private recordByRecord(rows: Rows, column: TimeColumn, isInTime: Admit): Admit {
    const { origins } = rows;
    const times = secondsIn(rows, column);
    let end = 0;
    let verdict = true;
    return (row) => {
      if (row < end) return verdict;
      let earliest = times[row];
      for (end = row + 1; end < times.length && origins[3 * end] === origins[3 * row]; end++) {
        earliest = Math.min(earliest, times[end]);
      }
      return (verdict = isInTime(row, earliest, this.windowOf(earliest)));
    };
  }

  /** Gives the rows of the windows that have closed, and leaves the others on disk. */
  private async *settle(onUntested?: OnUntested): AsyncGenerator<Uint8Array> {
    const { aggregation, files } = this;
    for (const run of aggregation.drain()) this.runs.push(typeof run === "string" ? run : files.write(run));
    if (this.firstOpen < this.watermark.closedBefore) {
      const merged = this.runs.splice(0);
      const combiner = aggregation.combine(merged);
      yield* aggregation.rows(combiner, this.watermark.closedBefore, onUntested);
      this.firstOpen = combiner.nextWindow;
      if (this.firstOpen < Infinity) this.runs.push(files.write(combiner.blocks()));
      removeRuns(merged, files);
    } else if (this.runs.length > MOST_RUNS) {
      const sizes = new Map(this.runs.map((name) => [name, files.sizeOf(name)]));
      const merged = this.runs.sort((a, b) => Number(sizes.get(b)) - Number(sizes.get(a))).splice(MOST_RUNS / 2);
      this.runs.push(files.write(aggregation.combine(merged).blocks()));
      removeRuns(merged, files);
    }
    await files.sync(this.runs);
  }

  private changes(now: Clocks): PositionChanges {
    if (!this.changed) return {};
    this.changed = false;
    this.savedAt = now.steady;
    const state: WindowState = {
      format: FORMAT,
      ...this.countedBy,
      runs: [...this.runs],
      earliest: this.firstOpen < Infinity ? this.firstOpen : null,
      watermark: this.watermark.save(now),
    };
    return { [STATE_KEY]: state };
  }

  private reopenFor(time: number, now: Clocks): boolean {
    if (!this.watermark.reopenFor(time, now)) return false;
    this.context.warn(
      `the clock has gone back, so the windows from ${timestampText(this.watermark.closedBefore)} on are open again. ` +
        "One that was delivered already is delivered a second time if it gets new rows, with only those",
    );
    return true;
  }

  private lateReject(origin: Int32Array, window: number): LateReject {
    const column = aggregateOf(this.context.table).window?.field ?? null;
    const reason =
      `the row is late: its window, which starts at ${timestampText(window)}, has closed. ` +
      "Raise `grace` to wait longer for such rows";
    return lastingReject(origin, column, reason);
  }
}
