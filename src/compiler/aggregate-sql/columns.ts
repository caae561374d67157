import { identifier, type Sql, sql } from "../../base/googlesql.ts";
import { EXIT, UserError } from "../../kernel/errors.ts";
import type { Field, Path } from "../../kernel/types.ts";
import { type Expr, type Node, readsOf } from "../../plan/expressions/expr.ts";
import type { Column } from "../../plan/plan.ts";
import { type Literals, type Operand, valueSql } from "./expressions.ts";

/** A place in a row of the table. Where it lies inside arrays, `from` takes them apart. */
interface Place extends Pick<Field, "type" | "mode" | "fields"> {
  readonly value: Sql;
  readonly from: readonly Sql[];
}

export interface SourceRow {
  readonly alias: Sql;
  readonly fields: readonly Field[];
  /** Joins the keys of a path into a flattened name. */
  readonly separator: string;
}

/** Reads a column from a row of the table. The types must be equal, since SQL's casts round and guess where we reject. */
export function readColumn(column: Column<never>, row: SourceRow, literals: Literals): Operand {
  const { type, expr } = column;
  const root: Place = { value: row.alias, from: [], type: "record", mode: "nullable", fields: row.fields };
  const found = readsOf(expr).map((read) => [read, placeOf(column, read, root, row.separator)] as const);
  const places = new Map<Expr, Place>(found.map(([read, place]) => [read, fitted(column, place)]));
  if (expr.kind === "each") {
    const [list] = places.values();
    const value = valueSql(expr.args[1], () => list.value, literals);
    return { value: sql`ARRAY(SELECT ${value} FROM ${sql.join(list.from)} WHERE ${value} IS NOT NULL)`, type };
  }
  const write = (part: Expr): Sql => valueSql(part, (read) => (places.get(read) as Place).value, literals);
  if (expr.kind !== "call" || expr.name !== "orDefault") return { value: write(expr), type };
  return { value: write(expr.args[0]), type, fallback: write(expr.args[1]) };
}

function mismatch({ name }: Column, fault: string): UserError {
  return new UserError(`the column "${name}" ${fault}`, EXIT.checkFailed);
}

function placeOf(column: Column, read: Node<"field" | "path", never>, root: Place, separator: string): Place {
  const places = read.kind === "path" ? [follow(root, read.path)] : flattenedMatches(root, read.name, separator);
  if (!places[0]) throw mismatch(column, "is not in the table");
  if (places.length > 1)
    throw mismatch(column, `matches ${places.length} fields of the table: choose one with \`from\``);
  return places[0];
}

function fitted(column: Column, found: Place): Place {
  const place = found.mode === "repeated" ? (enter(found, { kind: "each" }) as Place) : found;
  const described = (repeated: boolean, type: string): string => `${repeated ? "repeated " : ""}${type}`;
  const declared = described(column.mode === "repeated", column.type);
  const actual = described(place.from.length > 0, place.type);
  if (declared !== actual) throw mismatch(column, `is declared as ${declared}, but the table has ${actual}`);
  return place;
}

function follow(root: Place, path: Path): Place | undefined {
  return path.reduce<Place | undefined>((place, step) => place && enter(place, step), root);
}

function enter(place: Place, step: Path[number]): Place | undefined {
  if ((place.mode === "repeated") === (step.kind === "key")) return undefined;
  if (step.kind === "index")
    return { ...place, mode: "nullable", value: sql`${place.value}[SAFE_OFFSET(${step.index})]` };
  if (step.kind === "each") {
    const value = sql`element_${place.from.length}`;
    return { ...place, mode: "nullable", value, from: [...place.from, sql`UNNEST(${place.value}) AS ${value}`] };
  }
  const field = place.fields?.find(({ name }) => name === step.key);
  if (!field) return undefined;
  return { ...field, value: sql`${place.value}.${identifier(field.name)}`, from: place.from };
}

function flattenedMatches(place: Place, name: string, separator: string): Place[] {
  const digits = /^\d+/.exec(name)?.[0];
  const steps: [string, Path[number]][] = (place.fields ?? []).map(({ name }) => [name, { kind: "key", key: name }]);
  if (digits) steps.push([digits, { kind: "index", index: Number(digits) }]);
  return steps.flatMap(([key, step]) => {
    const inner = enter(place, step);
    if (!inner || !(name + separator).startsWith(key + separator)) return [];
    return name === key ? [inner] : flattenedMatches(inner, name.slice(key.length + separator.length), separator);
  });
}
