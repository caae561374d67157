/** Types as GoogleSQL names them. */
import type { ScalarType } from "../../kernel/types.ts";
import { type Form, IMPLIED_ZONE, type Parameter } from "./definition.ts";
import type { Typed } from "./expr.ts";

/** The first name of each is the one that we write. */
const NAMES: Record<ScalarType, readonly string[]> = {
  string: ["STRING"],
  integer: ["INT64", "INT", "INTEGER", "BIGINT", "SMALLINT", "TINYINT", "BYTEINT"],
  float: ["FLOAT64"],
  numeric: ["NUMERIC", "DECIMAL"],
  bignumeric: ["BIGNUMERIC", "BIGDECIMAL"],
  boolean: ["BOOL", "BOOLEAN"],
  timestamp: ["TIMESTAMP"],
  date: ["DATE"],
  datetime: ["DATETIME"],
  time: ["TIME"],
  bytes: ["BYTES"],
  json: ["JSON"],
  geography: ["GEOGRAPHY"],
};

export const sqlTypeNames = (): string[] => Object.values(NAMES).map(([name]) => name);

export function typeNamed(name: string): ScalarType | undefined {
  return (Object.keys(NAMES) as ScalarType[]).find((type) => NAMES[type].includes(name.toUpperCase()));
}

function nameOf(type: string): string {
  return NAMES[type as ScalarType]?.[0] ?? { record: "STRUCT", raw: "NULL" }[type] ?? type.toUpperCase();
}

export function sqlTypeName({ type, repeated }: Typed): string {
  return repeated ? `ARRAY<${nameOf(type)}>` : nameOf(type);
}

/** A parameter's type, or its type variable, and how often it may be given. */
export function readParameter(parameter: Parameter): { type: string; repeated: boolean; times: string } {
  if (typeof parameter !== "string") return { type: "string", repeated: false, times: parameter.isOptional ? "?" : "" };
  const [, type, brackets, times] = /^(\w+)(\[\])?(.*)$/.exec(parameter) as RegExpExecArray;
  return { type, repeated: !!brackets, times };
}

function spellParameter(parameter: Parameter): string {
  const { type, repeated, times } = readParameter(parameter);
  const name =
    typeof parameter !== "string"
      ? parameter.name
      : type === "part"
        ? type
        : repeated
          ? `ARRAY<${nameOf(type)}>`
          : nameOf(type);
  return times === "?" ? `[${name}]` : times === "" ? name : `${name}, …`;
}

/** As in `(STRING, INT64, [INT64]) → STRING`. */
export function spellForm({ takes, gives }: Form): string {
  return `(${takes
    .filter((parameter) => parameter !== IMPLIED_ZONE)
    .map(spellParameter)
    .join(", ")}) → ${spellParameter(gives)}`;
}
