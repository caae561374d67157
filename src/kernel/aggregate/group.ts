import { UserError } from "../errors.ts";
import type { ScalarType } from "../types.ts";
import { Writer } from "./bytes.ts";
import type { Combiner } from "./combine.ts";
import { type Outcome, OVERFLOW } from "./measure.ts";
import type { Shape } from "./shape.ts";
import { invert, LOWEST, NULL, type Sortable, sortableOf } from "./sortable.ts";
import { FIRST_TAG, TAG_BYTES } from "./tally.ts";
import { timestampText, WINDOW_BYTES } from "./window.ts";

interface ResultColumn {
  readonly type: ScalarType;
  readonly sortable: Sortable;
  /** The JSON that comes before its value. */
  readonly prefix: Writer;
}

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const BARE_TYPES: readonly ScalarType[] = ["integer", "boolean", "json", "float"];

/** One finished group after another, each of which can be written as a row and as the key that ranks it. */
export class Group {
  isTotal = false;
  private window = 0;
  private readonly shape: Shape;
  private readonly combiner: Combiner;
  private readonly columns: readonly ResultColumn[];
  private readonly key = new Writer();
  private readonly outcomes: Outcome[];
  /** The canonical text of the columns that have been asked for. A start of -1 stands for null. */
  private readonly text = new Writer();
  private readonly starts: Int32Array;
  private readonly ends: Int32Array;
  private keyIsRead = false;

  constructor(shape: Shape, combiner: Combiner) {
    this.shape = shape;
    this.combiner = combiner;
    this.columns = [...shape.groups, ...shape.measures].map(({ name, type }, index) => {
      const prefix = new Writer();
      prefix.text(`${index > 0 || shape.window ? "," : "{"}${JSON.stringify(name)}:`);
      return { type, sortable: sortableOf(type), prefix };
    });
    this.outcomes = shape.measures.map(() => null);
    this.starts = new Int32Array(this.columns.length);
    this.ends = new Int32Array(this.columns.length);
  }

  next(): void {
    const { combiner, key, outcomes } = this;
    const { parts } = combiner.partials;
    this.window = combiner.nextWindow;
    combiner.next();
    key.length = this.text.length = 0;
    key.append(combiner.key, this.shape.window ? WINDOW_BYTES : 0, combiner.key.length);
    this.isTotal = key.bytes[0] === LOWEST && this.shape.groups.length > 0;
    this.keyIsRead = false;
    if (combiner.valueIsNext) this.observeValues();
    for (let index = 0; index < parts.length; index++) {
      outcomes[index] = parts[index].measure.finish(combiner.arena, combiner.at + parts[index].offset);
      if (outcomes[index] === OVERFLOW) throw this.overflow(index);
    }
  }

  writeRankKey(out: Writer): void {
    for (const { column, descending } of this.shape.order) {
      const start = out.length;
      if (!this.locate(column)) out.byte(NULL);
      else {
        this.columns[column].sortable.write(out, this.text, this.starts[column], this.ends[column]);
        if (descending) invert(out, start);
      }
    }
  }

  /** As a line of JSON. */
  writeRow(out: Writer): void {
    const { shape, columns } = this;
    if (shape.window) out.text(`{"window_start":"${timestampText(this.window)}"`);
    for (let column = 0; column < columns.length; column++) {
      const { prefix, type } = columns[column];
      out.append(prefix, 0, prefix.length);
      const labelled = column === 0 && shape.total !== undefined;
      if (labelled && this.isTotal) out.text(JSON.stringify(shape.total));
      else if (!this.locate(column)) out.text("null");
      else this.writeValue(out, labelled ? "string" : type, this.starts[column], this.ends[column]);
    }
    out.text("}\n");
  }

  private writeValue(out: Writer, type: ScalarType, start: number, end: number): void {
    const { bytes } = this.text;
    // Only a float that is a word, as NaN is, ends in a letter.
    if (BARE_TYPES.includes(type) && !(type === "float" && bytes[end - 1] > 0x39))
      return out.append(this.text, start, end);
    for (let at = start; at < end; at++) {
      const needsEscape = bytes[at] < 0x20 || bytes[at] === QUOTE || bytes[at] === BACKSLASH;
      if (needsEscape) return out.text(JSON.stringify(bytes.toString("utf8", start, end)));
    }
    out.byte(QUOTE);
    out.append(this.text, start, end);
    out.byte(QUOTE);
  }

  private observeValues(): void {
    const { combiner } = this;
    const tag = combiner.key.length;
    while (combiner.valueIsNext) {
      combiner.next();
      const set = combiner.key.view.getUint16(tag) - FIRST_TAG;
      for (const { shape, measure, offset } of combiner.partials.parts) {
        if (!("valueSet" in shape) || shape.valueSet !== set) continue;
        measure.observe?.(combiner.arena, combiner.at + offset, combiner.key, tag + TAG_BYTES, combiner.times);
      }
    }
  }

  /** Puts a column's value into `text`, unless it is null. */
  private locate(column: number): boolean {
    const groups = this.shape.groups.length;
    if (column < groups) {
      if (!this.keyIsRead) this.readKey();
      return this.starts[column] >= 0;
    }
    const value = this.valueOf(column - groups);
    if (value === null) return false;
    this.starts[column] = this.text.length;
    this.text.text(value);
    this.ends[column] = this.text.length;
    return true;
  }

  private readKey(): void {
    const { key, text, starts, ends } = this;
    for (let column = 0, at = 0; column < this.shape.groups.length; column++) {
      const isNull = this.isTotal || key.bytes[at] === NULL;
      starts[column] = isNull ? -1 : text.length;
      at = isNull ? at + 1 : this.columns[column].sortable.read(text, key, at);
      ends[column] = text.length;
    }
    this.keyIsRead = true;
  }

  private valueOf(index: number): string | null {
    const measure = this.shape.measures[index];
    if (measure.kind !== "ratio") return this.outcomes[index] as string | null;
    const [numerator, denominator] = [this.valueOf(measure.numerator), Number(this.valueOf(measure.denominator))];
    return numerator === null || denominator === 0 ? null : String(Number(numerator) / denominator);
  }

  private overflow(index: number): UserError {
    const { name, type } = this.shape.measures[index];
    this.readKey();
    const key = this.shape.groups.map(({ name }, column) => {
      const value =
        this.starts[column] < 0 ? null : this.text.bytes.toString("utf8", this.starts[column], this.ends[column]);
      return `${name} = ${JSON.stringify(value)}`;
    });
    const place = this.isTotal || key.length === 0 ? "over all rows" : `where ${key.join(" and ")}`;
    const help = type === "integer" || type === "numeric" ? "; declare the summed column as bignumeric" : "";
    return new UserError(`the sum "${name}" ${place} overflows the type ${type}${help}`);
  }
}
