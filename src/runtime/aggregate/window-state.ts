import { fingerprint } from "../../base/hash.ts";
import type { SavedWatermark } from "../../kernel/aggregate/watermark.ts";
import { timestampText } from "../../kernel/aggregate/window.ts";
import { EXIT, fromEnv, UserError } from "../../kernel/errors.ts";
import type { Env, Json } from "../../kernel/types.ts";
import type { Plan, Table } from "../../plan/plan.ts";
import { isComputed, typeIn, usedColumns } from "../../plan/queries.ts";
import { variablesIn } from "../../plan/variables.ts";
import { meaningOf, versioned } from "../state/fingerprints.ts";
import { lowerCondition, lowerTransforms, type StoredDefinition } from "../state/format-1.ts";
import { aggregateOf } from "./shape.ts";

/** Of this state, and of the keys, partials and files that it names. */
export const FORMAT = 1;

export const STATE_KEY = "windows";

type Definition = {
  /** A fingerprint of each option. */
  options: Record<string, string>;
  /** A setting's value is in its option's fingerprint, but a condition's or a key's variable is only named there. */
  variables: string[];
};

export type WindowState = {
  format: number;
  /** What the open windows were counted by. */
  definition: Definition | StoredDefinition;
  /** A fingerprint of the value of each variable that the definition names. */
  variables: Record<string, string>;
  runs: string[];
  /** The start of the first open window, in epoch seconds. */
  earliest: number | null;
  watermark: SavedWatermark;
};

/** When the first window starts whose rows are saved but not yet appended. `stored` is the aggregator's state. */
export function openSince(stored: ReadonlyMap<string, Json>): string | undefined {
  const earliest = (stored.get(STATE_KEY) as WindowState | undefined)?.earliest;
  return typeof earliest === "number" ? timestampText(earliest) : undefined;
}

/** The options that shape a partial. Names, `p`, `grace` and whatever acts on finished rows are free to change. */
export function definitionOf(plan: Plan, table: Table): Definition {
  const { explode, groupBy, measures, window, total } = aggregateOf(table);
  const typeOf = (name: string): string => typeIn(table, name);
  const { unnest, checks = [] } = table;
  const computed = usedColumns(table, aggregateOf(table)).filter(isComputed);
  const options = {
    timezone: plan.timezone,
    where: meaningOf(table.where),
    window: [window?.field, window?.sizeMs],
    explode: explode ? [explode.field, explode.by, meaningOf(explode.normalize), explode.stopwords] : null,
    group_by: groupBy.map((name) => [name, typeOf(name)]),
    measures: measures.flatMap((measure) => {
      if (measure.kind === "ratio") return [];
      const type = measure.kind === "count" ? "integer" : typeOf(measure.column);
      return [[measure.kind, measure.column, type, meaningOf(measure.where)]];
    }),
    total: total !== undefined,
    // The release had none of these, and stored nothing for them.
    ...(unnest && { unnest }),
    ...(checks.length > 0 && { checks: checks.map(({ condition }) => meaningOf(condition)).sort() }),
    ...(computed.length > 0 && { expr: Object.fromEntries(computed.map(({ name, expr }) => [name, meaningOf(expr)])) }),
  };
  const counted = measures.filter(({ kind }) => kind !== "ratio");
  return {
    options: fingerprintsOf(options),
    variables: variablesIn([table.where, explode, counted, checks, computed]),
  };
}

function fingerprintsOf(options: object): Record<string, string> {
  return Object.fromEntries(Object.entries(options).map(([key, value]) => [key, versioned(value)]));
}

function storedOptions(table: Table, stored: WindowState["definition"]): Record<string, string> {
  if ("options" in stored) return stored.options;
  const lists = table.columns.filter(({ mode }) => mode === "repeated").map(({ name }) => name);
  const { where, explode, measures } = stored;
  // Beside an `explode`, a measure knows the piece by its name.
  const beside = lists.filter((name) => name !== table.aggregate?.explode?.as);
  return fingerprintsOf({
    ...stored,
    where: meaningOf(lowerCondition(where, lists)),
    explode: explode && [explode[0], explode[1], meaningOf(lowerTransforms(explode[2])), explode[3]],
    measures: measures.map(([kind, column, type, test]) => [
      kind,
      column,
      type,
      meaningOf(lowerCondition(test, beside)),
    ]),
  });
}

export function variablesOf({ variables }: Definition, env: Env): Record<string, string> {
  return Object.fromEntries(variables.map((name) => [name, fingerprint(fromEnv(env, name))]));
}

/** The state without its open windows. Those that have closed stay closed. */
export function withoutWindows(stored: ReadonlyMap<string, Json>): WindowState {
  return { ...(stored.get(STATE_KEY) as WindowState), runs: [], earliest: null };
}

/** The first option or variable that is not what the open windows were counted by. */
export function changeSince(state: WindowState, plan: Plan, table: Table, env: Env): string | undefined {
  const definition = definitionOf(plan, table);
  const variables = variablesOf(definition, env);
  const stored = storedOptions(table, state.definition);
  return (
    Object.keys({ ...definition.options, ...stored }).find((key) => definition.options[key] !== stored[key]) ??
    Object.keys(state.variables).find((name) => variables[name] !== state.variables[name])
  );
}

/** Refuses a state that this job cannot go on from. */
export function checkState(plan: Plan, table: Table, env: Env, state: WindowState): void {
  if (state.format > FORMAT) {
    throw new UserError(`the open windows of ${plan.name} were saved by a newer Rowcast: upgrade to go on with them`);
  }
  const changed = changeSince(state, plan, table, env);
  if (changed === undefined || state.earliest === null) return;
  throw new UserError(
    `\`${changed}\` of ${table.name} has changed while windows are open, and counts made in two ways cannot be added up. ` +
      "Undo the change, or give the job a new name, or run `rowcast reset` to drop those windows and start again",
    EXIT.checkFailed,
  );
}
