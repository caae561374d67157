/**
 * LIKE. The runs of a pattern between its `%` each match a fixed number of characters, so the first place where one
 * fits is as good as any, and nothing is ever tried again.
 */
import { bytes } from "../memory/heap.ts";
import { isContinuation, nextCharacter, skipCharactersBack } from "./characters.ts";
import { find } from "./search.ts";
import { raise, type Text, textIn } from "./values.ts";

const [PERCENT, BACKSLASH, UNDERSCORE] = [37, 92, 95];

export const LONE_BACKSLASH = "the pattern of LIKE ends with a backslash";

/** The next `%` that is not escaped, or `end`. */
function endOfRun(at: number, end: number): number {
  while (at < end && bytes[at] !== PERCENT) at += bytes[at] === BACKSLASH ? 2 : 1;
  return at;
}

function lengthOfRun(inBytes: boolean, run: number, runEnd: number): number {
  let length = 0;
  for (; run < runEnd; run++) {
    if (bytes[run] === BACKSLASH) run++;
    if (inBytes || !isContinuation(bytes[run])) length++;
  }
  return length;
}

/** Where the run ends if it matches from `at` on, or -1. */
function matchRun(inBytes: boolean, at: number, end: number, run: number, runEnd: number): number {
  for (; run < runEnd; run++) {
    if (at >= end) return -1;
    if (bytes[run] === UNDERSCORE) at = inBytes ? at + 1 : nextCharacter(at, end);
    else if (bytes[at++] !== bytes[bytes[run] === BACKSLASH ? ++run : run]) return -1;
  }
  return at;
}

/** Where the run's first match from `at` on ends, or -1. */
function findRun(inBytes: boolean, at: number, end: number, run: number, runEnd: number): number {
  let rest = run;
  while (rest < runEnd && bytes[rest] !== UNDERSCORE && bytes[rest] !== BACKSLASH) rest++;
  const head = textIn(run, rest, false);
  while (at <= end && (at = find(at, end, head)) >= 0) {
    const stop = matchRun(inBytes, at + rest - run, end, rest, runEnd);
    if (stop >= 0) return stop;
    at = inBytes ? at + 1 : nextCharacter(at, end);
  }
  return -1;
}

export function isLike(inBytes: boolean, { start, end }: Text, pattern: Text): boolean | null {
  let backslashes = pattern.end;
  while (backslashes > pattern.start && bytes[backslashes - 1] === BACKSLASH) backslashes--;
  if ((pattern.end - backslashes) % 2 === 1) return raise(LONE_BACKSLASH);

  let runEnd = endOfRun(pattern.start, pattern.end);
  let at = matchRun(inBytes, start, end, pattern.start, runEnd);
  if (runEnd === pattern.end) return at === end;
  while (at >= 0) {
    const run = runEnd + 1;
    runEnd = endOfRun(run, pattern.end);
    if (runEnd === pattern.end) {
      const length = lengthOfRun(inBytes, run, runEnd);
      const from = inBytes ? Math.max(end - length, at) : skipCharactersBack(at, end, length);
      return matchRun(inBytes, from, end, run, runEnd) === end;
    }
    at = findRun(inBytes, at, end, run, runEnd);
  }
  return false;
}
