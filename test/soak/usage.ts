import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";

/** How much each may rise between the second and the last quarter of a stretch. The first is for warming up. */
const SLACK = { megabytes: 16, descriptors: 3, threads: 1, stateKilobytes: 1024 };

export type Usage = typeof SLACK;

/** Rejects are left out: they are kept until someone replays them. */
function sizeOf(folder: string): number {
  const sizes = readdirSync(folder, { withFileTypes: true }).map((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return entry.name === "rejects" ? 0 : sizeOf(path);
    return statSync(path).size;
  });
  return sizes.reduce((sum, size) => sum + size, 0);
}

/** Gives nothing if the process or a file went away during the look. */
export function measure(pid: number, stateFolder: string): Usage | undefined {
  try {
    const status = readFileSync(`/proc/${pid}/status`, "utf8");
    const field = (name: string) => Number(new RegExp(`^${name}:\\s*(\\d+)`, "m").exec(status)?.[1]);
    return {
      megabytes: Math.round(field("VmRSS") / 1024),
      descriptors: readdirSync(`/proc/${pid}/fd`).length,
      threads: field("Threads"),
      stateKilobytes: Math.round(sizeOf(stateFolder) / 1024),
    };
  } catch (error) {
    if (["ENOENT", "ESRCH"].includes(error.code)) return undefined;
    throw error;
  }
}

/** Judges each quarter by its lower quartile: an outage or a delivery raises the figures for a while, a leak for good. */
export function expectFlat(samples: Usage[]) {
  for (const [name, slack] of Object.entries(SLACK)) {
    const levels = [0, 1, 2, 3].map((quarter) => {
      const part = samples.slice((quarter * samples.length) >> 2, ((quarter + 1) * samples.length) >> 2);
      return part.map((usage) => usage[name]).sort((a, b) => a - b)[part.length >> 2];
    });
    console.log(`  ${name} by quarter: ${levels.join(", ")}; peak ${Math.max(...samples.map((usage) => usage[name]))}`);
    expect.soft(levels[3], `${name} in the last quarter`).toBeLessThanOrEqual(levels[1] + slack);
  }
}
