/** The functions that take a regular expression. */
import { room } from "../memory/heap.ts";
import { search } from "../patterns.ts";
import { PATTERN_TOO_LARGE, translateRe2, type Translation } from "../syntax/re2-syntax.ts";
import { skipCharacters } from "./characters.ts";
import { addElement } from "./strings.ts";
import { type Integer, raise, raised, stringOf, type Text, textIn, textOf } from "./values.ts";

export interface Regexp extends Translation {
  readonly native: RegExp;
}

/** Text, and between it the numbers of groups. */
export type Replacement = readonly (string | number)[];

const badPattern = (reason: string): null => raise(`the regular expression is not valid: ${reason}`);

export function regexp(pattern: string): Regexp | null {
  let translation: Translation | undefined;
  try {
    translation = translateRe2(pattern);
    return { ...translation, native: new RegExp(translation.source, "gv") };
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    return badPattern(translation ? PATTERN_TOO_LARGE : error.message);
  }
}

/** Why a group's text cannot be had. */
function groupFault({ groups, forgetful }: Translation, group: number): string | undefined {
  if (group > groups) return `the replacement uses group ${group}, which the regular expression does not have`;
  if (forgetful.size === 0 || !forgetful.has(group)) return undefined;
  return `group ${group} is optional inside a repetition, which Rowcast cannot capture as RE2 does`;
}

export function extractingRegexp(pattern: string): Regexp | null {
  const prepared = regexp(pattern);
  if (prepared === null) return null;
  if (prepared.groups > 1)
    return raise("a regular expression that extracts may have only one group: write (?:…) for the others");
  const fault = groupFault(prepared, prepared.groups);
  return fault === undefined ? prepared : raise(fault);
}

export function replacement(text: string): Replacement | null {
  const parts = text.split(/(\\[^]?)/).filter(Boolean);
  if (parts.some((part) => /^\\(?![\d\\])/.test(part))) {
    return raise("in a replacement, a backslash must be followed by a digit or another backslash");
  }
  return parts.map((part) => (part[0] !== "\\" ? part : part[1] === "\\" ? "\\" : Number(part[1])));
}

function replacementFault(pattern: Translation, parts: Replacement): string | undefined {
  for (const part of parts) {
    const fault = typeof part === "number" ? groupFault(pattern, part) : undefined;
    if (fault !== undefined) return fault;
  }
  return undefined;
}

/** For `check`: what is wrong with the two together. What is wrong with either shows when it is prepared. */
export function replacementFaultIn(pattern: string, text: string): string | undefined {
  const { reason } = raised;
  const [prepared, parts] = [regexp(pattern), replacement(text)];
  raised.reason = reason;
  return prepared && parts ? replacementFault(prepared, parts) : undefined;
}

function isInsidePair(string: string, index: number): boolean {
  return index < string.length && (string.charCodeAt(index) & 0xfc00) === 0xdc00;
}

function afterCharacter(string: string, index: number): number {
  return isInsidePair(string, index + 1) ? index + 2 : index + 1;
}

function matchFrom({ native }: Regexp, string: string, index: number): RegExpExecArray | null {
  native.lastIndex = index;
  try {
    let match = search(native, string);
    // V8 finds `\B` between the halves of a character.
    while (match !== null && isInsidePair(string, match.index)) {
      native.lastIndex = match.index + 1;
      match = search(native, string);
    }
    return match;
  } catch (error) {
    // V8 compiles a pattern only when it is first used.
    if (error instanceof SyntaxError) return badPattern(PATTERN_TOO_LARGE);
    throw error;
  }
}

export function regexpContains(text: Text, pattern: Regexp): boolean {
  return matchFrom(pattern, stringOf(text), 0) !== null;
}

/** The match that is extracted after `match`. There is none at the very end. */
function matchAfter(pattern: Regexp, string: string, match: RegExpExecArray): RegExpExecArray | null {
  const next = match[0] === "" ? afterCharacter(string, match.index) : match.index + match[0].length;
  return next < string.length ? matchFrom(pattern, string, next) : null;
}

export function regexpExtract(
  text: Text,
  pattern: Regexp,
  position: Integer = 1,
  occurrence: Integer = 1,
): Text | null {
  if (position < 1) return raise("the position is not positive");
  if (occurrence < 1) return raise("the occurrence is not positive");
  const start = skipCharacters(text.start, text.end, Number(position) - 1);
  if (position > Math.max(text.end - text.start, 1)) return null;
  const string = stringOf(textIn(start, text.end, false));
  let match = matchFrom(pattern, string, 0);
  for (let count = 1; count < occurrence && match !== null; count++) match = matchAfter(pattern, string, match);
  const found = match?.[pattern.groups];
  return found === undefined ? null : textOf(found, text.isPlain);
}

export function regexpExtractAll(text: Text, pattern: Regexp): Text[] {
  const string = stringOf(text);
  const found: Text[] = [];
  for (let match = matchFrom(pattern, string, 0); match !== null; match = matchAfter(pattern, string, match)) {
    addElement(found, textOf(match[pattern.groups] ?? "", text.isPlain));
  }
  return found;
}

export function regexpReplace(text: Text, pattern: Regexp, parts: Replacement): Text | null {
  const fault = replacementFault(pattern, parts);
  if (fault !== undefined) return raise(fault);
  const string = stringOf(text);
  let match = matchFrom(pattern, string, 0);
  if (match === null) return text;
  let [result, lastEnd] = ["", -1];
  while (match !== null) {
    const end = match.index + match[0].length;
    // RE2 passes over an empty match right after another match.
    if (end > lastEnd) {
      result += string.slice(Math.max(lastEnd, 0), match.index);
      for (const part of parts) result += typeof part === "string" ? part : (match[part] ?? "");
      room(result.length * 3);
      lastEnd = end;
    }
    match = matchFrom(pattern, string, end > match.index ? end : afterCharacter(string, end));
  }
  return textOf(result + string.slice(lastEnd));
}
