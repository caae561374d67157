import { onTestFinished } from "vitest";
import { compileText } from "../../src/compiler/compile.ts";
import { resolveOptions } from "../../src/compiler/resolve-options.ts";
import { jsonLines } from "./cli.ts";

/** Pulls a source as the runtime does, committing each item at once. `position` may be given to a later drive. */
export function drive(
  read,
  source,
  { position = new Map(), follow = false, fromNow = false, env = {}, folder = "/", job = {} } = {},
) {
  const { plans, diagnostics } = compileText(JSON.stringify({ name: "job", source, field_string: "id", ...job }));
  if (plans.length === 0) throw new Error(JSON.stringify(diagnostics));
  const [plan] = plans;
  const controller = new AbortController();
  const seen = { text: "", infos: [], warnings: [], gaps: [], troubles: [] };
  const context = {
    plan,
    plans,
    options: resolveOptions("source", plan.source.options, plan, env).options,
    folder,
    position: new Map(position),
    follow,
    fromNow,
    signal: controller.signal,
    inform: (message) => seen.infos.push(message),
    warn: (message) => seen.warnings.push(message),
    reportGap: (message) => seen.gaps.push(message),
    reportTrouble: (message) => seen.troubles.push(message),
    reportLag() {},
  };
  async function pull() {
    for await (const item of read(context)) {
      if (item.chunk) seen.text += Buffer.from(item.chunk.bytes).toString();
      for (const [name, value] of Object.entries(JSON.parse(JSON.stringify(item.position ?? {})))) {
        if (value === null) position.delete(name);
        else position.set(name, value);
      }
      await driver.onItem(item);
    }
    return driver;
  }
  const driver = Object.assign(seen, {
    position,
    records: () => jsonLines(seen.text),
    onItem: (item) => item.acknowledge?.(),
    done: undefined,
    stop: () => (controller.abort(), driver.done),
  });
  driver.done = pull();
  driver.done.catch(() => {});
  onTestFinished(() =>
    driver.stop().then(
      () => {},
      () => {},
    ),
  );
  return driver;
}
