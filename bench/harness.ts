import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, closeSync, existsSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const SIZES = { small: 1e3, medium: 1e7, large: 1e9 } as const;
export type Size = keyof typeof SIZES;

/** A whole process, or else work in this one, such as a client that drives a server. */
export type Contender = {
  name: string;
  /** Untimed, before each round: removes the last round's state and output. */
  prepare?(): void | Promise<void>;
} & (
  | { command: string[]; env?: Record<string, string>; stdin?: string; stdout?: string; statuses?: number[] }
  /** May return its own timing, to leave out start-up that is not the subject. */
  | { run(): Promise<{ seconds?: number; peakBytes?: number } | undefined> }
);

export interface Race {
  name: string;
  /** Such as "1 GB" or "20 million searches". */
  input: string;
  ours: Contender;
  /** The fastest of them sets the ratio. */
  peers: Contender[];
  /** The least ratio of the peer's time to ours that meets the goal. */
  target?: number;
  /** Default: 300 MB. */
  maxBytes?: number;
  /** Default: 3 to 15, as many as fit in a few seconds. Races that write much vary more, and get longer. */
  rounds?: number;
  /** About how much each contender writes, if that is much. */
  writtenBytes?: number;
  /** After the last round: throws unless the contenders' results agree. */
  agree?(): void | Promise<void>;
}

export interface Timing {
  name: string;
  /** The median of the rounds. */
  seconds: number;
  /** Resident memory, for Node processes on Linux. */
  peakBytes?: number;
}

export type Result = Pick<Race, "name" | "input" | "target"> & { maxBytes: number; ours: Timing; peer?: Timing };

export interface Bench {
  /** An empty folder, where commands run. It is removed after the suite. */
  readonly folder: string;
  /** Fresh for each benchmark run unless `--seed` gives it. */
  readonly seed: number;
  /** The sizes asked for. A suite scales or leaves out its races by them. */
  readonly sizes: readonly Size[];
  /** Whether `--only` asks for a race of this name: test it before making large data. */
  wants(name: string): boolean;
  race(race: Race): Promise<void>;
}

/** Each file in `suites/` exports one as its default. */
export type Suite = (bench: Bench) => Promise<void>;

const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

export const rowcast = (...args: string[]): string[] => [process.execPath, here("../dist/rowcast.cjs"), ...args];

export const emptyNode: Contender = { name: "empty Node", command: [process.execPath, "-e", ""] };

export function sizeLabel(size: Size): string {
  return { small: "1 KB", medium: "10 MB", large: "1 GB" }[size];
}

export function remove(folder: string, ...names: string[]): void {
  for (const name of names) rmSync(join(folder, name), { recursive: true, force: true });
}

/** `rowcast run` on a spec or a list of them, from no state. `outputs` are removed before each round. */
export function rowcastRun(folder: string, spec: object, outputs: string[], ...args: string[]): Contender {
  return {
    name: "rowcast run",
    command: rowcast("run", "job.yaml", ...args),
    prepare() {
      writeFileSync(
        join(folder, "job.yaml"),
        [spec]
          .flat()
          .map((job) => JSON.stringify(job))
          .join("\n---\n"),
      );
      remove(folder, ".rowcast", ...outputs);
    },
  };
}

/** The environment that makes a Node process write its peak memory, in bytes, to `file` as it exits. */
export function peakMemoryEnv(file: string): Record<string, string> {
  return { NODE_OPTIONS: `--require ${JSON.stringify(here("peak-memory.cjs"))}`, PEAK_MEMORY_FILE: file };
}

/**
 * A virtual machine gives free memory back to its host, and whoever fills the page cache next pays seconds to get it
 * again. Which contender that is depends on the clock, so the memory is fetched before each one starts.
 */
function warmPageCache(folder: string, bytes: number): void {
  const block = Buffer.alloc(16 << 20);
  for (let written = 0; written < bytes; written += block.length) appendFileSync(join(folder, "warming"), block);
  remove(folder, "warming");
}

async function timeOnce(
  contender: Contender,
  race: Race,
  folder: string,
  measureMemory: boolean,
): Promise<Omit<Timing, "name">> {
  await contender.prepare?.();
  // Or a contender that syncs would wait for what the one before it left unwritten.
  execFileSync("sync");
  if (race.writtenBytes) warmPageCache(folder, race.writtenBytes);
  const start = performance.now();
  if ("run" in contender) {
    const own = await contender.run();
    return { seconds: own?.seconds ?? (performance.now() - start) / 1000, peakBytes: own?.peakBytes };
  }
  const { command, env, stdin, stdout, statuses = [0] } = contender;
  const peakFile = join(folder, "peak-memory");
  const files = [stdin && openSync(join(folder, stdin), "r"), stdout && openSync(join(folder, stdout), "w")];
  const child = spawn(command[0], command.slice(1), {
    cwd: folder,
    env: { PATH: process.env.PATH, ...env, ...(measureMemory && peakMemoryEnv(peakFile)) },
    stdio: [files[0] || "ignore", files[1] || "ignore", "pipe"],
  });
  let errors = "";
  child.stderr?.on("data", (text: Buffer) => (errors = (errors + String(text)).slice(-2000)));
  const [status] = (await once(child, "close")) as [number];
  const seconds = (performance.now() - start) / 1000;
  for (const file of files) if (file) closeSync(file);
  if (!statuses.includes(status)) throw new Error(`${contender.name} exited with ${status}:\n${errors}`);
  const peakBytes = existsSync(peakFile) ? Number(readFileSync(peakFile, "utf8")) : undefined;
  rmSync(peakFile, { force: true });
  return { seconds, peakBytes };
}

/** Contenders take turns, so that a change in the machine's load falls on all of them. */
export async function runRace(race: Race, folder: string): Promise<Result> {
  const contenders = [race.ours, ...race.peers];
  const samples = contenders.map((): Omit<Timing, "name">[] => []);
  const start = performance.now();
  const goesOn = (round: number): boolean =>
    race.rounds
      ? round < race.rounds
      : round < 3 || (round < 15 && performance.now() - start < (race.writtenBytes ? 12_000 : 3000));
  for (let round = 0; goesOn(round); round++) {
    for (const [index, contender] of contenders.entries())
      samples[index].push(await timeOnce(contender, race, folder, round === 0));
  }
  await race.agree?.();
  const [ours, ...peers] = contenders.map(({ name }, index): Timing => {
    const seconds = samples[index].map((sample) => sample.seconds).sort((a, b) => a - b);
    return { name, seconds: seconds[seconds.length >> 1], peakBytes: samples[index][0].peakBytes };
  });
  const peer = peers.sort((a, b) => a.seconds - b.seconds)[0];
  return { name: race.name, input: race.input, target: race.target, maxBytes: race.maxBytes ?? 300e6, ours, peer };
}
