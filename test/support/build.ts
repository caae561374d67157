import { execFileSync } from "node:child_process";

let built = false;

/** Tests run the real bin, so it is built first. */
export default function build() {
  if (!built) execFileSync(process.execPath, ["--import", "tsx", "scripts/build.ts", "--quick"], { stdio: "inherit" });
  built = true;
}
