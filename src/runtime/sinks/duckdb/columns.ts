import type { Field } from "../../../compiler/plan.ts";
import type { ScalarType } from "../../../kernel/types.ts";
import { identifier, sql, type Sql } from "./sql.ts";

/** Spelt as DuckDB spells them, so that they can be compared with a table's. */
const TYPES: Record<ScalarType, string> = {
  string: "VARCHAR",
  integer: "BIGINT",
  float: "DOUBLE",
  numeric: "DECIMAL(38,9)",
  // DuckDB's decimals end at 38 digits, and a bignumeric has up to 77.
  bignumeric: "VARCHAR",
  boolean: "BOOLEAN",
  timestamp: "TIMESTAMP WITH TIME ZONE",
  date: "DATE",
  datetime: "TIMESTAMP",
  time: "TIME",
  bytes: "BLOB",
  json: "JSON",
  geography: "VARCHAR",
};

export function typeOf(field: Field, bytesAs = TYPES.bytes): Sql {
  const element =
    field.type === "record"
      ? sql`STRUCT(${definitionsOf(field.fields ?? [], bytesAs)})`
      : sql.raw(field.type === "bytes" ? bytesAs : TYPES[field.type]);
  return field.mode === "repeated" ? sql`${element}[]` : element;
}

export const definitionsOf = (fields: readonly Field[], bytesAs?: string): Sql =>
  sql.join(fields.map((field) => sql`${identifier(field.name)} ${typeOf(field, bytesAs)}`));

/** Selects a file of our own JSON rows as the columns of a table. */
export function selectRows(file: string, schema: readonly Field[], longestRow: number): Sql {
  const columns = schema.map((field) => sql`${field.name}: ${typeOf(field, TYPES.string).text}`);
  const values = schema.map(
    (field) => sql`${decoded(field, identifier("rows", field.name))} AS ${identifier(field.name)}`,
  );
  const notAGlob = file.replace(/[*?[]/g, "[$&]");
  return sql`SELECT ${sql.join(values)} FROM read_json(${notAGlob}, columns = {${sql.join(columns)}},
    format = 'newline_delimited', records = true, hive_partitioning = false, maximum_object_size = ${longestRow}) AS "rows"`;
}

const holdsBytes = (field: Field): boolean => field.type === "bytes" || (field.fields?.some(holdsBytes) ?? false);

/** Bytes are spooled in base64. */
function decoded(field: Field, value: Sql): Sql {
  if (!holdsBytes(field)) return value;
  if (field.mode === "repeated") {
    return sql`list_transform(${value}, lambda "$item": ${decoded({ ...field, mode: "nullable" }, identifier("$item"))})`;
  }
  if (!field.fields) return sql`from_base64(${value})`;
  const members = field.fields.map(
    (member) => sql`${member.name}: ${decoded(member, sql`(${value})[${member.name}]`)}`,
  );
  return sql`CASE WHEN ${value} IS NOT NULL THEN {${sql.join(members)}} END`;
}
