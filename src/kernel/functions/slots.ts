/** Between columns, which lie in slots, and the values of expressions. */
import { writeJson } from "../encode/json.ts";
import { LONGEST_ESCAPE } from "../json/escape.ts";
import { fillWithJson, skipString } from "../json/scan.ts";
import { elementRanges, skipValue } from "../json/walk.ts";
import { bytes, room, scratch } from "../memory/heap.ts";
import { nextSpecial } from "../memory/scan.ts";
import * as slot from "../memory/slots.ts";
import { DAYS, END, fill, HIGH, LOW, MICROS, NULL, SECOND, slots, SPARE_SLOT, START } from "../memory/slots.ts";
import { DAY } from "../time/calendar.ts";
import type { TimeType } from "../time/canonical.ts";
import type { Field } from "../types.ts";
import { NUMERIC_DIGITS, valueReader } from "../values/literal.ts";
import { refusal, refuse, toString } from "../values/text.ts";
import {
  readBytes,
  readDecimal,
  spellBytes,
  spellDecimal,
  spellFloat,
  spellInteger,
  spellMoment,
} from "./canonical.ts";
import {
  constantText,
  type Integer,
  integerOf,
  microsOf,
  raise,
  raised,
  secondsOf,
  type Text,
  textIn,
  timeOf,
  type Value,
} from "./values.ts";

type ValueType = Field["type"];
type DecimalType = keyof typeof NUMERIC_DIGITS;

// Each of these reads a column that is converted, and has kept its value.

export const isNullAt = (at: number): boolean => slots[at] <= NULL;

export function textValue(at: number): Text | null {
  return slots[at] <= NULL ? null : textIn(slots[at + START], slots[at + END], slots[at] === slot.PLAIN);
}

export function bytesValue(at: number): Text | null {
  return slots[at] <= NULL ? null : readBytes(textValue(at) as Text);
}

export function booleanValue(at: number): boolean | null {
  return slots[at] <= NULL ? null : slots[at + END] - slots[at + START] === 4;
}

export function integerValue(at: number): Integer | null {
  if (slots[at] <= NULL) return null;
  const low = slots[at + LOW];
  const high = slots[at + HIGH];
  if (high === low >> 31) return low;
  const value = high * 2 ** 32 + (low >>> 0);
  return Number.isSafeInteger(value) ? value : integerOf((BigInt(high) << 32n) + BigInt(low >>> 0));
}

export function floatValue(at: number): number | null {
  return slots[at] <= NULL ? null : slot.floatOf(at);
}

export function decimalValue(at: number, type: DecimalType): bigint | null {
  return slots[at] <= NULL ? null : readDecimal(textValue(at) as Text, NUMERIC_DIGITS[type][1]);
}

export function timeValue(at: number, type: TimeType): Integer | null {
  if (slots[at] <= NULL) return null;
  if (type === "date") return slots[at + DAYS];
  return timeOf((type === "time" ? 0 : slots[at + DAYS]) * DAY + slots[at + SECOND], slots[at + MICROS]);
}

/** A field of the record that no column has converted. */
export function fieldValue(at: number): Text | null {
  return toString(at) ? textValue(at) : raise(refusal.reason, textValue(at));
}

/** Leaves null, or else the error as a conversion would: its value in the slot, and its reason in `refusal`. */
export function takeRaised(at: number): boolean {
  const { reason, value } = raised;
  raised.reason = null;
  if (reason === null || value === null) slots[at] = NULL;
  else fill(at, slot.TEXT, value.start, value.end);
  return reason === null || refuse(reason);
}

// Each of these fills a computed column, or refuses if its expression raised an error. With `spells`, a number or a
// time gets its canonical text too.

function put(at: number, kind: number, { start, end }: Text): true {
  fill(at, kind, start, end);
  return true;
}

export function putText(at: number, value: Text | null): boolean {
  if (value === null || raised.reason !== null) return takeRaised(at);
  return put(at, value.isPlain === true ? slot.PLAIN : slot.TEXT, value);
}

export function putBytes(at: number, value: Text | null): boolean {
  return putText(at, value && spellBytes(value));
}

/** As in a record, JSON's own null is null. */
export function putJson(at: number, value: Text | null): boolean {
  if (value === null || raised.reason !== null || bytes[value.start] === 0x6e) return takeRaised(at);
  return put(at, slot.COMPOSITE, value);
}

const [TRUE, FALSE] = [constantText("true"), constantText("false")];

export function putBoolean(at: number, value: boolean | null): boolean {
  return value === null || raised.reason !== null ? takeRaised(at) : put(at, slot.BARE, value ? TRUE : FALSE);
}

