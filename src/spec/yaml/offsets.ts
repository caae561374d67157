import type { Place } from "../diagnostics/spec-file.ts";
import type { Node } from "./parse.ts";

const DOUBLE_QUOTED = /\\(?:x(..)|u(....)|U(.{8})|([tnvfr_LP\s]))|\\?[^]/g;

/** Of each character of a scalar's text that is not space: where it was written. */
type Origins = Map<number, [start: number, end: number]>;

/** One long scalar may have hundreds of mistakes. */
const known = new WeakMap<Node, Origins>();

/** Where a range of a scalar's text was written. */
export function placeIn(node: Node, start: number, end: number): Place | undefined {
  const origins = known.get(node) ?? originsOf(node);
  known.set(node, origins);
  const range = (node.text ?? "").slice(start, end);
  const first = origins.get(start + range.length - range.trimStart().length);
  const last = origins.get(start + range.trimEnd().length - 1);
  return first && last && range.trim() !== "" ? { file: node.file, start: first[0], end: last[1] } : undefined;
}

/** Quotes, escapes and folded lines shift the offsets, but every style keeps what is not space in its order. */
function originsOf({ file, start, end, text = "" }: Node): Origins {
  const written = file.text.slice(start, end);
  const opening = /^["']|^[|>].*/.exec(written)?.[0] ?? "";
  const body = written.slice(opening.length);
  const origins: Origins = new Map();
  const unspaced = /\S/g;
  for (const match of body.matchAll(opening === '"' ? DOUBLE_QUOTED : opening === "'" ? /''|[^]/g : /[^]/g)) {
    const [whole, byte, short, long, space] = match;
    const hex = byte ?? short ?? long;
    const meant = hex ? String.fromCodePoint(Number.parseInt(hex, 16)) : space ? " " : whole.slice(-1);
    const at = start + opening.length + match.index;
    for (let left = meant.trim().length; left > 0; left--) {
      if (!unspaced.test(text)) return origins;
      origins.set(unspaced.lastIndex - 1, [at, at + whole.length]);
    }
  }
  return origins;
}
