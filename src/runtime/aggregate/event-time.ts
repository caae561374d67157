/** How far back the input of an aggregate that counts by time goes. */
import { type Batch, type IntegerVector, readBatches } from "../../kernel/batch/batch.ts";
import { canonicalAt, secondsAt } from "../../kernel/batch/values.ts";
import { directivesOf } from "../../kernel/time/directives.ts";
import type { Field, ScalarType } from "../../kernel/types.ts";
import { columnsIn, nodesIn, timeFormatOf } from "../../plan/expressions/expr.ts";
import type { CheckedTable } from "../../plan/plan.ts";
import type { InputRows } from "./contract.ts";

const DATED_TYPES = ["timestamp", "datetime", "date"];
/** Hours of the day and days of the week come round again, and so make no history. */
const DATING_LETTERS = ["Y", "y", "m", "b", "B", "j", "s"];

/** The column whose time decides a row's group: the window's, a group column, or the one that such a column spells. */
export function eventTimeOf({ aggregate, columns }: CheckedTable): string | undefined {
  if (!aggregate || aggregate.window) return aggregate?.window?.field;
  const isDated = (name: string): boolean =>
    columns.some((each) => each.name === name && each.mode !== "repeated" && DATED_TYPES.includes(each.type));
  const candidates = columns
    .filter(({ name }) => aggregate.groupBy.includes(name))
    .flatMap(({ name, expr }) => {
      const parts = nodesIn(expr, "call").flatMap((call) => (call.name === "concat" ? call.args : []));
      const spelt = parts.filter((part) => isDating(timeFormatOf(part)));
      return [...spelt.flatMap(columnsIn), name];
    });
  return candidates.find(isDated);
}

function isDating(pattern = "%F"): boolean {
  return directivesOf(pattern).some(({ letter }) => DATING_LETTERS.includes(letter));
}

/** Which of the columns that the aggregate reads holds the event time. */
export interface TimeColumn {
  readonly column: number;
  readonly input: readonly Field[];
}

function batchesOf({ bytes, pieces }: InputRows, input: readonly Field[]): Batch[] {
  return pieces.flatMap(({ start, end }) => readBatches(input, bytes.subarray(start, end)));
}

/** Each row's time, in epoch seconds. */
export function secondsIn(chunk: InputRows, { column, input }: TimeColumn): number[] {
  const times: number[] = [];
  for (const { rows, columns } of batchesOf(chunk, input)) {
    for (let row = 0; row < rows; row++) times.push(secondsAt(columns[column] as IntegerVector, row));
  }
  return times;
}

/** The least time among a chunk's rows, as text up to its seconds, which sorts as the time does. */
export function earliestIn(chunk: InputRows, { column, input }: TimeColumn): string | undefined {
  const times = batchesOf(chunk, input).flatMap(({ rows, columns }) => {
    const row = leastRow(columns[column] as IntegerVector, rows);
    return row < 0 ? [] : canonicalAt(input[column].type as ScalarType, columns[column], row);
  });
  return times.sort()[0]?.slice(0, "2000-01-01T00:00:00".length);
}

function leastRow({ present, words }: IntegerVector, rows: number): number {
  let least = -1;
  let leastHigh = 0x7fffffff;
  for (let row = 0; row < rows; row++) {
    const high = words[(row << 1) | 1];
    if (high > leastHigh || present[row] === 0) continue;
    if (high === leastHigh && words[row << 1] >>> 0 >= words[least << 1] >>> 0) continue;
    least = row;
    leastHigh = high;
  }
  return least;
}
