import { identifier, type Sql, sql } from "../../base/googlesql.ts";
import { EXIT, UserError } from "../../kernel/errors.ts";
import type { Field, Path } from "../../kernel/types.ts";
import { type Expr, type Node, nodesIn, readsOf } from "../../plan/expressions/expr.ts";
import type { Column } from "../../plan/plan.ts";
import { filled, type Operand } from "./expressions.ts";
import { type Leaf, type Literals, named, valueSql } from "./values.ts";

/** `CAST(… AS STRING)` spells these as we do. */
export const CAST_EQUALLY = ["string", "integer", "boolean", "date"];

/** A place in a row of the table. Where it lies inside arrays, `from` takes them apart. */
interface Place extends Pick<Field, "type" | "mode" | "fields"> {
  readonly value: Sql;
  readonly from: readonly { readonly array: Sql; readonly element: Sql }[];
}

export interface SourceRow {
  readonly alias: Sql;
  readonly fields: readonly Field[];
  /** Joins the keys of a path into a flattened name. */
  readonly separator: string;
}

const rootOf = ({ alias, fields }: SourceRow): Place => ({
  value: alias,
  from: [],
  type: "record",
  mode: "nullable",
  fields,
});

/** Reads a column from a row of the table. The types must be equal, since SQL's casts round and guess where we reject. */
export function readColumn(column: Column<never>, row: SourceRow, literals: Literals): Operand {
  const { type, expr } = column;
  const root = rootOf(row);
  const found = readsOf(expr).map((read) => [read, placeOf(column, read, root, row.separator)] as const);
  const places = new Map<Expr, Place>(found.map(([read, place]) => [read, fitted(column, place)]));
  const [first] = places.values();
  const write = (part: Expr): Sql => valueSql(part, leaf, literals);
  function leaf(node: Expr): Sql {
    if (node.kind !== "convert") return (places.get(node) ?? first).value;
    const value = write(node.args[0]);
    if (type !== "record") return type === "bytes" ? sql`NULLIF(${value}, b"")` : asHeld(type, value);
    const record = { ...row, alias: value, fields: first.fields ?? [] };
    const members = (column.fields ?? []).map(
      (member) => sql`${filled(readColumn(member, record, literals))} AS ${identifier(member.name)}`,
    );
    return sql`IF(${value} IS NULL, NULL, STRUCT(${sql.join(members)}))`;
  }
  if (expr.kind === "each") {
    const value = write(expr.args[1]);
    const from = first.from.map(
      ({ array, element }) => sql`UNNEST(${array}) AS ${element} WITH OFFSET AS ${element}_at`,
    );
    const order = sql.join(first.from.map(({ element }) => sql`${element}_at`));
    return {
      value: sql`ARRAY(SELECT ${value} FROM ${sql.join(from)} WHERE ${value} IS NOT NULL ORDER BY ${order})`,
      type,
    };
  }
  if (expr.kind !== "call" || expr.name !== "orDefault") return { value: write(expr), type };
  return { value: write(expr.args[0]), type, fallback: write(expr.args[1]) };
}

/** No column holds -0, or JSON's own null. */
function asHeld(type: Column["type"], value: Sql): Sql {
  if (type === "float") return sql`(${value} + 0)`;
  return type === "json"
    ? named("held", value, (json) => sql`IF(TO_JSON_STRING(${json}) = "null", NULL, ${json})`)
    : value;
}

/** The text of the table's field, where a column's expression names the column itself. */
export function readText(column: Column<never>, row: SourceRow): Sql | undefined {
  const [read] = readsOf(column.expr);
  if (!read) return undefined;
  const { value, type, mode } = placeOf(column, read, rootOf(row), row.separator);
  if (mode !== "repeated" && CAST_EQUALLY.includes(type))
    return type === "string" ? value : sql`CAST(${value} AS STRING)`;
  const held = mode === "repeated" ? `repeated ${type}` : type;
  throw mismatch(
    column,
    `reads its field as text, but the table has ${held}: read that with another column and \`from\``,
  );
}

/** The value of a column that has an `expr`. `text` is what `readText` gave. */
export function computedSql(
  { name, type, mode, expr }: Column<never>,
  other: Leaf,
  text: Sql | undefined,
  literals: Literals,
): Sql {
  const write = (part: Expr): Sql => valueSql(part, leaf, literals);
  function leaf(node: Expr): Sql {
    if (node.kind !== "convert") return node.kind === "field" ? (text as Sql) : other(node);
    const value = write(node.args[0]);
    if (nodesIn(node, "computed").length === 0) return value;
    if (mode !== "repeated") return asHeld(type, value);
    const element = sql`IFNULL(${asHeld(type, sql`item`)}, ERROR(${`the array "${name}" holds a null`}))`;
    return sql`ARRAY(SELECT ${element} FROM UNNEST(${value}) AS item WITH OFFSET AS item_at ORDER BY item_at)`;
  }
  return write(expr);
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
    return { ...place, mode: "nullable", value, from: [...place.from, { array: place.value, element: value }] };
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
