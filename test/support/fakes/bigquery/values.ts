// What BigQuery takes for each type. A stored value looks as it does in Rowcast's own JSON rows, but for integers,
// which are bigints.

export class BadValue extends Error {}

const refuse = (field, value): never => {
  throw new BadValue(`Invalid ${field.type} value for field ${field.name}: ${String(value).slice(0, 80)}`);
};

/** Stands for a JSON number while its digits are still needed. */
class Digits {
  constructor(readonly text: string) {}
  toString = () => this.text;
  toJSON = () => (/^-?\d{16,}$/.test(this.text) ? `digits:${this.text}` : Number(this.text));
}

function parseJson(text: string) {
  const marked = text.replace(/"(?:[^"\\]+|\\.)*"|-?\d[\d.eE+-]*/g, (token) =>
    token[0] === '"' ? token : `{"\\u0000":"${token}"}`,
  );
  return JSON.parse(marked, (_, value) => (value?.["\0"] === undefined ? value : new Digits(value["\0"])));
}

const jsonText = (value) => JSON.stringify(value).replace(/"digits:(-?\d+)"/g, "$1");

function timestamp(micros: bigint) {
  const fraction = ((micros % 1_000_000n) + 1_000_000n) % 1_000_000n;
  const seconds = new Date(Number((micros - fraction) / 1000n)).toISOString().slice(0, 19);
  return `${seconds}${`.${String(fraction).padStart(6, "0")}`.replace(/\.?0*$/, "")}Z`;
}

/** Types that are text both in JSON and in a protocol buffer. */
function fromText(field, text) {
  if (typeof text !== "string" || !text.isWellFormed()) refuse(field, text);
  const shape = {
    STRING: /^/,
    NUMERIC: /^-?\d{1,29}(\.\d{1,9})?$/,
    BIGNUMERIC: /^-?\d{1,39}(\.\d{1,38})?$/,
    DATE: /^\d{4}-\d\d-\d\d$/,
    DATETIME: /^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d{1,6})?$/,
    TIME: /^\d\d:\d\d:\d\d(\.\d{1,6})?$/,
    // Of all that the service checks, only that a latitude lies on the globe.
    GEOGRAPHY: /^(?!POINT ?\(\S+ -?(9[1-9]|\d{3}))(\{.*\}|[A-Z]+ ?\(.*\))$/,
  }[field.type];
  if (!shape?.test(text) || [...text].length > Number(field.maxLength ?? Infinity)) refuse(field, text);
  return field.type === "DATETIME" ? text.replace(" ", "T") : text;
}

function fromJson(field, value) {
  switch (field.type) {
    case "INTEGER":
      if (!/^-?\d+$/.test(String(value)) || BigInt.asIntN(64, BigInt(String(value))) !== BigInt(String(value))) {
        refuse(field, value);
      }
      // A bare number goes through a double, and comes out rounded.
      return typeof value === "string" ? BigInt(value) : BigInt(Number(value.text));
    case "FLOAT":
      if (!(value instanceof Digits) && !["NaN", "Infinity", "-Infinity"].includes(value)) refuse(field, value);
      return Number(String(value));
    case "BOOLEAN":
      return typeof value === "boolean" ? value : refuse(field, value);
    case "TIMESTAMP": {
      const [, whole, fraction = ""] =
        /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,6}))?Z$/.exec(value) ?? refuse(field, value);
      return timestamp(BigInt(Date.parse(`${whole}Z`)) * 1000n + BigInt(fraction.padEnd(6, "0")));
    }
    case "BYTES":
      return Buffer.from(value, "base64").toString("base64") === value ? value : refuse(field, value);
    case "JSON":
      return jsonText(value);
    case "RECORD":
      return row(field.fields, value, fromJson);
    default:
      return fromText(field, value);
  }
}

/** Takes what protobufjs decoded, with 64-bit integers as text, and strings as their bytes. */
function fromProto(field, value) {
  const text = () => {
    try {
      return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(value);
    } catch {
      return refuse(field, "invalid UTF-8");
    }
  };
  switch (field.type) {
    case "INTEGER":
      return BigInt(value);
    case "FLOAT":
    case "BOOLEAN":
      return value;
    case "TIMESTAMP":
      return timestamp(BigInt(value));
    case "DATE":
      return typeof value === "number"
        ? new Date(value * 86_400_000).toISOString().slice(0, 10)
        : fromText(field, text());
    case "BYTES":
      return Buffer.from(value).toString("base64");
    case "JSON":
      return jsonText(parseJson(text()));
    case "RECORD":
      return row(field.fields, value, fromProto);
    default:
      return fromText(field, text());
  }
}

function row(fields, given, scalar) {
  const values = new Map(Object.entries(given).map(([name, value]) => [name.toLowerCase(), value]));
  const stored = fields.map((field) => {
    const value = values.get(field.name.toLowerCase());
    values.delete(field.name.toLowerCase());
    const missing = value === undefined || value === null;
    if (field.mode === "REPEATED" && value === undefined) return [field.name, []];
    if (
      field.mode === "REPEATED" ? !Array.isArray(value) || value.includes(null) : missing && field.mode === "REQUIRED"
    ) {
      throw new BadValue(`Only optional fields can be set to NULL. Field: ${field.name}`);
    }
    if (field.mode === "REPEATED") return [field.name, (value as unknown[]).map((element) => scalar(field, element))];
    return [field.name, missing ? null : scalar(field, value)];
  });
  for (const name of values.keys()) throw new BadValue(`No such field: ${name}`);
  return Object.fromEntries(stored);
}

export const rowFromJson = (fields, line: string) => row(fields, parseJson(line), fromJson);
export const rowFromProto = (fields, message) => row(fields, message, fromProto);
