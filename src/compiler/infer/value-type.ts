import { parseLiteral } from "../../kernel/literal.ts";
import type { Json, ScalarType } from "../../kernel/types.ts";

/** A column's type, with the options that its values need. */
export interface Typing {
  readonly type: ScalarType;
  readonly options?: Readonly<Record<string, Json | undefined>>;
  /** What the sample leaves open, for a comment in the spec. */
  readonly doubt?: string;
}

/** One way to read a column. It stays possible for as long as it fits every value. */
interface Reading {
  readonly type: ScalarType;
  /** A string is the `format` under which the value fits. */
  fits(text: string): boolean | string;
  readonly transform?: Json;
}

const is = (type: ScalarType, text: string): boolean => "canonical" in parseLiteral(type, text, "UTC");

// A leading zero or a plus sign belongs to a code, such as a postcode or a phone number.
const WHOLE = /^-?(?:0|[1-9]\d*)$/;
const DECIMAL = /^-?(0|[1-9]\d*)(?:\.(\d+))?(?:e[+-]?\d+)?$/i;

function fitsFloat(text: string): boolean {
  const [, whole, fraction = ""] = DECIMAL.exec(text) ?? [];
  if (!whole || !Number.isFinite(Number(text))) return false;
  if (WHOLE.test(text)) return Number.isSafeInteger(Number(text));
  return (whole + fraction).replace(/^0+|0+$/g, "").length <= 17;
}

