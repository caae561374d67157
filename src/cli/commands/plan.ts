import type { Command } from "commander";
import { compareWithLiveTables } from "../live-tables.ts";
import { pathsArgument } from "../load-specs.ts";

export function define(command: Command): void {
  command.addArgument(pathsArgument()).action((paths: string[]) => compareWithLiveTables(paths, false));
}
