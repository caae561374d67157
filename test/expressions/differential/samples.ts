// What random expressions are made of. Every sample is GoogleSQL, which ZetaSQL reads to give a column its value.
import type { Random } from "../../support/random.ts";
import { NUMBER_SAMPLES } from "./number-samples.ts";
import { TEXT_SAMPLES } from "./text-samples.ts";
import { TIME_SAMPLES } from "./time-samples.ts";

export type Sample = string | ((random: Random) => string);

export interface Samples {
  /** By type. */
  readonly values: Record<string, readonly Sample[]>;
  /** By the kernel function that prepares the argument, or else by the parameter's name. */
  readonly prepared?: Record<string, readonly Sample[]>;
  /**
   * What an argument should mostly be, where few values of its type would reach the function's work. A key is
   * `NAME.position.type`, counted from 0, and for a cast `CAST.to.from`.
   */
  readonly arguments?: Record<string, readonly Sample[]>;
  /** Whole calls of a function, for arguments that must suit each other. Columns are named as `string1` and `date2`. */
  readonly calls?: Record<string, readonly Sample[]>;
}

function merged(kind: keyof Samples): Record<string, readonly Sample[]> {
  const all = {};
  for (const samples of [NUMBER_SAMPLES, TEXT_SAMPLES, TIME_SAMPLES]) {
    for (const [key, list] of Object.entries(samples[kind] ?? {})) all[key] = [...(all[key] ?? []), ...list];
  }
  return all;
}

export const SAMPLES = {
  values: merged("values"),
  prepared: merged("prepared"),
  arguments: merged("arguments"),
  calls: merged("calls"),
};

export function draw(random: Random, samples: readonly Sample[]): string {
  const sample = random.pick(samples);
  return typeof sample === "string" ? sample : sample(random);
}
