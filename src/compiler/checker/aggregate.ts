import { quote } from "../../base/wording.ts";
import { type Setting } from "../../kernel/settings/settings.ts";
import type { Field } from "../../kernel/types.ts";
import { SCALAR_TYPES } from "../../kernel/types.ts";
import { parseDuration, parseSize, parseWindowSize } from "../../kernel/units.ts";
import { columnsIn, type Expr, nodesIn } from "../../plan/expressions/expr.ts";
import type { AggregateSpec } from "../../plan/options.generated.ts";
import type { Aggregate } from "../../plan/plan.ts";
import { byName, findColumn, findTyped, type Scope } from "../../spec/scope.ts";
import { forbid, namesAt, type Site } from "../../spec/site.ts";
import { entriesOf } from "../../spec/yaml/parse.ts";
import { checkNames } from "./column-names.ts";
import { readExplode } from "./explode.ts";
import { readMeasures } from "./measures.ts";
import { readUnit } from "./options.ts";
import { readText, settingAt } from "./settings.ts";
import { readWhere } from "./where.ts";

export interface CheckedAggregate {
  readonly aggregate: Aggregate<Setting>;
  readonly schema: readonly Field[];
  /** What the sinks see. */
  readonly scope: Scope;
}

export function readAggregate(spec: AggregateSpec, site: Site, rows: Scope, follows: boolean): CheckedAggregate {
  const exploded = spec.explode && readExplode(spec.explode, site.at("explode"), rows);
  const pieces: Scope = {
    ...rows,
    columns: exploded ? new Map([...rows.columns, [exploded.piece.name, exploded.piece]]) : rows.columns,
    excuses: (name) => rows.excuses(name) || site.at("explode", "as").excused,
  };
  const keys = namesAt(spec.group_by, site.at("group_by"));
  const groups = keys.flatMap(({ name, site }): Field | [] => {
    const { type, description } = findTyped(pieces, name, site, '"group_by"', SCALAR_TYPES) ?? {};
    return type ? { name, type, mode: "nullable", ...(description !== undefined && { description }) } : [];
  });
  const measures = readMeasures(spec.measures, site.at("measures"), pieces);
  for (const { measure } of measures)
    if (exploded) checkPieceTest(measure.where, exploded.piece.name, site.at("measures", measure.name, "where"));
  if (keys.length === 0 && !entriesOf(site.at("measures").node)?.size && !site.at("group_by").excused) {
    site.at("measures").report("missing-key", 'an aggregate needs "measures" or "group_by"');
  }
  if (keys.length === 0 && !site.at("group_by").excused)
    forbid(spec, site, ["total"], 'needs "group_by": without it, the one row is the total');

  const window = spec.window && readWindow(spec.window, site.at("window"), rows);
  if (follows && !window) {
    const message = "this job never ends, so its aggregate needs a window";
    site.at("window").report("missing-window", message, 'add, for example, "window: {field: time, size: 1h}"');
  }
  const start: Field[] = window ? [{ name: "window_start", type: "timestamp", mode: "required" }] : [];
  checkNames([
    ...start.map(({ name }) => ({ name, nameSite: site.at("window") })),
    // A column's own name is checked where it is declared.
    ...keys.filter(({ name }) => /^\w+$/.test(name)).map(({ name, site }) => ({ name, nameSite: site })),
    ...measures.map(({ field: { name } }) => ({ name, nameSite: site.at("measures", name).key })),
  ]);

  const fields = [...start, ...groups, ...measures.map(({ field }) => field)];
  const result: Scope = {
    job: rows.job,
    columns: byName(fields),
    excuses: (name) =>
      keys.some((key) => key.name === name) ||
      site.at("group_by").excused ||
      site.at("measures", name).excused ||
      !!site.at("measures", name).node,
    facts: [],
    owner: "the aggregate's result",
    isResult: true,
    lookups: rows.lookups,
    excusesLookup: rows.excusesLookup,
  };
  const having = readWhere(spec.having, site.at("having"), result);
  const { memory } = spec;
  const memoryBytes =
    memory === undefined
      ? undefined
      : (settingAt("size", memory, site.at("memory")) ?? readUnit(parseSize, memory, site.at("memory")));
  const aggregate: Aggregate<Setting> = {
    ...(exploded && { explode: exploded.explode }),
    groupBy: keys.map(({ name }) => name),
    measures: measures.map(({ measure }) => measure),
    ...(window && { window }),
    ...(spec.total !== undefined && { total: readText(spec.total, site.at("total")) }),
    ...(having && { having }),
    orderBy: namesAt(spec.order_by, site.at("order_by")).map(({ name, site }) => readOrder(name, site, result)),
    ...(spec.limit !== undefined && { limit: spec.limit }),
    ...(memoryBytes !== undefined && { memoryBytes }),
  };
  // The total's label goes in the first group column, so that column holds text.
  const schema = fields.map((field): Field =>
    field === groups[0] && spec.total !== undefined ? { ...field, type: "string" } : field,
  );
  return { aggregate, schema, scope: { ...result, columns: byName(schema) } };
}

/** A piece is tested apart from its row, of which it knows only the outcomes of other tests. */
function checkPieceTest(where: Expr | undefined, piece: string, site: Site): void {
  for (const test of nodesIn(where, "computed")) {
    const names = nodesIn(test, "column", "field", "lookup").map(({ name }) => name);
    if (!columnsIn(test).includes(piece) || names.every((name) => name === piece)) continue;
    const message = `a test of the piece ${quote(piece)} cannot also use ${quote(names.find((name) => name !== piece) as string)}`;
    site.report("conflicting-options", message, 'join separate tests with AND, or under "any"');
  }
}

function readWindow(
  { field, size, grace }: NonNullable<AggregateSpec["window"]>,
  site: Site,
  rows: Scope,
): Aggregate<Setting>["window"] {
  findTyped(rows, field, site.at("field"), '"window"', ["timestamp"]);
  const sizeMs = settingAt("windowSize", size, site.at("size")) ?? readUnit(parseWindowSize, size, site.at("size"));
  const graceMs = settingAt("duration", grace, site.at("grace")) ?? readUnit(parseDuration, grace, site.at("grace"));
  return { field, sizeMs: sizeMs ?? 1000, graceMs: graceMs ?? 0 };
}

function readOrder(text: string, site: Site, result: Scope): Aggregate["orderBy"][number] {
  const [column, ...rest] = text.split(/\s+/);
  const direction = rest.join(" ").toLowerCase();
  if (!["", "asc", "desc"].includes(direction))
    site.report("invalid-value", `${quote(text)} must end in "asc" or "desc"`);
  findColumn(result, column, site, '"order_by" names');
  return { column, descending: direction === "desc" };
}
