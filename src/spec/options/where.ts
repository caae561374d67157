import { constant } from "./columns.ts";
import type { Option } from "./option.ts";
import { either, flag, group, list, ref, text } from "./option.ts";

const against = (description: string): Option => ({ ...constant, description });
const constants = list(constant, undefined, { minItems: 1 });

export const columnTests: Option = {
  ...group("Tests on one column, all of which must pass. Null fails every test but `ne` and `is_null`.", {
    eq: against("Equal to."),
    ne: against("Not equal to."),
    lt: against("Less than."),
    lte: against("At most."),
    gt: against("Greater than."),
    gte: against("At least."),
    in: { ...constants, description: "Equal to one of these." },
    contains: against("Text that holds this, or a repeated column with an element equal to it."),
    starts_with: against("Text that begins with this."),
    matches: text("Text in which this regular expression finds a match."),
    is_null: flag("Whether the value must be null, or must not be."),
  }),
  minProperties: 1,
};

const nested = (description: string): Option =>
  either(description, list(ref("WhereSpec"), undefined, { minItems: 1 }), ref("WhereSpec"));

const conditionMap: Option = {
  title: "ConditionMapSpec",
  type: "object",
  description: "Maps columns to a value, a list of values, or tests. Every entry must hold.",
  properties: {
    any: nested("At least one of these conditions holds."),
    all: nested("Each of these conditions holds."),
    not: ref("WhereSpec", "This condition does not hold."),
  },
  additionalProperties: either(undefined, constant, constants, ref("ColumnTestsSpec")),
  minProperties: 1,
};

export const where: Option = either(
  "A GoogleSQL expression that must be true, or a map of tests.",
  text(),
  conditionMap,
);
