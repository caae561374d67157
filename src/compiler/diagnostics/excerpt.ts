import type { Line, Place } from "../yaml/spec-file.ts";

/** A line of a spec, in three parts around the text at fault, with its secrets masked. */
export interface Excerpt {
  readonly before: string;
  readonly marked: string;
  readonly after: string;
}

const CONTEXT = 80;
const MASK = "***";

// These go by the look of a line, so they also work where the YAML does not parse.
const SECRETS = [
  /(?:pass(?:word|wd|phrase)?|pwd|secret|token|_key|hmac|credentials?)["']?(?: ?=|\s{0,9}:)\s*(\S.*)/dgi,
  /:\/\/[^:/\s]*:(.{1,1000})@/dg,
];
const ONLY_A_VARIABLE = /^["']?\$[<{]env\.\w+[>}]["']?\s*(?=$|[,}\]#&])/;

function secretRanges(text: string): [start: number, end: number][] {
  return SECRETS.flatMap((pattern) => {
    pattern.lastIndex = 0;
    const ranges: [number, number][] = [];
    for (let match; (match = pattern.exec(text));) {
      const [start, end] = match.indices?.[1] ?? [0, 0];
      if (ONLY_A_VARIABLE.test(match[1])) pattern.lastIndex = start;
      else ranges.push([start, end]);
    }
    return ranges;
  });
}

/** Masks a secret that became part of a message, as in a key that lacks the space after its colon. */
export function maskLine(message: string): string {
  return message.replace(/"(?:[^"\\]|\\.)*"/g, (quoted) => {
    const starts = secretRanges(quoted.slice(0, -1)).map(([start]) => start);
    return starts.length > 0 ? `${quoted.slice(0, Math.min(...starts))}${MASK}"` : quoted;
  });
}

export function excerptOf({ file, start, end }: Place, line: Line): { excerpt: Excerpt; touchesSecret: boolean } {
  const byLook = secretRanges(file.text.slice(line.start, line.end));
  const secrets = [
    ...file.secrets,
    ...byLook.map(([from, to]) => ({ start: line.start + from, end: line.start + to })),
  ];
  const isSecret = (offset: number): boolean => secrets.some((range) => range.start <= offset && offset < range.end);
  const stop = Math.max(start, Math.min(end, line.end, start + CONTEXT));
  const first = Math.max(line.start, start - CONTEXT);
  const last = Math.min(line.end, stop + CONTEXT);
  const cut = (from: number, to: number): string => {
    let text = "";
    for (let offset = from; offset < to; offset++) {
      if (!isSecret(offset)) text += file.text[offset];
      else if (offset === first || offset === start || !isSecret(offset - 1)) text += MASK;
    }
    // A control character could drive the terminal.
    return text.toWellFormed().replace(/\p{Cc}/gu, " ");
  };
  const excerpt = {
    before: (first > line.start ? "…" : "") + cut(first, start),
    marked: cut(start, stop),
    after: cut(stop, last) + (last < line.end ? "…" : ""),
  };
  return { excerpt, touchesSecret: secrets.some((range) => range.start <= stop && start <= range.end) };
}
