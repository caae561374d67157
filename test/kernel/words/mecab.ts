import { execFileSync } from "node:child_process";
import { IPADIC_TAGS } from "../../../src/kernel/words/parts-of-speech.ts";
import { japanese, pieces } from "./split.ts";

/** MeCab's words that have a letter or a digit, each as "offset surface tag base". */
function mecabWords(text: string) {
  const bytes = Buffer.from(text);
  const output = execFileSync("mecab", ["-d", "/var/lib/mecab/dic/ipadic-utf8", "-b", "10000000"], {
    input: bytes,
    encoding: "utf8",
    maxBuffer: 1 << 30,
  });
  const words = [];
  let offset = 0;
  for (const line of output.split("\n").filter((it) => it.includes("\t"))) {
    const [surface, features] = line.split("\t");
    const levels = features.split(",");
    const tag = levels.slice(0, 4).join().replaceAll(",*", "");
    offset = bytes.indexOf(surface, offset);
    if (/[\p{L}\p{N}]/u.test(surface))
      words.push(`${offset} ${surface} ${tag} ${levels[6] === "*" ? surface : levels[6]}`);
    offset += Buffer.byteLength(surface);
  }
  return words;
}

/** Ours in the same form. A splitter tells a word's tag only by keeping it, so there is one for each tag. */
function ourWords(text: string) {
  return IPADIC_TAGS.flatMap((tag) => {
    const bases = pieces(japanese({ pos: [tag], form: "base" }), text);
    return pieces(japanese({ pos: [tag] }), text).map(
      ({ start, word }, index) => `${start} ${word} ${tag} ${bases[index].word}`,
    );
  });
}

/** The share of words on which both agree in place, part of speech and base form. */
export function agreement(text: string) {
  const theirs = mecabWords(text);
  const ours = new Set(ourWords(text));
  const missed = theirs.filter((word) => !ours.has(word));
  return { words: theirs.length, missed, share: (theirs.length - missed.length) / Math.max(theirs.length, ours.size) };
}
