import { aggregate } from "./aggregate.ts";
import { column, fields, transform } from "./columns.ts";
import { group, type Options } from "./option.ts";
import { formatOptions } from "./source.ts";
import { table } from "./table.ts";
import { columnTests, where } from "./where.ts";

/** The options that `ref` can name: those that nest in themselves, or stand in many places. */
export const definitions: Options = {
  FormatSpec: group(undefined, formatOptions),
  FieldsSpec: fields,
  ColumnSpec: column,
  TransformSpec: transform,
  WhereSpec: where,
  ColumnTestsSpec: columnTests,
  AggregateSpec: aggregate,
  TableSpec: table,
};
