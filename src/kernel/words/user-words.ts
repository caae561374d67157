import { tagsNamed } from "./parts-of-speech.ts";

export interface UserWord {
  readonly word: string;
  readonly pos: string;
}

/** A trie by code point. */
export interface UserNode {
  /** The dictionary's entry for the word that ends here, or 0. */
  entry: number;
  readonly children: Map<number, UserNode>;
}

export interface UserWords {
  readonly root: UserNode;
  /** By a code point's low 16 bits: whether a word may start with it. Spares most positions a look in the map. */
  readonly mayStart: Uint8Array;
}

export function indexUserWords(words: readonly UserWord[]): UserWords {
  const root: UserNode = { entry: 0, children: new Map() };
  const mayStart = new Uint8Array(0x10000);
  const entries = new Map([...new Set(words.map(({ pos }) => pos))].map((pos) => [pos, 1 + tagsNamed(pos)[0]]));
  for (const { word, pos } of words) {
    let node = root;
    for (const character of word) {
      const point = character.codePointAt(0) as number;
      if (node === root) mayStart[point & 0xffff] = 1;
      const child = node.children.get(point) ?? { entry: 0, children: new Map() };
      node.children.set(point, child);
      node = child;
    }
    node.entry = entries.get(pos) as number;
  }
  return { root, mayStart };
}
