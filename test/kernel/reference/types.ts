import { parseValue, type Value } from "./json.ts";

export class BadValue extends Error {}

function bad(): never {
  throw new BadValue();
}

/** The value times 10^scale, if that is whole. */
function scaled(text: string, scale: number) {
  const [, sign, whole, fraction = "", exponent = "0"] =
    /^([+-]?)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?$/i.exec(text) ?? bad();
  if (whole + fraction === "") bad();
  const digits = BigInt(whole + fraction) * (sign === "-" ? -1n : 1n);
  const shift = Number(exponent) + scale - fraction.length;
  if (digits === 0n) return 0n;
  if (Math.abs(shift) > 500) bad();
  const power = 10n ** BigInt(Math.abs(shift));
  return shift >= 0 ? digits * power : digits % power === 0n ? digits / power : bad();
}

function decimal(text: string, scale: number, fits: (units: bigint) => boolean) {
  const units = scaled(text, scale);
  if (!fits(units)) bad();
  const digits = String(units < 0 ? -units : units).padStart(scale + 1, "0");
  return `"${units < 0 ? "-" : ""}${`${digits.slice(0, -scale)}.${digits.slice(-scale)}`.replace(/\.?0*$/, "")}"`;
}

function float(text: string) {
  if (/^nan$/i.test(text)) return '"NaN"';
  if (/^[+-]?inf(inity)?$/i.test(text)) return text[0] === "-" ? '"-Infinity"' : '"Infinity"';
  return /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text) && Number.isFinite(Number(text))
    ? String(Number(text))
    : bad();
}

/** Knows ISO 8601, the access log's spelling and epoch seconds, in UTC. */
function timestamp(text: string) {
  if (/^\d{9,10}(\.\d+)?$/.test(text)) {
    const [seconds, fraction] = text.split(".");
    text = `${new Date(Number(seconds) * 1000).toISOString().slice(0, 19)}.${fraction ?? 0}`;
  }
  text = text.replace(/^(\d\d)\/(\w{3})\/(\d{4}):(\S+) /, (_, day, name, year, clock) => {
    const month = "JanFebMarAprMayJunJulAugSepOctNovDec".indexOf(name) / 3 + 1;
    return `${year}-${String(month).padStart(2, "0")}-${day}T${clock}`;
  });
  const [, date, clock = "00:00:00", fraction = "", sign, hours = 0, minutes = 0] =
    /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d:\d\d)(?:\.(\d+))?(?:Z|([+-])(\d\d):?(\d\d))?)?$/i.exec(text) ?? bad();
  const local = new Date(`${date}T${clock}Z`);
  if (local.toJSON()?.slice(0, 19) !== `${date}T${clock}` || date < "0001") bad();
  const utc = new Date(+local - (sign === "-" ? -1 : 1) * (+hours * 60 + +minutes) * 60_000).toISOString();
  if (utc.length > 24 || utc < "0001") bad();
  return `"${utc.slice(0, 19)}${`.${fraction.slice(0, 6)}`.replace(/\.?0*$/, "")}Z"`;
}

const SCALARS: Record<string, (text: string) => string> = {
  integer: (text) => (BigInt.asIntN(64, scaled(text, 0)) === scaled(text, 0) ? String(scaled(text, 0)) : bad()),
  numeric: (text) => decimal(text, 9, (units) => units < 10n ** 38n && units > -(10n ** 38n)),
  bignumeric: (text) => decimal(text, 38, (units) => BigInt.asIntN(256, units) === units),
  boolean: (text) => (/^(true|yes|1)$/i.test(text) ? "true" : /^(false|no|0)$/i.test(text) ? "false" : bad()),
  float,
  timestamp,
};

const trimmed = (text: string) => text.replace(/^[ \t\r\n]+|[ \t\r\n]+$/g, "");

export function textOf(value: Value) {
  return value.text.isWellFormed() ? value.text : bad();
}

/** The JSON that text spells, or undefined for blank text. */
export function parseText(value: Value) {
  try {
    return trimmed(textOf(value)) === "" ? undefined : parseValue(value.text);
  } catch {
    return bad();
  }
}

/** A scalar as a row's JSON has it. */
export function scalarJson(type: string, value: Value): string {
  if (type === "json") {
    const json = (value.json || parseText(value)?.json) ?? "null";
    return json.match(/"(?:[^"\\]|\\.)*"/gs)?.some((text) => !JSON.parse(text).isWellFormed()) ? bad() : json;
  }
  const text = textOf(value);
  if (type === "string") return JSON.stringify(text);
  return trimmed(text) === "" ? "null" : SCALARS[type](trimmed(text));
}