function keepInteger(at: number, value: Integer): void {
  slots[at + LOW] = typeof value === "number" ? value | 0 : Number(BigInt.asIntN(32, value));
  slots[at + HIGH] = typeof value === "number" ? Math.floor(value / 2 ** 32) : Number(value >> 32n);
}

export function putInteger(at: number, value: Integer | null, spells: boolean): boolean {
  if (value === null || raised.reason !== null) return takeRaised(at);
  keepInteger(at, value);
  slots[at] = slot.BARE;
  return !spells || put(at, slot.BARE, spellInteger(value));
}

export function putFloat(at: number, value: number | null, spells: boolean): boolean {
  if (value === null || raised.reason !== null) return takeRaised(at);
  // No column holds -0.
  slot.setFloat(at, value + 0);
  slots[at] = slot.BARE;
  return !spells || put(at, Number.isFinite(value) ? slot.BARE : slot.PLAIN, spellFloat(value));
}

export function putDecimal(at: number, value: bigint | null, type: DecimalType): boolean {
  return putText(at, value === null ? null : spellDecimal(value, NUMERIC_DIGITS[type][1]));
}

export function putTime(at: number, value: Integer | null, type: TimeType, spells: boolean): boolean {
  if (value === null || raised.reason !== null) return takeRaised(at);
  const seconds = type === "date" ? (value as number) * DAY : secondsOf(value);
  const days = (slots[at + DAYS] = Math.floor(seconds / DAY));
  slots[at + SECOND] = seconds - days * DAY;
  slots[at + MICROS] = type === "date" ? 0 : microsOf(value);
  keepInteger(at, value);
  slots[at] = slot.PLAIN;
  return !spells || put(at, slot.PLAIN, spellMoment(value, type));
}

/** As in BigQuery, a null array is stored as an empty one, and no element may be null. */
export function putList(at: number, values: readonly Value[] | null, putElement: (value: Value) => boolean): boolean {
  const spelt: number[] = [];
  for (const value of values ?? []) {
    if (raised.reason !== null) break;
    putElement(value);
    if (slots[at] <= NULL) raise("an array in a column cannot hold null");
    spelt.push(slots[at], slots[at + START], slots[at + END]);
  }
  if (raised.reason !== null) return takeRaised(at);
  const start = room(0);
  for (let index = 0; index < spelt.length; index += 3) {
    fill(at, spelt[index], spelt[index + 1], spelt[index + 2]);
    const out = room(LONGEST_ESCAPE * (spelt[index + 2] - spelt[index + 1]));
    bytes[out] = index === 0 ? 91 : 44;
    scratch.top = writeJson(at, out + 1);
  }
  if (spelt.length === 0) bytes[scratch.top++] = 91;
  bytes[scratch.top++] = 93;
  fill(at, slot.COMPOSITE, start, scratch.top);
  return true;
}

// Records and lists are held as JSON.

/** Gives the value whose JSON starts at a place. */
export type ReadJson = (start: number) => Value;

/** `valueAt` is the reader above that suits the type. */
export function jsonReader(type: ValueType, valueAt: (at: number) => Value): ReadJson {
  if (type === "json" || type === "record")
    return (start) => (bytes[start] === 0x6e ? null : textIn(start, skipValue(start), false));
  const read = valueReader(type);
  const isString = type === "string";
  return (start) => {
    const stop = bytes[start] === 34 ? nextSpecial((start + 1) | 0) : start;
    if (isString && bytes[stop] === 34) return textIn((start + 1) | 0, stop, true);
    fillWithJson(SPARE_SLOT, start, skipValue(start), bytes[stop] === 92);
    toString(SPARE_SLOT);
    read?.(SPARE_SLOT);
    return valueAt(SPARE_SLOT);
  };
}

export function listReader(readElement: ReadJson): ReadJson {
  return (start) => {
    const ranges = bytes[start] === 91 ? elementRanges(start) : [];
    const values: Value[] = [];
    for (let index = 0; index < ranges.length; index += 2) values.push(readElement(ranges[index]));
    return values;
  };
}

export function listValue(at: number, readList: ReadJson): Value {
  return slots[at] <= NULL ? [] : readList(slots[at + START]);
}

/** Where a member's value starts. A record has every field in order, so no key need be looked at. */
export function memberStart({ start }: Text, position: number): number {
  let value = (skipString((start + 1) | 0) + 1) | 0;
  for (let left = position; left > 0; left--) value = (skipString((skipValue(value) + 1) | 0) + 1) | 0;
  return value;
}
