/** The format elements of GoogleSQL's `FORMAT_` and `PARSE_` functions. */
import type { TimeType } from "../time/canonical.ts";
import { type Directive, FIXED, SHORTHANDS } from "../time/directives.ts";
import { raise } from "./values.ts";

export interface Element extends Directive {
  /** The letter that was written for it, such as the `F` of `%F` for its year. Empty for plain text. */
  readonly origin: string;
}

const EXPANSIONS: Partial<Record<string, string>> = {
  ...SHORTHANDS,
  c: "%a %b %e %H:%M:%S %Y",
  r: "%I:%M:%S %p",
  x: SHORTHANDS.D,
  X: SHORTHANDS.T,
};

const LONGEST_FORMAT = 1000;
const OF_DATES = "AaBbCDdeFGghJjmQUuVWwxYy";
const OF_CLOCKS = "HIklMPpRrSTX";
const LETTERS: Record<TimeType, string> = {
  date: OF_DATES,
  time: OF_CLOCKS,
  datetime: `${OF_DATES}${OF_CLOCKS}cs`,
  timestamp: `${OF_DATES}${OF_CLOCKS}csZz`,
};

/** `E` and `O` ask for the locale's other spelling, which English does not have. */
const COMMON = /^%(?:[a-zA-Z]|E[cCxXyYz]|E4Y|E\*S|O[deHImMSuUVwWy])$/;
export const TO_WRITE = /^%(?:E(?:\d|1[0-8])S|[-_][deGgHIjklmMSUVWyY]|:z)$/;
export const TO_READ = /^%E[0-6]S$/;

function split(format: string, origin?: string): Element[] {
  return Array.from(format.matchAll(/%(E\*|E\d*|[-_:O]?)(.?)|[^%]+/gsu), ([text, modifier = "", letter]) => {
    if (letter === undefined) return { letter: "", modifier, text, origin: origin ?? "" };
    if (modifier === "" && letter in FIXED) return { letter: "", modifier, text: FIXED[letter], origin: letter };
    return { letter: letter || "%", modifier, text, origin: origin ?? letter };
  });
}

/** `others` are the elements that only writing has, or only reading. A format may be data, so no error quotes much. */
export function elementsOf(format: string, type: TimeType, others: RegExp): Element[] | null {
  if (format.length > LONGEST_FORMAT) return raise(`the format is longer than ${LONGEST_FORMAT} characters`);
  const elements = split(format);
  for (const { letter, text } of elements) {
    if (letter === "") continue;
    if (!LETTERS.timestamp.includes(letter) || !(COMMON.test(text) || others.test(text))) {
      const help = /[fLNS]/.test(letter) ? ": seconds with their fraction are %E*S, or %E3S for three digits" : "";
      return raise(`the format has an element that is not known${help}`);
    }
    if (!LETTERS[type].includes(letter)) return raise(`a ${type} has nothing for the element ${text}`);
  }
  return elements.flatMap((element) => {
    const expansion = EXPANSIONS[element.letter];
    return expansion === undefined ? element : split(expansion, element.letter);
  });
}
