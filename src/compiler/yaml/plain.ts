import {
  COLLECTION_STYLE,
  type Event,
  EVENT_ID,
  getScalarValue,
  type MappingEvent,
  parseEvents,
  SCALAR_STYLE,
  type ScalarEvent,
  type SequenceEvent,
  YAMLException,
} from "js-yaml";
import { isScalar, type ScalarTag, Schema } from "yaml";
import { MAX_DEPTH, MAX_TOKENS, type Node } from "./parse.ts";
import type { Place, SpecFile } from "./spec-file.ts";

/** Where the two parsers are known to differ, or might. */
const RARE_SYNTAX = new RegExp(
  [
    /[^\n\r -~\xa1-\u2027\u202a-\ufefe\uff00-\ufffc]|\r(?!\n)/, // Tabs, control characters and odd line ends
    /^(?: *%| *\.\.\.| +---|--- *[^\s#])/, // Directives, and any marker but a bare `---`
    /^.{1000}/, // Room for a longer key than YAML allows
    /(?<![^\s[{,])\?/, // An explicit key
  ]
    .map(({ source }) => source)
    .join("|"),
  "m",
);
const RARE_IN_FLOW = /\n(?:#| *:)/;
const RARE_IN_TEXT = /^[^\S\r\n]+$/m;

const AFTER_INDICATOR = /(?<=[:-] +)/y;
const TO_TEXT_HEADER = /(?:[\s:-]|#.*\r?\n)*(?=[|>]-? *\r?\n *\S)/y;
const TO_FLOW_END = /(?:[\s,]|#.*\r?\n)*[\]}]/y;
const TO_LINE_END = /(?<=\n)|(?: +#.*| *)(?:\r?\n|$)/y;
const LAST_BLANK_LINES = /(?<=[^\r\n]\r?\n)[\r\n]+$/;

const TYPED_TAGS = new Schema({ schema: "core" }).tags.filter((tag): tag is ScalarTag & { test: RegExp } => !!tag.test);
const TYPED = new RegExp(TYPED_TAGS.map(({ test }) => test.source).join("|"));

class NotPlain extends Error {}

/**
 * What `parseDocuments` gives, several times sooner, if the file is everyday YAML with no mistake. Anchors, tags, empty
 * values and every corner in which two parsers could disagree give undefined, so `parseDocuments` alone decides those.
 */
export function parsePlain(file: SpecFile): Node[] | undefined {
  if (file.text.length > MAX_TOKENS || RARE_SYNTAX.test(file.text)) return undefined;
  try {
    return new PlainReader(file).documents();
  } catch (error) {
    if (error instanceof NotPlain || error instanceof YAMLException) return undefined;
    throw error;
  }
}

class PlainReader {
  private readonly file: SpecFile;
  private readonly events: readonly Event[];
  private next = 0;
  /** Where the last value ended. Events say neither where a collection ends nor where a block of text begins. */
  private offset = 0;

  constructor(file: SpecFile) {
    this.file = file;
    this.events = parseEvents(file.text, { maxDepth: MAX_DEPTH / 2 });
  }

  documents(): Node[] {
    const roots: Node[] = [];
    while (this.events[this.next++]?.type === EVENT_ID.DOCUMENT) {
      const root = this.node(undefined);
      if (root.text !== undefined || !this.closes()) throw new NotPlain();
      roots.push(root);
    }
    return roots;
  }

  private closes(): boolean {
    const closes = this.events[this.next].type === EVENT_ID.POP;
    if (closes) this.next++;
    return closes;
  }

  private node(key: Place | undefined): Node {
    const event = this.events[this.next++];
    if (!("tagStart" in event) || event.tagStart >= 0 || event.anchorStart >= 0) throw new NotPlain();
    if (event.type !== EVENT_ID.SCALAR) return this.collection(event, key);
    const isBlock = event.style === SCALAR_STYLE.LITERAL_BLOCK || event.style === SCALAR_STYLE.FOLDED_BLOCK;
    return isBlock ? this.blockText(event, key) : this.scalar(event, key);
  }

  private scalar(event: ScalarEvent, key: Place | undefined): Node {
    const { file } = this;
    const { style, valueStart, valueEnd } = event;
    if (valueStart < 0 || (!event.fast && file.text.slice(valueStart, valueEnd).includes("\n"))) throw new NotPlain();
    const quotes = style === SCALAR_STYLE.PLAIN ? 0 : 1;
    const text = getScalarValue(file.text, event);
    const value = quotes === 0 && TYPED.test(text) ? typedValue(text) : text;
    this.offset = valueEnd + quotes;
    return { file, start: valueStart - quotes, end: this.offset, key, value, text };
  }

  private blockText(event: ScalarEvent, key: Place | undefined): Node {
    const { file } = this;
    const start = this.past(TO_TEXT_HEADER);
    const lines = file.text.slice(event.valueStart, event.valueEnd);
    if (lines === "" || RARE_IN_TEXT.test(lines)) throw new NotPlain();
    this.offset = event.valueStart + lines.replace(LAST_BLANK_LINES, "").length;
    const text = getScalarValue(file.text, event);
    return { file, start, end: this.offset, key, value: text, text };
  }

  private collection({ type, style, start }: MappingEvent | SequenceEvent, key: Place | undefined): Node {
    const { file } = this;
    const isFlow = style === COLLECTION_STYLE.FLOW;
    if (isFlow && type === EVENT_ID.MAPPING && file.text[start] !== "{") throw new NotPlain();
    this.offset = start + 1;
    const value = type === EVENT_ID.MAPPING ? new Map<string, Node>() : new Array<Node>();
    while (!this.closes()) {
      const item = value instanceof Map ? this.entry(value) : this.item(value);
      if (isFlow) continue;
      if (item.text !== undefined) this.past(AFTER_INDICATOR, item.start);
      this.offset = this.past(TO_LINE_END);
    }
    if (isFlow) {
      this.offset = this.past(TO_FLOW_END);
      if (RARE_IN_FLOW.test(file.text.slice(start, this.offset))) throw new NotPlain();
    }
    return { file, start, end: this.offset, key, value, text: undefined };
  }

  private item(items: Node[]): Node {
    const item = this.node(undefined);
    items.push(item);
    return item;
  }

  private entry(entries: Map<string, Node>): Node {
    const key = this.node(undefined);
    const name = key.text;
    if (name === undefined || name === "<<" || entries.has(name)) throw new NotPlain();
    const item = this.node(key);
    entries.set(name, item);
    return item;
  }

  /** Where a pattern ends, which must match here. */
  private past(pattern: RegExp, offset = this.offset): number {
    pattern.lastIndex = offset;
    if (!pattern.test(this.file.text)) throw new NotPlain();
    return pattern.lastIndex;
  }
}

/** By the other parser's rules, so that the two cannot differ on what is a number. */
function typedValue(text: string): Node["value"] {
  const value = TYPED_TAGS.find(({ test }) => test.test(text))?.resolve(text, () => {}, {});
  return (isScalar(value) ? value.value : value) as Node["value"];
}
