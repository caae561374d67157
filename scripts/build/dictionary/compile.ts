import assert from "node:assert";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { CONTEXTS, type Dictionary, MAX_MATCHES, MAX_PREFIXES } from "../../../src/kernel/words/dictionary-format.ts";
import { LENGTH_BITS } from "../../../src/kernel/words/matches.ts";
import { IPADIC_TAGS } from "../../../src/kernel/words/parts-of-speech.ts";
import { compileCharacters, OTHER_LETTER } from "./characters.ts";
import { endingOf, type Entry, EntryTable, withoutLosers } from "./entries.ts";
import { assignCodes, buildTrie } from "./trie.ts";

/** The cost of a word of the user's, before the search takes off a share for each character. */
const USER_WORD_COST = 5000;
/** Three lengths of unknown word, with at most seven entries each. */
const MAX_GUESSES = 21;

/** Compiles the folder of IPADIC's source files. */
export function compileDictionary(folder: string): Dictionary {
  const read = (name: string): string[] => readFileSync(join(folder, name), "utf8").split("\n").filter(Boolean);
  const features = read("left-id.def").map((line) => line.split(" ")[1].split(","));
  const tags = features.map((levels) => IPADIC_TAGS.indexOf(levels.slice(0, 4).join().replaceAll(",*", "")));
  const lexicon = readLexicon(
    readdirSync(folder)
      .filter((name) => name.endsWith(".csv"))
      .sort()
      .flatMap(read),
  );
  const unknown = readLexicon(read("unk.def"));
  const words = [...lexicon.keys()].sort();
  checkLimits(lexicon);

  const table = new EntryTable();
  for (const context of userContexts(lexicon, tags)) table.add([{ context, cost: USER_WORD_COST }]);
  const codes = assignCodes(words);
  const { characters, classes } = compileCharacters(read("char.def"), codes);
  const guesses = (name: string): number => table.add(unknown.get(name === OTHER_LETTER ? "DEFAULT" : name) ?? []);
  return {
    connections: readConnections(readFileSync(join(folder, "matrix.def"), "latin1")),
    tags: Uint8Array.from(tags),
    characters,
    classes: Int32Array.from(classes, ({ name, rule }) => (guesses(name) << 8) | rule),
    trie: buildTrie(words, codes, (word) => table.add(lexicon.get(word) ?? [])),
    ...table.finish(),
  };
}

function readLexicon(lines: readonly string[]): Map<string, Entry[]> {
  const lexicon = new Map<string, Entry[]>();
  for (const line of lines) {
    const fields = line.split(",", 11);
    const [surface, context, , cost] = fields;
    const entry = { context: Number(context), cost: Number(cost), ending: endingOf(surface, fields[10]) };
    const others = lexicon.get(surface);
    lexicon.set(surface, others ? withoutLosers([...others, entry]) : [entry]);
  }
  return lexicon;
}

function readConnections(text: string): Int16Array {
  const connections = new Int16Array(CONTEXTS * CONTEXTS);
  for (const [, previous, next, cost] of text.matchAll(/^(\d+) (\d+) (-?\d+)$/gm)) {
    connections[Number(next) * CONTEXTS + Number(previous)] = Number(cost);
  }
  return connections;
}

/** The search sizes its buffers by these. */
function checkLimits(lexicon: ReadonlyMap<string, readonly Entry[]>): void {
  for (const word of lexicon.keys()) {
    const prefixes = Array.from(word, (_, last) => lexicon.get(word.slice(0, last + 1))).filter(
      (it) => it !== undefined,
    );
    const matches = prefixes.reduce((sum, entries) => sum + entries.length, MAX_GUESSES);
    assert(prefixes.length < MAX_PREFIXES && matches <= MAX_MATCHES && word.length < 1 << LENGTH_BITS, word);
  }
}

/** For each tag, the context that most of its words have in their base form. */
function userContexts(lexicon: ReadonlyMap<string, readonly Entry[]>, tags: readonly number[]): number[] {
  const counts = new Int32Array(CONTEXTS);
  for (const entries of lexicon.values()) for (const { context, ending } of entries) if (!ending) counts[context]++;
  const contexts = [...counts.keys()].sort((a, b) => counts[b] - counts[a]);
  return IPADIC_TAGS.map((name, tag) => contexts.find((context) => tags[context] === tag) ?? assert.fail(name));
}
