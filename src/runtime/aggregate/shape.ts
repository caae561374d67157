import { isDeepStrictEqual } from "node:util";
import { schemaConversion } from "../../compiler/converter/index.ts";
import { flagTest, generatePieceTests } from "../../compiler/converter/piece-tests.ts";
import { batchFields } from "../../compiler/converter/writers.ts";
import {
  FIRST_PIECE_TEST,
  type MeasureShape,
  type Operand,
  PIECE,
  type Shape,
  type WindowShape,
} from "../../kernel/aggregate/shape.ts";
import { derive, type Setting } from "../../kernel/settings/settings.ts";
import type { ScalarType } from "../../kernel/types.ts";
import { transformsOf } from "../../plan/expressions/calls.ts";
import type { Transform } from "../../plan/expressions/definition.ts";
import { columnsIn, type Expr, isConnective, nodesIn } from "../../plan/expressions/expr.ts";
import type {
  Aggregate,
  CheckedPlan,
  CheckedTable,
  Conversion,
  Explode,
  Measure,
  Output,
  Plan,
  Table,
  WithLate,
} from "../../plan/plan.ts";
import { quotesInput, typeIn } from "../../plan/queries.ts";
import { eventTimeOf, type TimeColumn } from "./event-time.ts";

/** All that an `Aggregation` needs to know of a job. Plain JSON. */
export interface JobShape<Late = never> extends Omit<Shape, "window" | "total"> {
  readonly window?: WithLate<WindowShape, "timezone" | "seconds" | "graceSeconds", Late>;
  readonly total?: string | Late;
  readonly explode?: Omit<Explode<Late>, "normalize"> & {
    readonly type: ScalarType;
    readonly normalize: readonly Transform<Late>[];
  };
  readonly memoryBytes?: number | Late;
}

export function aggregateOf<Late>(table: Table<Late>): Aggregate<Late> {
  if (!table.aggregate) throw new Error(`${table.name} has no aggregate`);
  return table.aggregate;
}

function batchOutput(columns: readonly string[], flags: readonly Expr[] = []): Output {
  return { encoding: "batch", destination: [], nameRule: "none", columns, flags };
}

function columnOf(measure: Measure): string | undefined {
  return "column" in measure ? measure.column : undefined;
}

interface Layout {
  readonly columns: string[];
  /** The conditions that the converter decides for each row. In a batch they follow the columns. */
  readonly flags: Expr[];
  /** The conditions that name the piece, and the flags that stand in them for the parts that do not. */
  readonly pieceTests: Expr[];
  readonly pieceTestFlags: number[];
  /** The flag of each measure that has a `where`. */
  readonly measureFlags: (number | undefined)[];
}

/** Where an item is in a list, to which it is added if no equal one is there. */
function placeIn<Item>(list: Item[], item: Item): number {
  const found = list.findIndex((each) => isDeepStrictEqual(each, item));
  return found < 0 ? list.push(item) - 1 : found;
}

/** The columns and conditions that the aggregate reads, each once. */
function layoutOf(table: CheckedTable): Layout {
  const { explode, window, groupBy, measures } = aggregateOf(table);
  const operands = [...groupBy, ...measures.map(columnOf)].filter((name) => name !== explode?.as);
  const columns = [...new Set([explode?.field, window?.field, ...operands, eventTimeOf(table)])].filter(
    (name) => name !== undefined,
  );
  const flags: Expr[] = [];
  const pieceTests: Expr[] = [];
  const pieceTestFlags = new Set<number>();

  const namesPiece = (condition: Expr): boolean => columnsIn(condition).some((name) => name === explode?.as);
  const rowFlag = (condition: Expr): number => columns.length + placeIn(flags, condition);
  function withFlags(condition: Expr): Expr {
    if (!namesPiece(condition)) {
      const flag = rowFlag(condition);
      pieceTestFlags.add(flag);
      return flagTest(flag);
    }
    return isConnective(condition) ? { ...condition, args: condition.args.map(withFlags) } : condition;
  }
  const measureFlags = measures.map(
    ({ where }) =>
      where && (namesPiece(where) ? FIRST_PIECE_TEST - placeIn(pieceTests, withFlags(where)) : rowFlag(where)),
  );
  return { columns, flags, pieceTests, pieceTestFlags: [...pieceTestFlags], measureFlags };
}

/** The one output of the converter that feeds the aggregate. */
export function inputOf(table: CheckedTable): Output {
  const { columns, flags } = layoutOf(table);
  return { ...batchOutput(columns, flags), table: table.name };
}

