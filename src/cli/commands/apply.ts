import type { Command } from "commander";
import { compareWithLiveTables } from "../live-tables.ts";

export function define(command: Command): void {
  command
    .argument("[path...]", "specs, folders or globs (default: the current folder)")
    .action((paths: string[]) => compareWithLiveTables(paths, true));
}
