// Preloaded into a timed process. `resourceUsage` would also count the parent's memory from before the exec.
const { existsSync, readFileSync, writeFileSync } = process.getBuiltinModule("node:fs");

if (process.getBuiltinModule("node:worker_threads").isMainThread && existsSync("/proc/self/status")) {
  process.on("exit", () => {
    const [, kilobytes] = /VmHWM:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"));
    writeFileSync(process.env.PEAK_MEMORY_FILE, String(kilobytes * 1024));
  });
}