function typeOf(table: CheckedTable, name: string): ScalarType {
  const type = typeIn(table, name);
  return type === "record" ? "json" : type;
}

export function shapeOf<Late extends Setting = never>(plan: Plan<Late>, table: Table<Late>): JobShape<Late> {
  const { explode, window, groupBy, measures, total, orderBy, limit, memoryBytes } = aggregateOf(table);
  const { columns, measureFlags } = layoutOf(table);
  const operand = (name: string): Operand => ({
    column: name === explode?.as ? PIECE : columns.indexOf(name),
    type: typeOf(table, name),
  });
  const valueSets: Shape["valueSets"][number][] = [];

  function measureShape(measure: Measure, index: number): MeasureShape {
    const { name, kind } = measure;
    if (kind === "ratio") {
      const indexOf = (other: string): number => measures.findIndex((each) => each.name === other);
      return {
        name,
        kind,
        type: "float",
        numerator: indexOf(measure.numerator),
        denominator: indexOf(measure.denominator),
      };
    }
    const flag = measureFlags[index];
    if (kind === "count")
      return { name, kind, type: "integer", flag, column: measure.column ? operand(measure.column).column : undefined };
    const { column, type } = operand(measure.column);
    if (kind === "avg") return { name, kind, type: "float", of: type, flag, column };
    if (kind !== "count_distinct" && kind !== "percentile") return { name, kind, type, flag, column };
    let valueSet = valueSets.findIndex((set) => set.column === column && set.flag === flag);
    if (valueSet < 0) valueSet = valueSets.push({ column, type, flag }) - 1;
    if (kind === "percentile") return { name, kind, type, flag, column, valueSet, p: measure.p };
    return { name, kind, type: "integer", flag, column, valueSet };
  }

  const names = [...groupBy, ...measures.map(({ name }) => name)];
  return {
    input: batchFields(table, inputOf(table)),
    explode: explode && {
      ...explode,
      normalize: transformsOf(explode.normalize).steps,
      type: typeOf(table, explode.as),
    },
    exploded: explode && columns.indexOf(explode.field),
    window: window && {
      column: columns.indexOf(window.field),
      timezone: plan.timezone,
      seconds: derive<"seconds", Late>("seconds", window.sizeMs),
      graceSeconds: derive<"seconds", Late>("seconds", window.graceMs),
    },
    groups: groupBy.map((name) => ({ name, ...operand(name) })),
    measures: measures.map(measureShape),
    valueSets,
    total,
    // Rows are ranked within each window, so `window_start` orders nothing.
    order: orderBy
      .map(({ column, descending }) => ({ column: names.indexOf(column), descending }))
      .filter(({ column }) => column >= 0),
    limit,
    quotesKeys: quotesInput(plan),
    memoryBytes,
  };
}

/** The code that decides, for each piece, the measures' conditions that name it. */
export function pieceTestsOf(plan: CheckedPlan, table: CheckedTable): string | undefined {
  const { explode } = aggregateOf(table);
  const { pieceTests, pieceTestFlags } = layoutOf(table);
  if (!explode || pieceTests.length === 0) return undefined;
  const piece = { name: explode.as, type: typeOf(table, explode.as), mode: "nullable" } as const;
  return generatePieceTests(plan, piece, pieceTestFlags, pieceTests);
}

export function pieceTestsCanFail(table: CheckedTable): boolean {
  return layoutOf(table).pieceTests.some((test) => nodesIn(test, "computed", "pattern").length > 0);
}

/** What makes the converter that tests result rows against `having`. */
export function havingOf(
  plan: CheckedPlan,
  table: CheckedTable,
): { conversion: Conversion; outputs: readonly Output[] } | undefined {
  const { having, groupBy } = aggregateOf(table);
  if (!having) return undefined;
  // A total's label makes its column text, but `having` tests the values as what they are.
  const schema = table.schema.map((field) =>
    field.name === groupBy[0] ? { ...field, type: typeOf(table, field.name) } : field,
  );
  return { conversion: schemaConversion(plan, schema, having), outputs: [batchOutput([])] };
}

/** Undefined unless the job counts by time. */
export function timeColumnOf(table: CheckedTable): TimeColumn | undefined {
  const time = eventTimeOf(table);
  const input = batchFields(table, inputOf(table));
  return time === undefined ? undefined : { column: input.findIndex(({ name }) => name === time), input };
}
