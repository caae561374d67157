import type { WindowShape } from "./shape.ts";
import { windowStarts } from "./window.ts";

/** A time that is no further ahead than this counts as now, since clocks differ. All times here are epoch seconds. */
const SKEW = 60;
/** An input is idle after its grace period without a row, but never sooner than this. */
const LEAST_IDLE = 5;

export type SavedWatermark = {
  closedBefore: number | null;
  latest: number | null;
  inputs: [id: string, latest: number, heardAt: number][];
};

/** How far event time has got on every active input. It never goes back, and closes windows as it passes them. */
export class Watermark {
  /** Windows that start before this are closed. */
  closedBefore: number;
  private time = -Infinity;
  /** How far the furthest input has got. While all are idle, it goes on at the clock's pace. */
  private latest: number;
  private readonly inputs = new Map<string, { latest: number; heardAt: number }>();
  /** The clock when `latest` was last brought up to date, and when the source was last held up. */
  private latestAt = -Infinity;
  private liveSince?: number;
  private readonly grace: number;
  private readonly windowOf: (time: number) => number;

  constructor(window: WindowShape, saved?: SavedWatermark) {
    this.grace = window.graceSeconds;
    this.windowOf = windowStarts(window);
    this.latest = saved?.latest ?? -Infinity;
    this.closedBefore = saved?.closedBefore ?? -Infinity;
    for (const [id, latest, heardAt] of saved?.inputs ?? []) this.inputs.set(id, { latest, heardAt });
  }

  /** Returns the function to call with each row's time in a chunk of one input. `waiting` inputs have unread rows. */
  follow(id: string, waiting: readonly string[], now: number): (time: number) => void {
    for (const other of waiting) this.inputOf(other).heardAt = now;
    this.dropIdle(now);
    const input = this.inputOf(id);
    let others = Infinity;
    for (const other of this.inputs.values()) if (other !== input) others = Math.min(others, other.latest);
    return (time) => {
      if (time > now + SKEW) return;
      input.heardAt = this.latestAt = now;
      input.latest = Math.max(input.latest, Math.min(time, now));
      this.latest = Math.max(this.latest, input.latest);
      this.advance(Math.min(input.latest, others));
    };
  }

  forget(id: string): void {
    this.inputs.delete(id);
  }

  /** Call it regularly while the source is live, and with no time while it is held up. */
  tick(now: number | undefined, hasOpenWindows: boolean): void {
    if (now === undefined) return void (this.liveSince = undefined);
    this.liveSince ??= now;
    // After a stop, every input looks idle until the source has had time to show its backlog.
    if (now - this.liveSince < LEAST_IDLE) return;
    this.dropIdle(now);
    if (this.inputs.size > 0)
      return this.advance(Math.min(...Array.from(this.inputs.values(), ({ latest }) => latest)));
    // With nothing to close, moving on could only make rows late.
    if (!hasOpenWindows) return;
    const silence = now - Math.max(this.latestAt, this.liveSince);
    this.latestAt = now;
    this.latest = this.latest === -Infinity ? now : Math.min(now, this.latest + Math.max(0, silence));
    this.advance(this.latest);
  }

  save(): SavedWatermark {
    return {
      closedBefore: Number.isFinite(this.closedBefore) ? this.closedBefore : null,
      latest: Number.isFinite(this.latest) ? this.latest : null,
      inputs: [...this.inputs].flatMap(([id, { latest, heardAt }]) =>
        latest > -Infinity ? [[id, latest, heardAt]] : [],
      ),
    };
  }

  private inputOf(id: string): { latest: number; heardAt: number } {
    const input = this.inputs.get(id) ?? { latest: -Infinity, heardAt: -Infinity };
    this.inputs.set(id, input);
    return input;
  }

  private dropIdle(now: number): void {
    for (const [id, { heardAt }] of this.inputs)
      if (now - heardAt > Math.max(this.grace, LEAST_IDLE)) this.inputs.delete(id);
  }

  private advance(time: number): void {
    if (time <= this.time) return;
    this.time = time;
    this.closedBefore = Math.max(this.closedBefore, this.windowOf(Math.floor(time - this.grace)));
  }
}
