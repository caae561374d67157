import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    // A thread ends with the process, so a round that is stopped for hanging leaves nothing behind.
    pool: "threads",
    maxWorkers: 1,
    // The round has a cap of its own.
    testTimeout: 0,
    setupFiles: "test/fuzz/memory-cap.ts",
  },
});
