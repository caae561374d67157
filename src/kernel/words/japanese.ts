import { type Emit, SLACK, type Splitter } from "../aggregate/splitter.ts";
import { LAST_CHARACTER, LETTER_SHIFT } from "./dictionary-format.ts";
import { loadDictionary } from "./dictionary.ts";
import { createLattice, WINDOW, WORD } from "./lattice.ts";
import { markupEnd, MAY_START_MARKUP } from "./markup.ts";
import { tagsNamed } from "./parts-of-speech.ts";
import { indexUserWords, type UserWord } from "./user-words.ts";

export interface JapaneseOptions {
  /** Empty keeps every part of speech. */
  readonly pos: readonly string[];
  readonly form: "surface" | "base";
  readonly words: readonly UserWord[];
}

/** Words this close to the end of a full window may depend on what follows, so they are searched again. */
const OVERLAP = 256;
const LONGEST_BASE_FORM = 512;

/** Joins each kana to its voicing mark, which macOS stores apart: the dictionary has パ, and not ハ with ゜ after it. */
function composeKana(bytes: Uint8Array): { bytes: Buffer; view: DataView } {
  const text = Buffer.from(bytes)
    .toString()
    .replace(/[\u3041-\u30fd][\u3099\u309a]/g, (kana) => kana.normalize("NFC"));
  const composed = Buffer.from(text + "\0".repeat(SLACK));
  return { bytes: composed, view: new DataView(composed.buffer, composed.byteOffset, composed.length) };
}

/** Splits valid UTF-8 as MeCab does with IPADIC: each line is a sentence. A link or an entity counts as a space. */
export function createJapaneseSplitter({ pos, form, words }: JapaneseOptions): Splitter {
  const dictionary = loadDictionary();
  const { characters, entryEndings, endings } = dictionary;
  const { points, traits, path, search } = createLattice(dictionary, indexUserWords(words));
  const wantedTags = new Set(pos.flatMap(tagsNamed));
  const wanted = dictionary.tags.map((tag) => Number(pos.length === 0 || wantedTags.has(tag)));
  const offsets = new Int32Array(WINDOW + 1);
  const baseForm = Buffer.alloc(LONGEST_BASE_FORM + SLACK);
  const scratch = { bytes: baseForm, view: new DataView(baseForm.buffer) };
  let metVoicingMark = false;

  /** Fills the lattice's text from `at` to the end of the line or the window, and returns its length. */
  function decode(bytes: Uint8Array, start: number, at: number, end: number): number {
    let length = 0;
    for (; at < end && length < WINDOW; length++) {
      offsets[length] = at;
      let point = bytes[at];
      if (point >= 0xe0 && point < 0xf0) {
        point = ((point & 15) << 12) | ((bytes[at + 1] & 63) << 6) | (bytes[at + 2] & 63);
        if (point === 0x3099 || point === 0x309a) metVoicingMark = true;
        at += 3;
      } else if (point < 0x80) {
        if (point === 0x0a || point === 0x0d) break;
        const after = MAY_START_MARKUP[point] ? markupEnd(bytes, start, at, end) : at;
        if (after > at) point = 0x20;
        at = Math.max(after, at + 1);
      } else if (point < 0xe0) {
        point = ((point & 31) << 6) | (bytes[at + 1] & 63);
        at += 2;
      } else {
        point = ((point & 7) << 18) | ((bytes[at + 1] & 63) << 12) | ((bytes[at + 2] & 63) << 6) | (bytes[at + 3] & 63);
        at += 4;
      }
      points[length] = point;
      traits[length] = characters[point < LAST_CHARACTER ? point : point < 2 * LAST_CHARACTER ? LAST_CHARACTER : 0];
    }
    offsets[length] = Math.min(at, end);
    return length;
  }

  function hasLetter(from: number, to: number): boolean {
    while (from < to) if (traits[from++] >> LETTER_SHIFT) return true;
    return false;
  }

  function emitBaseForm(bytes: Uint8Array, start: number, end: number, rule: number, emit: Emit): void {
    let size = 0;
    for (let at = start; at < end - endings[rule]; at++) baseForm[size++] = bytes[at];
    for (let index = 0; index < endings[rule + 1]; index++) baseForm[size++] = endings[rule + 2 + index];
    emit(scratch, 0, size);
  }

  return (text, start, end, emit) => {
    let { bytes } = text;
    let context = 0;
    let isComposed = (metVoicingMark = false);
    for (let at = start; at < end;) {
      const length = decode(bytes, start, at, end);
      if (metVoicingMark && !isComposed) {
        ({ bytes } = text = composeKana(bytes.subarray(at, end)));
        [at, start, end, isComposed] = [0, 0, bytes.length - SLACK, true];
        continue;
      }
      const full = length === WINDOW;
      const settled = full ? WINDOW - OVERLAP : length;
      let word = (search(length, context) - 1) * WORD.size;
      for (; word >= 0 && path[word + WORD.start] < settled; word -= WORD.size) {
        const from = path[word + WORD.start];
        const to = path[word + WORD.end];
        context = path[word + WORD.context];
        if (!wanted[context] || !hasLetter(from, to)) continue;
        const rule = form === "base" ? entryEndings[path[word + WORD.entry]] : 0;
        if (rule === 0) emit(text, offsets[from], offsets[to]);
        else emitBaseForm(bytes, offsets[from], offsets[to], rule, emit);
      }
      if (full) {
        at = offsets[word >= 0 ? path[word + WORD.start] : length];
      } else {
        at = offsets[length] + 1;
        context = 0;
      }
    }
  };
}
