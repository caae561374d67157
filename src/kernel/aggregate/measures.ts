import type { ScalarType } from "../types.ts";
import { compareBytes } from "../values/compare.ts";
import { type Arena, NOTE_BYTES } from "./arena.ts";
import { type Reader, Writer } from "./bytes.ts";
import { decimalSum, type DecimalType } from "./decimal-sum.ts";
import { floatSum } from "./float-sum.ts";
import type { Measure } from "./measure.ts";
import type { MeasureShape } from "./shape.ts";
import { sortableOf } from "./sortable.ts";
import type { Bytes } from "./splitter.ts";

const scratch = new Writer();

function textOf(type: ScalarType, sortable: Bytes, start: number): string {
  scratch.length = 0;
  sortableOf(type).read(scratch, sortable, start);
  return scratch.bytes.toString("utf8", 0, scratch.length);
}

const count: Measure = {
  width: 8,
  add: (arena, at) => arena.increase(at, 1),
  write: (arena, at, out) => out.count(arena.numberAt(at)),
  merge: (arena, at, partial) => arena.increase(at, partial.count()),
  finish: (arena, at) => String(arena.numberAt(at)),
};

/** Holds nothing. A ratio is worked out from the finished measures. */
const derived: Measure = { width: 0, add() {}, write() {}, merge() {}, finish: () => null };

function sum(type: ScalarType, mean: boolean): Measure {
  return type === "float" ? floatSum(mean) : decimalSum(type as DecimalType, mean);
}

/** `sign` is -1 for the least value and 1 for the greatest. */
function extreme(type: ScalarType, sign: number): Measure {
  const sortable = sortableOf(type);
  function offer(arena: Arena, at: number, value: Bytes, start: number, end: number): void {
    const held = arena.noteStart(at);
    if (held === 0 || sign * compareBytes(value.bytes, start, end, arena.bytes, held, arena.noteEnd(at)) > 0) {
      arena.setNote(at, value, start, end);
    }
  }
  return {
    width: NOTE_BYTES,
    add(arena, at, cells, start, end) {
      scratch.length = 0;
      sortable.write(scratch, cells, start, end);
      offer(arena, at, scratch, 0, scratch.length);
    },
    write: (arena, at, out) => arena.writeNote(at, out),
    merge(arena, at, partial) {
      const size = partial.count();
      if (size > 0) offer(arena, at, partial.source, partial.at, (partial.at += size));
    },
    finish: (arena, at) => (arena.noteStart(at) === 0 ? null : textOf(type, arena, arena.noteStart(at))),
  };
}

function countDistinct(): Measure {
  let seen = 0;
  return {
    ...derived,
    observe: () => void seen++,
    finish() {
      const result = String(seen);
      seen = 0;
      return result;
    },
  };
}

/** The least value that `p` percent of the values do not exceed. The partial counts them, to give its rank. */
function percentile(type: ScalarType, p: number): Measure {
  // In whole numbers, since 0.07 * 100 is above 7.
  const [parts, whole] = [BigInt(Math.round(p * 1e9)), 100n * 10n ** 9n];
  let toGo: number | undefined;
  let result: string | null = null;
  return {
    ...count,
    observe(arena, at, value, start, times) {
      toGo = (toGo ?? Number((parts * BigInt(arena.numberAt(at)) + whole - 1n) / whole)) - times;
      if (toGo <= 0) result ??= textOf(type, value, start);
    },
    finish() {
      const found = result;
      [toGo, result] = [undefined, null];
      return found;
    },
  };
}

function measureOf(shape: MeasureShape): Measure {
  switch (shape.kind) {
    case "count":
      return count;
    case "sum":
      return sum(shape.type, false);
    case "avg":
      return sum(shape.of, true);
    case "min":
      return extreme(shape.type, -1);
    case "max":
      return extreme(shape.type, 1);
    case "count_distinct":
      return countDistinct();
    case "percentile":
      return percentile(shape.type, shape.p);
    case "ratio":
      return derived;
  }
}

/**
 * Written, a group's partial begins with a count of 0. An entry for one value of a group, whose key is the group's and
 * then a value set's tag and the value, holds only a count above 0: how often the value came.
 */
export const GROUP = 0;

/** A group's whole partial: its measures side by side. */
export class Partials {
  readonly parts: readonly { readonly shape: MeasureShape; readonly measure: Measure; readonly offset: number }[];
  readonly width: number;

  constructor(measures: readonly MeasureShape[]) {
    let width = 0;
    this.parts = measures.map((shape) => {
      const measure = measureOf(shape);
      width += measure.width;
      return { shape, measure, offset: width - measure.width };
    });
    this.width = width;
  }

  write(arena: Arena, at: number, out: Writer): void {
    out.count(GROUP);
    const { parts } = this;
    for (let index = 0; index < parts.length; index++) parts[index].measure.write(arena, at + parts[index].offset, out);
  }

  /** The reader is past the leading count. */
  merge(arena: Arena, at: number, partial: Reader): void {
    const { parts } = this;
    for (let index = 0; index < parts.length; index++)
      parts[index].measure.merge(arena, at + parts[index].offset, partial);
  }
}
