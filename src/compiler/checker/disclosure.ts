/** How much of its arguments a function's value still shows. */
import { definitionOf } from "../../plan/expressions/calls.ts";
import { type Call, type Expr, fixedText, type FunctionName, isLiteral, partsOf } from "../../plan/expressions/expr.ts";

/** A value of the input on its way to a column. */
export interface Input {
  /** See `stepsOf`. */
  readonly path: readonly (string | number)[];
  /** What has reduced it on purpose to something else, such as an address's domain or network. */
  readonly cuts: readonly string[];
  /** Whether it is read as JSON, and so may hold whatever has a name that begins with its own. */
  readonly isJson?: boolean;
  /** Of a remainder: what the other columns read, and it therefore lacks. */
  readonly except?: readonly Input["path"][];
  /** Whether a function has worked on it, so that its members are no longer the input's. */
  readonly isAltered?: boolean;
  /** The path or the parameter that is left of a URL. No two of these overlap. */
  readonly urlPart?: string;
  /** The function that blurs it: `ip_mask`, or a hash without a key. */
  readonly veil?: FunctionName;
}

type Names = readonly FunctionName[];
const SIZES: Names = ["LENGTH", "CHAR_LENGTH", "BYTE_LENGTH", "ARRAY_LENGTH", "STRPOS"];
const DIGESTS: Names = ["MD5", "SHA1", "SHA256", "SHA512", "FARM_FINGERPRINT"];
const CUTS: Names = ["extract", "REGEXP_EXTRACT", "NET.HOST", "NET.REG_DOMAIN", "NET.PUBLIC_SUFFIX", "user_agent"];
const JSON_PATHS: Names = [
  "JSON_VALUE",
  "JSON_QUERY",
  "JSON_VALUE_ARRAY",
  "JSON_QUERY_ARRAY",
  "JSON_EXTRACT_SCALAR",
  "JSON_EXTRACT",
];
/** These leave a JSON value's members where they are. */
const KEEPERS: Names = ["coalesce", "orDefault", "nullIf", "IF", "IFNULL", "COALESCE", "PARSE_JSON", "TO_JSON_STRING"];

/** The longest prefixes that still stand for a network, and not for one subscriber's machine. */
const NETWORK_BITS = [24, 64];

const literalOf = (expr: Expr | undefined): string | undefined =>
  expr && isLiteral(expr) ? fixedText(partsOf(expr)) : undefined;

export const cutDown = (input: Input, cut: string): Input => ({
  ...input,
  cuts: [...input.cuts, cut],
  isAltered: true,
});

/** The arguments that can show in a call's value. A test or a size tells too little of any. */
export function shownArguments({ name, type, args }: Call): readonly Expr[] {
  if (SIZES.includes(name) || (type === "boolean" && definitionOf(name).forms)) return [];
  return name === "caseOf" ? args.slice(1) : args;
}

/** What a call leaves of an input that is among its arguments. */
export function afterCall({ name, args: [, ...options] }: Call, input: Input): Input {
  const cut = JSON.stringify([name, options]);
  if (CUTS.includes(name)) return cutDown(input, cut);
  // A bucket, as for sampling.
  if (name === "MOD" && input.veil) return cutDown(input, cut);
  if (name === "ip_mask" && options.every((bits, index) => Number(literalOf(bits)) <= NETWORK_BITS[index]))
    return { ...cutDown(input, cut), veil: name };
  if (KEEPERS.includes(name)) return input;
  const altered = { ...input, isAltered: true };
  if (DIGESTS.includes(name)) return { ...altered, veil: name };
  if (input.isAltered) return input;
  const option = literalOf(options[0]);
  if (name === "url_path" || (name === "url_param" && option !== undefined)) return { ...altered, urlPart: cut };
  const steps = option === undefined ? undefined : stepsInto(name, option);
  return steps
    ? { ...input, path: [...input.path, ...steps], ...(steps.length > 0 && { except: undefined }) }
    : altered;
}

/** The keys that a JSON function follows. An index stands for any element. */
function stepsInto(name: FunctionName, option: string): string[] | undefined {
  if (name === "jsonMember") return [option];
  if (name === "jsonElement") return [];
  if (!JSON_PATHS.includes(name) || !/^\$(\.[\p{L}\p{N}_-]+|\[\d+\])*$/u.test(option)) return undefined;
  return option
    .replace(/\[\d+\]/g, "")
    .split(".")
    .slice(1);
}
