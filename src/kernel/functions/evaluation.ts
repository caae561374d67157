/** What generated code needs around its calls: constants, prepared arguments and `SAFE.`. */
import { EXIT, UserError } from "../errors.ts";
import { scratch } from "../memory/heap.ts";
import { fillWithText, NULL, slots, SPARE_SLOT, TEXT } from "../memory/slots.ts";
import type { ScalarType } from "../types.ts";
import { parseLiteral, valueReader } from "../values/literal.ts";
import { textValue } from "./slots.ts";
import { bytesOf, constantText, raise, raised, stringOf, type Text, type Value } from "./values.ts";

/** Evaluates once what is the same for all rows. The compiler has tried it, unless it holds a variable. */
export function once<Result>(what: string, evaluate: () => Result): Result {
  const { top } = scratch;
  const result = evaluate();
  const { reason, value } = raised;
  [scratch.top, raised.reason] = [top, null];
  if (reason !== null) throw new UserError(`${what} ${value ? reason : `cannot be used: ${reason}`}`, EXIT.checkFailed);
  return result;
}

/** Moves text out of scratch. */
export function lasting(text: Text | null): Text | null {
  return text && constantText(bytesOf(text));
}

/** Reads a constant as a column of its type would, into the slot that it returns. */
export function literalSlot(type: ScalarType, text: string, zone: string): number {
  const parsed = parseLiteral(type, text, zone);
  fillWithText(SPARE_SLOT, TEXT, "fault" in parsed ? text : parsed.canonical);
  if ("fault" in parsed) {
    raise(parsed.fault, textValue(SPARE_SLOT));
    slots[SPARE_SLOT] = NULL;
  }
  valueReader(type)?.(SPARE_SLOT);
  return SPARE_SLOT;
}

/** For `SAFE.`: `before` is the error that stood before the call, which is not the call's to forgive. */
export function forgive(before: string | null, value: Value): Value {
  if (before !== null || raised.reason === null) return value;
  return (raised.reason = null);
}

const MOST_PREPARED = 256;

/** For an argument such as a pattern that may differ from row to row. */
export function preparing<Prepared>(prepare: (text: string) => Prepared | null): (text: Text) => Prepared | null {
  const known = new Map<string, Prepared | null>();
  return (text) => {
    const string = stringOf(text);
    if (known.size > MOST_PREPARED) known.clear();
    const prepared = known.get(string) ?? prepare(string);
    known.set(string, prepared);
    return prepared;
  };
}
