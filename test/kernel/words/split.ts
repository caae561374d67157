import { SLACK } from "../../../src/kernel/aggregate/splitter.ts";
import { createWordSplitter } from "../../../src/kernel/words/index.ts";

export const japanese = (options = {}) =>
  createWordSplitter({ kind: "japanese", pos: [], form: "surface", words: [], ...options });

/** Splits a text that lies between other letters, which must not leak into it. */
export function split(splitter, text: string, each: (bytes: Buffer, start: number, end: number) => void) {
  const bytes = Buffer.from(`x${text}${"x".repeat(SLACK)}`);
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  splitter({ bytes, view }, 1, bytes.length - SLACK, (source, start, end) => each(source.bytes, start, end));
}

export function pieces(splitter, text: string) {
  const found: { start: number; word: string }[] = [];
  split(splitter, text, (bytes, start, end) =>
    found.push({ start: start - 1, word: bytes.toString("utf8", start, end) }),
  );
  return found;
}

export const words = (splitter, text: string) => pieces(splitter, text).map(({ word }) => word);
