import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";

/** Mounts a tmpfs until the test ends, which needs root or a user namespace. */
export function smallDisk(path: string, megabytes: number) {
  mkdirSync(path);
  execFileSync("mount", ["-t", "tmpfs", "-o", `size=${megabytes}m`, "tmpfs", path]);
  onTestFinished(() => void execFileSync("umount", [path]));
  const filler = join(path, "filler");
  return {
    /** Takes all the room there is, and so also what was freed since the last call. */
    fill() {
      const grow = () => {
        for (const block = Buffer.alloc(1 << 20); ;) writeFileSync(filler, block, { flag: "a" });
      };
      expect(grow).toThrow("ENOSPC");
    },
    free: () => rmSync(filler),
  };
}