const BOOLEAN: Reading = { type: "boolean", fits: (text) => /^(?:true|false)$/i.test(text) };
const INTEGER: Reading = { type: "integer", fits: (text) => WHOLE.test(text) && is("integer", text) };
const FLOAT: Reading = { type: "float", fits: fitsFloat };
const EXACT = (["numeric", "bignumeric"] as const).map((type): Reading => ({
  type,
  fits: (text) => DECIMAL.test(text) && is(type, text),
}));
const GROUPED = (["integer", "numeric"] as const).map((type): Reading => ({
  type,
  fits: (text) =>
    /^-?(?:0|[1-9]\d*|[1-9]\d{0,2}(?:,\d{3})+)(?:\.\d+)?$/.test(text) && is(type, text.replaceAll(",", "")),
  transform: [{ replace: [",", ""] }],
}));
const DECIMAL_COMMA: Reading = {
  type: "numeric",
  fits: (text) =>
    /^-?(?:0|[1-9]\d*|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?$/.test(text) &&
    is("numeric", text.replaceAll(".", "").replace(",", ".")),
  transform: [{ replace: ["[.]", ""] }, { replace: [",", "."] }],
};

const EPOCHS = Object.entries({ epoch: /^1\d{9}(?:\.\d+)?$/, epoch_ms: /^1\d{12}$/, epoch_us: /^1\d{15}$/ }).map(
  ([format, pattern]): Reading => ({ type: "timestamp", fits: (text) => pattern.test(text) && format }),
);
const TIMES: Reading[] = [
  { type: "date", fits: (text) => !/^[\d.]{9,}$|:|\dT\d/.test(text.replace(/^\d{4}\.\d+\./, "")) && is("date", text) },
  { type: "timestamp", fits: (text) => !DECIMAL.test(text) && is("timestamp", text) },
  { type: "time", fits: (text) => /^\d\d:\d\d:/.test(text) && is("time", text) },
];

function yearLast(first: "%d" | "%m"): Reading[] {
  return (["date", "timestamp"] as const).map((type) => ({
    type,
    fits(text) {
      const match = /^(\d\d?)([-/.])(\d\d?)\2(\d{4})( \d\d?:\d\d(:\d\d)?( [AP]M)?)?$/.exec(text);
      if (!match || (match[5] && type === "date")) return false;
      const [, a, mark, b, year, clock = "", seconds, meridiem] = match;
      const [month, day, second] = first === "%m" ? [a, b, "%d"] : [b, a, "%m"];
      const time = clock && ` ${meridiem ? "%I" : "%H"}:%M${seconds ? ":%S" : ""}${meridiem ? " %p" : ""}`;
      return is(type, `${year}-${month}-${day}${clock}`) && `${first}${mark}${second}${mark}%Y${time}`;
    },
  }));
}
const [DAY_FIRST, MONTH_FIRST] = [yearLast("%d"), yearLast("%m")];

const NULL_MARKERS = new Set(["-", "NULL", "null", "N/A", "n/a", "NA", "#N/A", "\\N"]);
const TIME_NAME = /(?:^|[^a-z])(?:time|timestamp|ts|date|datetime|at|epoch|created|updated|msec)(?:$|[^a-z])/;
const CODE_NAME = /(?:^|[^a-z])(?:id|version)$/;

/** Finds the narrowest type that loses nothing of any value seen. */
export class TypeGuess {
  /** Each reading that is still possible, with the formats that it needs. */
  private readonly possible: Map<Reading, Set<string>>;
  private readonly markers = new Set<string>();
  private values = 0;
  private allQuoted = true;
  private hasPoint = false;
  private lacksOffset = false;

  constructor(key: string) {
    const words = key.replace(/(?<=[a-z])(?=[A-Z])/g, "_").toLowerCase();
    const numbers = CODE_NAME.test(words)
      ? [INTEGER]
      : [...(TIME_NAME.test(words) ? EPOCHS : []), INTEGER, FLOAT, ...EXACT, ...GROUPED, DECIMAL_COMMA];
    const readings = [BOOLEAN, ...numbers, ...TIMES, ...DAY_FIRST, ...MONTH_FIRST];
    this.possible = new Map(readings.map((reading) => [reading, new Set()]));
  }

  get isOpen(): boolean {
    return this.possible.size > 0;
  }

  /** `quoted` is for a JSON string, whose writer could have written a number and did not. */
  observe(value: string, quoted: boolean): void {
    const text = value.trim();
    if (text === "") return;
    if (NULL_MARKERS.has(value)) return void this.markers.add(value);
    this.values++;
    this.allQuoted &&= quoted;
    this.hasPoint ||= !WHOLE.test(text);
    this.lacksOffset ||= /:\d\d(?:[.,]\d+)?(?: ?[AP]M)?$/i.test(text) && !/:.*[+-]\d\d:\d\d$/.test(text);
    for (const [reading, formats] of this.possible) {
      const fit = reading.fits(text);
      if (!fit) this.possible.delete(reading);
      else if (fit !== true) formats.add(fit);
    }
  }

  /** In a file with semicolons between its fields, `1.234` may well be a thousand and more. */
  conclude(commaMayBeDecimal: boolean): Typing {
    const [reading, formats] = this.possible.entries().next().value ?? [];
    if (!reading || !formats || this.values === 0) return { type: "string" };
    const isTime = /date|time/.test(reading.type);
    // Whole numbers past 64 bits are ids.
    if ((this.allQuoted && !isTime) || (EXACT.includes(reading) && !this.hasPoint)) return { type: "string" };

    if (DAY_FIRST.includes(reading) && MONTH_FIRST.some((rival) => this.possible.has(rival))) {
      const [dayFirst] = formats;
      const monthFirst = dayFirst.replace(/%d(.)%m/, "%m$1%d");
      return { type: "string", doubt: `a ${reading.type}, if you choose format: "${dayFirst}" or "${monthFirst}"` };
    }
    if (this.possible.has(DECIMAL_COMMA) && (GROUPED.includes(reading) || (reading === FLOAT && commaMayBeDecimal))) {
      return { type: "string", doubt: "a number, but its mark may stand before decimals or between thousands" };
    }
    const doubt = reading.type === "timestamp" && this.lacksOffset ? "has no offset: UTC, unless you set timezone" : "";
    const options = { format: oneOrList(formats), transform: reading.transform, null_if: oneOrList(this.markers) };
    return { type: reading.type, options, doubt: doubt || undefined };
  }
}

function oneOrList(texts: ReadonlySet<string>): Json | undefined {
  return texts.size > 1 ? [...texts] : [...texts][0];
}
