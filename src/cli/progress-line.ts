import type { JobReport } from "../runtime/job/report.ts";

const REDRAW_MS = 500;
const BAR_WIDTH = 20;

export function showBytes(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return power === 0 ? `${bytes} B` : `${(bytes / 1024 ** power).toFixed(1)} ${" KMGT"[power]}B`;
}

export function describeProgress(reports: readonly JobReport[], bytesPerSecond: number): string {
  const sum = (value: (report: JobReport) => number): number => reports.reduce((all, each) => all + value(each), 0);
  const [done, left] = [sum(({ seen }) => seen.bytes), sum(({ lag }) => lag.bytes ?? 0)];
  const waiting = sum(({ sinks }) => sinks.reduce((all, { pending }) => all + pending, 0));
  const rejected = sum(({ counts }) => counts.rejected);
  const share = done / (done + left);
  const bar = "█".repeat(Math.floor(share * BAR_WIDTH) || 0).padEnd(BAR_WIDTH, "░");
  return [
    left > 0 && `${bar} ${Math.floor(share * 100)}%`,
    `${sum(({ seen }) => seen.records)} read`,
    rejected > 0 && `${rejected} rejected`,
    waiting > 0 && `${waiting} to deliver`,
    bytesPerSecond > 0 && `${showBytes(Math.round(bytesPerSecond))}/s`,
  ]
    .filter(Boolean)
    .join("  ");
}

/** One line on the terminal that shows how far the jobs are. Short work never gets one. */
export class ProgressLine {
  private timer: NodeJS.Timeout | undefined;
  private drawn = false;

  show(reports: readonly JobReport[]): void {
    // It would get between the rows.
    if (process.stdout.isTTY && reports.some(({ sinks }) => sinks.some(({ type }) => type === "stdout"))) return;
    let last = { bytes: 0, time: Date.now() };
    this.timer = setInterval(() => {
      const now = { bytes: reports.reduce((sum, { seen }) => sum + seen.bytes, 0), time: Date.now() };
      const text = describeProgress(reports, ((now.bytes - last.bytes) * 1000) / (now.time - last.time));
      process.stderr.write(`\r${text.slice(0, (process.stderr.columns || 80) - 1)}\x1b[K`);
      this.drawn = true;
      last = now;
    }, REDRAW_MS).unref();
  }

  clear(): void {
    if (this.drawn) process.stderr.write("\r\x1b[K");
    this.drawn = false;
  }

  stop(): void {
    clearInterval(this.timer);
    this.clear();
  }
}
