import { bytes, textAt } from "../heap.ts";
import { skipColon, skipSpace, skipString, skipValue } from "../json/scan.ts";

/** Valid JSON in the heap, which is scanned only as far as it is asked about. */
export class Value {
  /** For each member: where its key starts and ends, without the quotes, and where its value does. */
  private bounds?: number[];

  /** Without an `end`, it is found by a scan. */
  constructor(
    readonly start: number,
    public end = -1,
  ) {
    if (end < 0 && this.isObject) this.members();
    else if (end < 0) this.end = skipValue(start, 0);
  }

  get isObject(): boolean {
    return bytes[this.start] === 123;
  }

  get isArray(): boolean {
    return bytes[this.start] === 91;
  }

  get isString(): boolean {
    return bytes[this.start] === 34;
  }

  /** As it is written, which will do for an id or a keyword. */
  get text(): string {
    return this.isString ? textAt(this.start + 1, this.end - 1) : textAt(this.start, this.end);
  }

  /** Undefined for a null too. The key is ASCII. */
  get(key: string): Value | undefined {
    const bounds = this.members();
    for (let index = bounds.length - 4; index >= 0; index -= 4) {
      if (!spells(bounds[index], bounds[index + 1], key)) continue;
      return bytes[bounds[index + 2]] === 110 ? undefined : new Value(bounds[index + 2], bounds[index + 3]);
    }
    return undefined;
  }

  elements(): Value[] {
    const elements: Value[] = [];
    for (let at = skipSpace(this.start + 1); this.isArray && bytes[at] !== 93;) {
      const element = new Value(at);
      elements.push(element);
      at = pastComma(element.end);
    }
    return elements;
  }

  members(): readonly number[] {
    if (this.bounds) return this.bounds;
    this.bounds = [];
    if (!this.isObject) return this.bounds;
    let at = skipSpace(this.start + 1);
    while (bytes[at] !== 125) {
      const keyEnd = skipString(at);
      const start = skipColon(keyEnd);
      const end = skipValue(start, 0);
      this.bounds.push(at + 1, keyEnd - 1, start, end);
      at = pastComma(end);
    }
    this.end = at + 1;
    return this.bounds;
  }
}

export function spells(start: number, end: number, ascii: string): boolean {
  if (end - start !== ascii.length) return false;
  for (let index = 0; index < ascii.length; index++) if (bytes[start + index] !== ascii.charCodeAt(index)) return false;
  return true;
}

function pastComma(at: number): number {
  at = skipSpace(at);
  return bytes[at] === 44 ? skipSpace(at + 1) : at;
}
