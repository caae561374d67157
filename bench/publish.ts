import { readFileSync, writeFileSync } from "node:fs";
import { cpus, totalmem } from "node:os";
import type { Result } from "./harness.ts";
import { ratioOf, TABLE_HEAD, tableRow } from "./report.ts";

const PAGE = new URL("../docs/performance.md", import.meta.url);
const CHART = new URL("../docs/performance.svg", import.meta.url);
const [ROW_HEIGHT, LABEL_WIDTH, PIXELS_PER_RATIO] = [24, 330, 100];

/** The races whose goal is more than to draw level with the peer. */
function chart(results: readonly Result[]): string {
  const shown = results.filter(({ target = 0, peer }) => peer && target > 1);
  const x = (ratio: number): number => Math.round(LABEL_WIDTH + Math.min(ratio, 4) * PIXELS_PER_RATIO);
  const height = (shown.length + 2) * ROW_HEIGHT;
  const bars = shown.map((result, index) => {
    const [y, ratio, goal] = [(index + 1.5) * ROW_HEIGHT, ratioOf(result) ?? 0, x(result.target ?? 0)];
    const label = `${result.name}, ${result.input}`.replace(/[<&]/g, " ");
    return `<text x="${x(0) - 8}" y="${y + 13}" text-anchor="end">${label}</text>
<rect x="${x(0)}" y="${y}" width="${x(ratio) - x(0)}" height="18" fill="#3b7dd8"/>
<path d="M${goal} ${y - 2}v22" stroke="#d9480f" stroke-width="2"/>
<text x="${x(0) + 6}" y="${y + 13}" fill="${ratio < 0.5 ? "#222" : "#fff"}">${ratio.toFixed(1)}×</text>`;
  });
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${x(4) + 10}" height="${height}" font-family="sans-serif" font-size="12">
<rect width="100%" height="100%" fill="#fff"/>
<text x="${x(0)}" y="18">Speed over the peer's (dashed: level; red: target)</text>
${bars.join("\n")}
<path d="M${x(1)} ${ROW_HEIGHT + 4}V${height - 8}" stroke="#222" stroke-dasharray="3"/>
</svg>
`;
}

/** Replaces the figures at the end of the performance page, and its chart. */
export function publish(results: readonly Result[], seed: number): void {
  const machine = `${cpus().length} cores of ${cpus()[0].model.trim()}, ${Math.round(totalmem() / 2 ** 30)} GB of memory`;
  const [prose] = readFileSync(PAGE, "utf8").split("## Figures");
  const table = [TABLE_HEAD, ...results.map(tableRow)].join("\n");
  writeFileSync(
    PAGE,
    `${prose}## Figures\n\nOn ${machine}, with Node ${process.versions.node} and seed ${seed}.\n\n${table}\n`,
  );
  writeFileSync(CHART, chart(results));
}
