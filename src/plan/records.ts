import type { Setting } from "../kernel/settings/settings.ts";
import type { Field } from "../kernel/types.ts";
import type { CheckedPlan, CheckedTable, Column, FormatPlan, Output, Plan } from "./plan.ts";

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

/** How a job's input is laid out, whatever it is read from. */
export interface InputLayout<Late = never> {
  readonly format: FormatPlan<Late>;
  readonly encoding?: string | Late;
  readonly skipLines?: number;
}

export function layoutOf<Late>({ format, source }: Plan<Late>): InputLayout<Late> {
  const options = source?.options;
  if (!options || !("format" in options)) return { format };
  return { format, encoding: options.encoding, skipLines: options.skip_lines };
}

/** What it takes to convert a job's records one at a time: the kernel's `RecordJob`, once it is bound. */
export function recordJob(
  plan: CheckedPlan,
  table: CheckedTable,
): InputLayout<Setting> & { schema: Field[]; unnests?: true } {
  const { format, encoding } = layoutOf(plan);
  return { format, encoding, schema: rowFields(table.columns), ...(table.unnest && { unnests: true }) };
}
