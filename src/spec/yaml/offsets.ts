import type { Place } from "../diagnostics/spec-file.ts";
import type { Node } from "./parse.ts";

const DOUBLE_QUOTED = /\\(?:x(..)|u(....)|U(.{8})|([tnvfr_LP\s]))|\\?[^]/g;

/**
 * Where a range of a scalar's text was written. Quotes, escapes and folded lines shift the offsets, but every style
 * keeps the characters that are not space in their order, so those are counted on both sides.
 */
export function placeIn(node: Node, start: number, end: number): Place | undefined {
  const { file, text = "" } = node;
  const written = file.text.slice(node.start, node.end);
  const opening = /^["']|^[|>].*/.exec(written)?.[0] ?? "";
  const body = written.slice(opening.length);
  const characters: [start: number, end: number][] = [];
  for (const match of body.matchAll(opening === '"' ? DOUBLE_QUOTED : opening === "'" ? /''|[^]/g : /[^]/g)) {
    const [whole, byte, short, long, space] = match;
    const hex = byte ?? short ?? long;
    const meant = hex ? String.fromCodePoint(Number.parseInt(hex, 16)) : space ? " " : whole.slice(-1);
    const at = node.start + opening.length + match.index;
    for (let left = countUnspaced(meant); left > 0; left--) characters.push([at, at + whole.length]);
  }
  const [first, last] = [countUnspaced(text.slice(0, start)), countUnspaced(text.slice(0, end)) - 1];
  return first <= last && last < characters.length
    ? { file, start: characters[first][0], end: characters[last][1] }
    : undefined;
}

const countUnspaced = (text: string): number => text.replace(/\s/g, "").length;
