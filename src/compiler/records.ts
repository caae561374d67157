import type { RecordJob } from "../kernel/standalone/record-converter.ts";
import type { Column, Field, Output, Plan } from "./plan.ts";

/** Every kept row, as NDJSON, before any aggregate. */
export const ALL_ROWS: Output = { encoding: "ndjson", destination: [], nameRule: "none" };

/** The columns of `ALL_ROWS`. */
export function rowFields(columns: readonly Column[]): Field[] {
  return columns
    .filter(({ output }) => output)
    .map(({ name, type, mode, description, fields }) => ({
      name,
      type,
      mode,
      description,
      fields: fields && rowFields(fields),
    }));
}

/** What it takes to convert a job's records one at a time. */
export function recordJob({ format, source, columns }: Plan): RecordJob {
  const options = source?.options;
  const encoding = options && "encoding" in options ? options.encoding : undefined;
  return { format, encoding, schema: rowFields(columns) };
}
