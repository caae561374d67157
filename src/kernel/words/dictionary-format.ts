/** The compiled IPADIC: what the build writes and the lattice search reads. */
export interface Dictionary {
  /** The cost of one word following another, at `next * CONTEXTS + previous`. */
  readonly connections: Int16Array;
  /** For each context, its index in `IPADIC_TAGS`. */
  readonly tags: Uint8Array;
  /** For each code point up to `LAST_CHARACTER`: its code in the trie, its classes, and whether it is a letter. */
  readonly characters: Int32Array;
  /** For each class of character: `first entry << 8 | longest unknown prefix << 2 | GROUPS | ALWAYS_GUESSED`. */
  readonly classes: Int32Array;
  /** A double array. Each slot is `first entry << CODE_BITS | code`, then the base of its children or 0. */
  readonly trie: Int32Array;
  /** Lists of `cost << 16 | LAST_ENTRY | context`. Entry `1 + n` stands for the user's words with tag `n`. */
  readonly entries: Int32Array;
  /** For each entry, where its rule is in `endings`, or 0 if the word is its own base form. */
  readonly entryEndings: Uint16Array;
  /** Rules for base forms: how many bytes to drop, how many to add, and those bytes. */
  readonly endings: Uint8Array;
}

export const DICTIONARY_FILE = "ipadic.bin";
export const DICTIONARY_NOTICE = "ipadic-notice.txt";

/** IPADIC gives a word the same context on its left and its right. Context 0 is the edge of a sentence. */
export const CONTEXTS = 1316;
export const CONTEXT_MASK = 0x7ff;
export const LAST_ENTRY = 0x8000;
/** The build checks that no position in any text can start more entries than this, and that fewer spellings can. */
export const MAX_MATCHES = 96;
export const MAX_PREFIXES = 12;

/** Stands for all of the two planes of rare ideographs. */
export const LAST_CHARACTER = 0x20000;
export const CODE_BITS = 13;
export const CODE_MASK = (1 << CODE_BITS) - 1;
/** A character has a bit for each class that it may be grouped with, and the number of its main class. */
export const CLASS_BITS = 0xfff << CODE_BITS;
export const MAIN_CLASS_SHIFT = 25;
export const LETTER_SHIFT = 29;

/** Unknown words are tried even where the dictionary has a match. */
export const ALWAYS_GUESSED = 1;
/** A whole run of the class is tried as one word. */
export const GROUPS = 2;

const SECTIONS = {
  connections: Int16Array,
  tags: Uint8Array,
  characters: Int32Array,
  classes: Int32Array,
  trie: Int32Array,
  entries: Int32Array,
  entryEndings: Uint16Array,
  endings: Uint8Array,
} satisfies Record<keyof Dictionary, unknown>;

const padding = (size: number): number => -size & 3;

/** Each section is its count of elements, and then the elements. */
export function packDictionary(dictionary: Dictionary): Buffer {
  return Buffer.concat(
    Object.keys(SECTIONS).flatMap((name) => {
      const { buffer, byteOffset, byteLength, length } = dictionary[name as keyof Dictionary];
      const count = new Uint8Array(Int32Array.of(length).buffer);
      return [count, new Uint8Array(buffer, byteOffset, byteLength), new Uint8Array(padding(byteLength))];
    }),
  );
}

/** Makes views, and copies nothing. */
export function unpackDictionary(memory: ArrayBufferLike): Dictionary {
  let offset = 0;
  const sections = Object.entries(SECTIONS).map(([name, Section]) => {
    const section = new Section(memory as ArrayBuffer, offset + 4, new Int32Array(memory, offset, 1)[0]);
    offset += 4 + section.byteLength + padding(section.byteLength);
    return [name, section];
  });
  return Object.fromEntries(sections) as Dictionary;
}
