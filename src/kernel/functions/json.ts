/** Functions that look into JSON. `isJson` says that an argument has that type, and is not a string. */
import { scanned, skipColon, skipComma, skipSpace, skipString } from "../json/scan.ts";
import { unescape } from "../json/text.ts";
import { elementRanges, skipValue } from "../json/walk.ts";
import { bytes, copyAny, room, scratch, terminate, textAt } from "../memory/heap.ts";
import { isBlank } from "../memory/scan.ts";
import { END, fill, slots, SPARE_SLOT, START, TEXT } from "../memory/slots.ts";
import { type JsonKey, type JsonStep, parseJsonPath } from "../syntax/json-path.ts";
import { compareBytes } from "../values/compare.ts";
import { refusal, toJson } from "../values/text.ts";
import { stringToFloat } from "./casts.ts";
import { holdsExactNumbers, isJsonNumber, jsonNumber, respelt, stringIn } from "./json-text.ts";
import { addElement } from "./strings.ts";
import { type Integer, integerOf, raise, type Text, textIn } from "./values.ts";

const [QUOTE, BRACKET, BRACE, NULL_START] = [34, 91, 123, 110];

type Path = readonly JsonStep[];

export function jsonPath(text: string): Path | null {
  return parseJsonPath(text, false) ?? raise('the JSON path is not of the form $.key."another key"[0]');
}

export function legacyJsonPath(text: string): Path | null {
  return parseJsonPath(text, true) ?? raise("the JSON path is not of the form $.key['another key'][0]");
}

function isKey(start: number, end: number, key: JsonKey): boolean {
  if (scanned.escapes) [start, end] = [scratch.top, unescape(start, end)];
  return end - start === key.end - key.start && compareBytes(bytes, start, end, key.source, key.start, key.end) === 0;
}

/** Where the first member with this key has its value, or a negative number. */
function memberAt(object: number, key: JsonKey): number {
  let at = skipSpace(object + 1);
  while (at >= 0 && bytes[at] === QUOTE) {
    scanned.escapes = false;
    const keyEnd = skipString(at);
    const value = keyEnd < 0 ? -1 : skipColon(keyEnd);
    if (value < 0 || isKey(at + 1, keyEnd - 1, key)) return value;
    const end = skipValue(value);
    at = end < 0 ? -1 : skipComma(end);
  }
  return -1;
}

function elementAt(array: number, index: number): number {
  let at = skipSpace(array + 1);
  for (; index > 0; index--) {
    if ((at = skipValue(at)) < 0 || bytes[(at = skipSpace(at))] !== 44) return -1;
    at = skipSpace(at + 1);
  }
  return at;
}

/** The valid JSON that a path leads to. As in BigQuery, what follows it is not looked at. */
function follow(text: Text, path: Path): Text | null {
  // The scanner needs text that is terminated, so it reads a copy.
  const copy = room(text.end - text.start + 8);
  terminate(copyAny(text.start, text.end, copy));
  scratch.top += text.end - text.start + 8;
  let at = skipSpace(copy);
  for (let step = 0; step < path.length && at >= 0; step++) {
    const { key, index } = path[step];
    if (bytes[at] === BRACE && key !== null) at = memberAt(at, key);
    else at = bytes[at] === BRACKET && index >= 0 ? elementAt(at, index) : -1;
  }
  const end = at < 0 ? -1 : skipValue(at);
  scratch.top = copy;
  return end < 0 ? null : textIn(at - copy + text.start, end - copy + text.start, false);
}

export function jsonMember(json: Text, { start, end }: Text): Text | null {
  return follow(json, [{ key: { source: bytes, start, end }, index: -1 }]);
}

export function jsonElement(json: Text, index: Integer): Text | null {
  return follow(json, [{ key: null, index: Number(index) }]);
}

function isContainer(at: number): boolean {
  return bytes[at] === BRACE || bytes[at] === BRACKET;
}

function scalarIn(isJson: boolean, start: number, end: number): Text | null {
  if (bytes[start] === QUOTE) return stringIn(start, end);
  if (bytes[start] === NULL_START || isContainer(start)) return null;
  return isJson && isJsonNumber(start) ? jsonNumber(start, end) : textIn(start, end, true);
}

export function jsonValue(isJson: boolean, text: Text, path: Path = []): Text | null {
  const found = follow(text, path);
  return found && scalarIn(isJson, found.start, found.end);
}

export function jsonQuery(isJson: boolean, text: Text, path: Path): Text | null {
  const found = follow(text, path);
  if (isJson || found === null) return found;
  return bytes[found.start] === NULL_START ? null : respelt(found.start, found.end);
}

function rangesAt(text: Text, path: Path): number[] | null {
  const found = follow(text, path);
  return found !== null && bytes[found.start] === BRACKET ? elementRanges(found.start) : null;
}

export function jsonValueArray(isJson: boolean, text: Text, path: Path = []): (Text | null)[] | null {
  const ranges = rangesAt(text, path);
  if (ranges === null) return null;
  const values: (Text | null)[] = [];
  for (let index = 0; index < ranges.length; index += 2) {
    if (isContainer(ranges[index])) return null;
    addElement(values, scalarIn(isJson, ranges[index], ranges[index + 1]));
  }
  return values;
}

export function jsonQueryArray(isJson: boolean, text: Text, path: Path = []): Text[] | null {
  const ranges = rangesAt(text, path);
  if (ranges === null) return null;
  const values: Text[] = [];
  for (let index = 0; index < ranges.length; index += 2) {
    const [start, end] = [ranges[index], ranges[index + 1]];
    addElement(values, isJson ? textIn(start, end, false) : respelt(start, end));
  }
  return values;
}

export function parseJson(text: Text): Text | null {
  if (isBlank(text.start, text.end)) return raise("is not valid JSON: it is empty", text);
  fill(SPARE_SLOT, TEXT, text.start, text.end);
  if (!toJson(SPARE_SLOT)) return raise(refusal.reason, text);
  const json = textIn(slots[SPARE_SLOT + START], slots[SPARE_SLOT + END], false);
  if (holdsExactNumbers(json.start, json.end)) return json;
  return raise("holds a number that neither an integer nor a float keeps exactly", text);
}

export function jsonToString(json: Text): Text | null {
  return bytes[json.start] === QUOTE ? stringIn(json.start, json.end) : raise("is not a JSON string", json);
}

export function jsonToBoolean(json: Text): boolean | null {
  return bytes[json.start] === 116 || (bytes[json.start] === 102 ? false : raise("is not a JSON boolean", json));
}

export function jsonToFloat(json: Text): number | null {
  if (!isJsonNumber(json.start)) return raise("is not a JSON number", json);
  const value = stringToFloat(json);
  // JSON's -0 is an integer, and so has no sign.
  return value === 0 && json.end - json.start === 2 ? 0 : value;
}

export function jsonToInteger(json: Text): Integer | null {
  const value = jsonToFloat(json);
  if (value === null) return null;
  if (Number.isSafeInteger(value)) return value + 0;
  if (!Number.isInteger(value)) return raise("is not an integer", json);
  const spelling = textAt(json.start, json.end);
  return integerOf(BigInt(/^-?\d+$/.test(spelling) ? spelling : value));
}
