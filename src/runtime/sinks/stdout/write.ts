import type { Plan } from "../../../compiler/plan.ts";

/** Resolves once the bytes are out, and their buffer is free again. */
export function writeStdout(data: string | Uint8Array): Promise<void> {
  return new Promise((resolve, reject) => process.stdout.write(data, (error) => (error ? reject(error) : resolve())));
}

/** An aggregate's result on a terminal is shown as a table, which is drawn from NDJSON. */
export function showsRanking(plan: Plan): boolean {
  return plan.aggregate !== undefined && process.stdout.isTTY;
}

export async function writeRanking(plan: Plan, ndjson: readonly Uint8Array[]): Promise<void> {
  const { renderRanking } = await import("../../aggregate/ranking.ts");
  await writeStdout(renderRanking(plan, Buffer.concat(ndjson), process.stdout));
}
