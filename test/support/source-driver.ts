import { onTestFinished } from "vitest";

/** Runs a source with no runtime around it, and keeps its position from run to run as a commit would. */
export function drive(
  read,
  options,
  { folder = ".", format = { kind: "text" } as object, aggregate = undefined } = {},
) {
  const position = new Map();
  const seen = { lines: [] as string[], faults: [] as string[], warnings: [] as string[], gaps: [] as string[] };
  const status = { trouble: null as string | null, looks: 0, items: [] as object[] };

  async function run({ follow = false, fromNow = false, signal = new AbortController().signal, most = Infinity } = {}) {
    const first = seen.lines.length;
    const context = {
      plan: { format, aggregate },
      options,
      folder,
      position: new Map(position),
      follow,
      fromNow,
      signal,
      warn: (message) => seen.warnings.push(message),
      reportGap: (message) => seen.gaps.push(message),
      reportLag: () => {},
      reportTrouble(message) {
        status.trouble = message;
        status.looks++;
      },
    };
    for await (const { chunk, origin, position: changes = {} } of read(context)) {
      if (most-- <= 0) break;
      const text = chunk ? Buffer.from(chunk.bytes).toString() : "";
      if (chunk) status.items.push({ origin, context: chunk.context });
      if (chunk?.context.fault) seen.faults.push(`${chunk.context.fault}: ${text.slice(0, 20).trim()}`);
      else for (const line of text.split("\n")) if (line) seen.lines.push(line);
      for (const [key, value] of Object.entries(JSON.parse(JSON.stringify(changes)))) {
        if (value === null) position.delete(key);
        else position.set(key, value);
      }
    }
    return seen.lines.slice(first);
  }

  /** Follows until the returned function is called. */
  function follow() {
    const controller = new AbortController();
    const done = run({ follow: true, signal: controller.signal });
    const stop = () => (controller.abort(), done);
    onTestFinished(async () => void (await stop()));
    return stop;
  }

  return { ...seen, options, status, position, run, follow };
}

export const numbered = (from: number, to: number, label = "line") =>
  Array.from({ length: to - from }, (_, index) => `${label} ${from + index}`);

export const textOf = (lines: string[]) => lines.map((line) => `${line}\n`).join("");
