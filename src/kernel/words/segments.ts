import type { Bytes, Emit, Splitter } from "../aggregate/splitter.ts";
import { IS_ALPHANUMERIC, markupEnd, MAY_START_MARKUP } from "./markup.ts";

/** `Intl.Segmenter` copies its whole input for each segment, so it gets this many bytes at a time. */
const WINDOW = 1024;
/** A boundary this close to the end of a window may depend on what follows, so it is found again. */
const OVERLAP = 192;
const LETTER_OR_DIGIT = /[\p{L}\p{N}]/u;

/** Splits valid UTF-8 at Unicode's word boundaries, leaving out links and entities. */
export function createSegmentSplitter(): Splitter {
  // A fixed locale, so that the host's changes nothing. Chinese, Japanese and Thai are split by script.
  const segmenter = new Intl.Segmenter("en", { granularity: "word" });

  function segment(text: Bytes, at: number, end: number, emit: Emit): void {
    const { bytes } = text;
    for (let window = WINDOW; at < end;) {
      let cut = Math.min(at + window, end);
      while (cut < end && (bytes[cut] & 0xc0) === 0x80) cut--;
      const settled = cut === end ? end : cut - OVERLAP;
      const from = at;
      for (const { segment: word } of segmenter.segment(bytes.toString("utf8", at, cut))) {
        const after = at + Buffer.byteLength(word);
        if (after > settled) break;
        if (LETTER_OR_DIGIT.test(word)) emit(text, at, after);
        at = after;
        if (window > WINDOW) break;
      }
      // A word longer than the window widens it, for that word alone.
      window = at === from ? window * 2 : WINDOW;
    }
  }

  /** Most of English is one run of letters and digits between punctuation, which needs no segmenter. */
  function splitPhrase(text: Bytes, start: number, end: number, emit: Emit): void {
    const { bytes } = text;
    let from = start;
    while (from < end && isPunctuation(bytes[from])) from++;
    let to = from;
    while (to < end && IS_ALPHANUMERIC[bytes[to]]) to++;
    let rest = to;
    while (rest < end && isPunctuation(bytes[rest])) rest++;
    if (rest < end) segment(text, start, end, emit);
    else if (to > from) emit(text, from, to);
  }

  return (text, start, end, emit) => {
    const { bytes } = text;
    let phrase = start;
    for (let at = start; at < end;) {
      const byte = bytes[at];
      const after = byte <= 0x20 ? at + 1 : MAY_START_MARKUP[byte] ? markupEnd(bytes, start, at, end) : at;
      if (after === at) {
        at++;
      } else {
        splitPhrase(text, phrase, at, emit);
        phrase = at = after;
      }
    }
    splitPhrase(text, phrase, end, emit);
  };
}

/** An underscore joins words. */
const isPunctuation = (byte: number): boolean => byte < 0x80 && byte !== 0x5f && !IS_ALPHANUMERIC[byte];
