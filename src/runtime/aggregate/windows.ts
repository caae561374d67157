import type { Plan } from "../../compiler/plan.ts";
import { FAN_IN } from "../../kernel/aggregate/merge.ts";
import { removeRuns } from "../../kernel/aggregate/runs.ts";
import type { WindowShape } from "../../kernel/aggregate/shape.ts";
import { Watermark } from "../../kernel/aggregate/watermark.ts";
import { timestampText } from "../../kernel/aggregate/window.ts";
import type { Chunk, Reject } from "../../kernel/chunk.ts";
import type { Aggregator, AggregatorContext } from "../pipeline/aggregation.ts";
import type { PositionChanges, SourceItem } from "../sources/source.ts";
import type { Rows } from "./folder.ts";
import { openAggregation } from "./index.ts";
import type { Aggregation } from "./portable.ts";
import { aggregateOf, shapeOf } from "./shape.ts";
import { WindowFiles } from "./window-files.ts";
import { checkState, definitionOf, FORMAT, STATE_KEY, variablesOf, type WindowState } from "./window-state.ts";

/** Each commit adds a run. At this many, the smaller half are merged. */
const MOST_RUNS = FAN_IN / 3;

type CountedBy = Pick<WindowState, "definition" | "variables">;

export async function openWindows({ plan, env, folder, state }: AggregatorContext): Promise<Aggregator> {
  const saved = state.get(STATE_KEY) as WindowState | undefined;
  if (saved) checkState(plan, env, saved);
  const files = new WindowFiles(folder as string, saved?.runs ?? []);
  const definition = definitionOf(plan);
  const countedBy = { definition, variables: variablesOf(definition, env) };
  return new Windows(plan, countedBy, await openAggregation(plan, env, { spills: files }), files, saved);
}

/**
 * The windows of a job that follows. Rows are counted in input order, since that order decides which are late.
 * A commit writes only the partials of the rows since the last one; they are merged when a window closes.
 */
class Windows implements Aggregator {
  private readonly plan: Plan;
  private readonly countedBy: CountedBy;
  private readonly aggregation: Aggregation;
  private readonly files: WindowFiles;
  private readonly watermark: Watermark;
  private runs: string[];
  /** The start of the first window that has rows and has not been appended. */
  private earliest: number;
  private changed = false;

  constructor(plan: Plan, countedBy: CountedBy, aggregation: Aggregation, files: WindowFiles, saved?: WindowState) {
    this.plan = plan;
    this.countedBy = countedBy;
    this.aggregation = aggregation;
    this.files = files;
    this.watermark = new Watermark(shapeOf(plan).window as WindowShape, saved?.watermark);
    this.runs = [...(saved?.runs ?? [])];
    this.earliest = saved?.earliest ?? Infinity;
  }

  absorb(partial: unknown, _chunk: Chunk, origin: SourceItem["origin"]): Reject[] {
    const { watermark } = this;
    const rows = partial as Rows;
    const pass = watermark.follow(origin?.id ?? "", origin?.waiting ?? [], Date.now() / 1000);
    const late: Reject[] = [];
    this.aggregation.add(rows, (row, time, window) => {
      if (window < watermark.closedBefore) {
        late.push(this.lateReject(rows.origins.subarray(3 * row), window));
        return false;
      }
      this.changed = true;
      this.earliest = Math.min(this.earliest, window);
      pass(time);
      return true;
    });
    return late;
  }

  forget(input: string): void {
    this.watermark.forget(input);
  }

  checkpoint(now: number | undefined): ReturnType<Aggregator["checkpoint"]> {
    this.watermark.tick(now === undefined ? undefined : now / 1000, this.earliest < Infinity);
    this.changed ||= this.earliest < this.watermark.closedBefore;
    return { rows: this.changed ? this.settle() : [], changes: () => this.changes() };
  }

  committed(): void {
    this.files.committed();
  }

  finish(): never {
    throw new Error("a job that appends has no whole result");
  }

  close(): void {
    this.aggregation.close();
  }

  /** Gives the rows of the windows that have closed, and leaves the others on disk. */
  private async *settle(): AsyncGenerator<Uint8Array> {
    const { aggregation, files } = this;
    for (const run of aggregation.drain()) this.runs.push(typeof run === "string" ? run : files.write(run));
    if (this.earliest < this.watermark.closedBefore) {
      const merged = this.runs.splice(0);
      const combiner = aggregation.combine(merged);
      yield* aggregation.rows(combiner, this.watermark.closedBefore);
      this.earliest = combiner.nextWindow;
      if (this.earliest < Infinity) this.runs.push(files.write(combiner.blocks()));
      removeRuns(merged, files);
    } else if (this.runs.length > MOST_RUNS) {
      const sizes = new Map(this.runs.map((name) => [name, files.sizeOf(name)]));
      const merged = this.runs.sort((a, b) => Number(sizes.get(b)) - Number(sizes.get(a))).splice(MOST_RUNS / 2);
      this.runs.push(files.write(aggregation.combine(merged).blocks()));
      removeRuns(merged, files);
    }
    await files.sync(this.runs);
  }

  private changes(): PositionChanges {
    if (!this.changed) return {};
    this.changed = false;
    const state: WindowState = {
      format: FORMAT,
      ...this.countedBy,
      runs: [...this.runs],
      earliest: this.earliest < Infinity ? this.earliest : null,
      watermark: this.watermark.save(),
    };
    return { [STATE_KEY]: state };
  }

  private lateReject([start, end, line]: Int32Array, window: number): Reject {
    const column = aggregateOf(this.plan).window?.field ?? null;
    const reason = `the row is late: its window, which starts at ${timestampText(window)}, has closed`;
    // A closed window stays closed, so a replay can only reject the row again.
    return { start, end, line, column, reason, writtenTo: [], context: { fault: reason } };
  }
}
