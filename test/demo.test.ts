import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { workspace } from "./support/cli.ts";

test("npm start shows the same rows when it is run again", () => {
  const args = ["--import", "tsx", "scripts/demo.ts", "--state", workspace()];
  const answers = () =>
    execFileSync(process.execPath, args, { encoding: "utf8", stdio: "pipe" }).split("$ rowcast query").slice(1);
  const first = answers();
  expect(first).toEqual([expect.stringMatching(/^\/old-menu +2 +2$/m), expect.stringContaining("1929000000006000019")]);
  expect(answers()).toEqual(first);
});
