import { existsSync, readdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Plan } from "../../plan/plan.ts";

export interface StateOptions {
  /** The state folder. Default: `.rowcast` beside the spec. */
  readonly state?: string;
  /** Whether it is the job's trial that is meant. */
  readonly local?: boolean;
}

type NamedSpec = Pick<Plan, "name" | "file">;

export function stateRoot(job: NamedSpec, state: string | undefined): string {
  return state === undefined ? join(dirname(job.file), ".rowcast") : resolve(state);
}

export function jobFolder(job: NamedSpec, { state, local }: StateOptions): string {
  const name = job.name.replace(/^\.|[^\p{L}\p{N}_.-]/gu, (character) => `%${character.codePointAt(0)?.toString(16)}%`);
  return join(stateRoot(job, state), local ? "local" : "jobs", name);
}

const WAREHOUSE_FILE = "warehouse.duckdb";

/** The database that holds every table of a `--local` trial. */
export function trialWarehouse(job: NamedSpec, state: string | undefined): string {
  return join(jobFolder(job, { state, local: true }), WAREHOUSE_FILE);
}

/** Those of all the trials in the job's state folder. */
export function trialWarehouses(job: NamedSpec, state: string | undefined): string[] {
  const trials = dirname(jobFolder(job, { state, local: true }));
  const names = existsSync(trials) ? readdirSync(trials).sort() : [];
  return names.map((name) => join(trials, name, WAREHOUSE_FILE)).filter((path) => existsSync(path));
}

/** The folder that holds every file and object of a `--local` trial. */
export function trialFiles(job: NamedSpec, state: string | undefined): string {
  return join(jobFolder(job, { state, local: true }), "files");
}

/** Where the relative paths of file sinks start. */
export function outputFolder(job: NamedSpec, { state, local }: StateOptions): string {
  return local ? trialFiles(job, state) : dirname(job.file);
}
