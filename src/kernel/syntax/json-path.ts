/** A key, as a range of some UTF-8. */
export interface JsonKey {
  readonly source: Uint8Array;
  readonly start: number;
  readonly end: number;
}

/** As in BigQuery, a step of digits serves for an object and for an array, however it is written. */
export interface JsonStep {
  readonly key: JsonKey | null;
  /** Negative if it is none. */
  readonly index: number;
}

const NAME = String.raw`[\p{L}\p{N}_:\t\n\f\r -]+`;
const STANDARD = String.raw`\.(${NAME})|\[\s*(-?\d+)\s*\]|\."((?:\\"|[^"])*)"`;
const LEGACY = String.raw`\.(${NAME})|\[\s*(${NAME})\]|\[\s*'((?:\\'|[^'])*)'\s*\]|\.$`;

/** BigQuery's JSONPath: `$.a."b.c"[0]`, or for its older functions `$.a['b.c'][0]`. Undefined if it is not valid. */
export function parseJsonPath(text: string, isLegacy: boolean): JsonStep[] | undefined {
  if (!text.startsWith("$")) return undefined;
  const steps: JsonStep[] = [];
  let end = 1;
  for (const [whole, bare, bracketed, quoted] of text
    .slice(1)
    .matchAll(new RegExp(isLegacy ? LEGACY : STANDARD, "guy"))) {
    end += whole.length;
    if (whole === ".") break;
    const name = bare ?? bracketed ?? (isLegacy ? quoted.replaceAll("\\'", "'") : quoted.replaceAll('\\"', '"'));
    const source = Buffer.from(name);
    steps.push({ key: { source, start: 0, end: source.length }, index: /^\s*\d+\s*$/.test(name) ? Number(name) : -1 });
  }
  return end === text.length ? steps : undefined;
}
