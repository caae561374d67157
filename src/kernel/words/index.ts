import type { Splitter } from "../aggregate/splitter.ts";
import { createJapaneseSplitter, type JapaneseOptions } from "./japanese.ts";
import { createSegmentSplitter } from "./segments.ts";

export function createWordSplitter(by: { kind: "words" } | ({ kind: "japanese" } & JapaneseOptions)): Splitter {
  return by.kind === "japanese" ? createJapaneseSplitter(by) : createSegmentSplitter();
}
