import type { Result, Timing } from "./harness.ts";

export const ratioOf = ({ ours, peer }: Result): number | undefined => peer && peer.seconds / ours.seconds;

export function meetsTarget(result: Result): boolean {
  return (ratioOf(result) ?? Infinity) >= (result.target ?? 0) && (result.ours.peakBytes ?? 0) <= result.maxBytes;
}

const time = ({ seconds }: Timing): string =>
  seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(2)} s`;

export const TABLE_HEAD = [
  "| Job | Input | Rowcast | Peak memory | Peer | Peer's time | Speed ratio | Target |",
  "|---|---|--:|--:|---|--:|--:|---|",
].join("\n");

export function tableRow(result: Result): string {
  const { name, input, ours, peer, target } = result;
  const memory = ours.peakBytes ? `${Math.round(ours.peakBytes / 1e6)} MB` : "";
  const goal = `${target === undefined ? "" : Number(target.toFixed(2))}${meetsTarget(result) ? "" : " missed"}`.trim();
  const cells = [name, input, time(ours), memory, peer?.name, peer && time(peer), ratioOf(result)?.toFixed(2), goal];
  return `| ${cells.join(" | ")} |`;
}
