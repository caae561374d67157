import type * as Vm from "node:vm";
import type { Pattern } from "./types.ts";

/** A user's pattern may backtrack for ever on one record. That record is run again with all patterns off. */
export const patterns = { off: false };
export const PATTERN_TIME_LIMIT_MS = 1000;

export function compilePattern({ source, flags }: Pattern, extraFlags = ""): RegExp {
  return new RegExp(source, flags.replace(/[gy]/g, "") + extraFlags);
}

export function search(pattern: RegExp, text: string): RegExpExecArray | null {
  return patterns.off ? null : pattern.exec(text);
}

let sandbox: { script: Vm.Script; context: Vm.Context } | undefined;

/** Runs `work`, and returns false if it had to be stopped. Only `vm` can stop a running pattern. */
export function withinTimeLimit(work: () => void): boolean {
  if (!sandbox) {
    const vm = process.getBuiltinModule("node:vm");
    sandbox = { script: new vm.Script("work()"), context: vm.createContext() };
  }
  sandbox.context.work = work;
  try {
    sandbox.script.runInContext(sandbox.context, { timeout: PATTERN_TIME_LIMIT_MS });
    return true;
  } catch (error) {
    if ((error as { code?: string }).code === "ERR_SCRIPT_EXECUTION_TIMEOUT") return false;
    throw error;
  }
}
