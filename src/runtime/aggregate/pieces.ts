import type { Cutting } from "../../kernel/aggregate/slicer.ts";
import { cutterOf, refineBy, splitAtDelimiter } from "../../kernel/aggregate/split.ts";
import type { Splitter } from "../../kernel/aggregate/splitter.ts";
import { whitespaceCutter } from "../../kernel/aggregate/whitespace.ts";
import { fromEnv, UserError } from "../../kernel/errors.ts";
import { withinTimeLimit } from "../../kernel/patterns.ts";
import type { Env } from "../../kernel/types.ts";
import { createTransform, type TextStep, type TextTransform } from "../../kernel/values/transform.ts";
import type { Transform } from "../../plan/expressions/definition.ts";
import type { JobShape } from "./shape.ts";

type Explode = NonNullable<JobShape["explode"]>;

/** A pattern cannot backtrack for long on a piece this short, which spares it the cost of a time limit. */
const SHORT_PIECE = 20;

/** `words` is the splitter for `by: words` or `by: japanese`, which only jobs that use it load. */
export function cuttingOf(options: Explode, env: Env, words?: Splitter): Cutting {
  const cutter = cutterFor(options, words);
  if (options.normalize.length === 0 && options.stopwords.length === 0) return { cutter };
  const normalize = normalizer(options.normalize, env);
  const stopwords = new Set([...options.stopwords, ...options.stopwords.map(normalize)]);
  const refine = refineBy((piece) => {
    const word = normalize(piece);
    return stopwords.has(word) ? null : word;
  });
  return { cutter, refine };
}

function cutterFor({ by }: Explode, words?: Splitter): Cutting["cutter"] {
  if (by.kind === "elements") return undefined;
  if (by.kind === "whitespace") return whitespaceCutter();
  if (by.kind === "delimiter") return cutterOf(splitAtDelimiter(by.delimiter));
  if (!words) throw new Error(`no splitter was given for ${by.kind}`);
  return cutterOf(words);
}

function normalizer(steps: readonly Transform[], env: Env): TextTransform {
  const transform = createTransform(steps.map((step) => withKey(step, env)));
  if (!steps.some((step) => "pattern" in step)) return transform;
  return (piece) => {
    if (piece.length <= SHORT_PIECE) return transform(piece);
    let result: string | null = null;
    if (withinTimeLimit(() => void (result = transform(piece)))) return result;
    throw new UserError(`a pattern in \`normalize\` backtracks without end on a piece of ${piece.length} characters`);
  };
}

function withKey(step: Transform, env: Env): TextStep {
  if (step.kind !== "hmac") return step;
  return {
    kind: "hmac",
    key: step.key.map((part) => (part.kind === "text" ? part.text : fromEnv(env, part.name))).join(""),
  };
}
