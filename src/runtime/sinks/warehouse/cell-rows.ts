import { createConverter, schemaConversion } from "../../../compiler/converter/index.ts";
import type { Field } from "../../../compiler/plan.ts";
import type { Converter } from "../../../kernel/chunk.ts";
import type { Run } from "./ledger.ts";

/** Reads spooled rows one by one, as the canonical text of each column. */
export class CellRows {
  /** The row's place in its delivery. */
  place = 0;
  /** Why the row could not be read, in which case it has no cells. */
  fault: string | undefined;
  cells: Buffer = Buffer.alloc(0);
  /** For each column, its range of `cells`. A null's start is -1. */
  readonly starts: Int32Array;
  readonly ends: Int32Array;
  readonly #converter: Converter;
  #faults = new Map<number, string>();
  #at = 0;
  #until = 0;

  constructor(schema: readonly Field[]) {
    this.#converter = converterFor(schema);
    this.starts = new Int32Array(schema.length);
    this.ends = new Int32Array(schema.length);
  }

  /** Call `next` for the run's first row. */
  begin({ first, count, bytes }: Run): void {
    const { pieces, rejects } = this.#converter.convert({ bytes, context: {} }, (size) => {
      if (size > this.cells.length) this.cells = Buffer.allocUnsafeSlow(size + (size >> 2));
      return this.cells;
    });
    this.#faults = new Map(rejects.map(({ line, reason }) => [first + line, reason]));
    this.#at = pieces[0]?.start ?? 0;
    this.#until = first + count;
    this.place = first - 1;
  }

  next(): boolean {
    if (++this.place >= this.#until) return false;
    this.fault = this.#faults.size > 0 ? this.#faults.get(this.place) : undefined;
    if (this.fault !== undefined) return true;
    const { cells, starts, ends } = this;
    let at = this.#at;
    for (let column = 0; column < starts.length; column++) {
      const length = cells[at] | (cells[at + 1] << 8) | (cells[at + 2] << 16) | (cells[at + 3] << 24);
      at += 4;
      starts[column] = length < 0 ? -1 : at;
      ends[column] = length < 0 ? -1 : (at += length);
    }
    this.#at = at;
    return true;
  }
}

/** A job has few schemas and many deliveries, and a converter is fast only once it is warm. */
const converters = new Map<string, Converter>();

function converterFor(schema: readonly Field[]): Converter {
  const key = JSON.stringify(schema);
  let converter = converters.get(key);
  if (!converter) {
    const conversion = schemaConversion({ name: "delivery", timezone: "UTC" }, schema);
    converter = createConverter(conversion, [{ encoding: "cells", destination: [], nameRule: "none" }], {});
    converters.set(key, converter);
  }
  return converter;
}
