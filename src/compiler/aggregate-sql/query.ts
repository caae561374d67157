import { identifier, type Sql, sql } from "../../base/googlesql.ts";
import type { Env, Field } from "../../kernel/types.ts";
import { createTransform, type TextStep } from "../../kernel/values/transform.ts";
import { call, transformsOf } from "../../plan/expressions/calls.ts";
import { argsOf, columnsIn, connect, type Expr, isConnective, not } from "../../plan/expressions/expr.ts";
import type { Aggregate, Explode, Plan, Table } from "../../plan/plan.ts";
import { typeIn, usedColumns } from "../../plan/queries.ts";
import { readColumn } from "./columns.ts";
import {
  conditionSql,
  filled,
  Literals,
  NOT_WHITESPACE,
  type Operand,
  ordering,
  valueSql,
  windowStart,
} from "./expressions.ts";
import { type MeasureInput, measureSql, percentileMark, ratioSql } from "./measures.ts";

export interface SourceTable {
  readonly path: Sql;
  readonly fields: readonly Field[];
}

export interface Query {
  /** Gives the columns of the table's schema, in order. */
  readonly text: string;
  /** Named parameters, all strings. */
  readonly parameters: ReadonlyMap<string, string>;
}

/** The aggregate of a table that has no `sqlFaults`, as one GoogleSQL query. */
export function aggregateQuery(plan: Plan, table: Table, source: SourceTable, env: Env): Query {
  const literals = new Literals(plan.timezone, env);
  const query = new QueryWriter(plan, table, table.aggregate as Aggregate, literals).write(source);
  return { text: query.text, parameters: literals.parameters };
}

// No column of a user's can have these names.
const SOURCE = identifier("source row");
const GROUP = identifier("group row");

/** Each part on a line of its own. */
const lines = (...parts: (Sql | undefined | false)[]): Sql =>
  sql.join(
    parts.filter((part) => part !== false),
    "\n",
  );
const select = (items: readonly Sql[]): Sql => sql`SELECT\n${sql.indent(sql.join(items, ",\n"))}`;
const clause = (keyword: string, items: readonly (Sql | undefined)[], separator = ", "): Sql | undefined =>
  items.some(Boolean) ? sql`${sql.raw(keyword)} ${sql.join(items, separator)}` : undefined;
const inputName = (column: string): Sql => identifier(`in_${column}`);

/** Goes from the table's rows to facts (a row's keys and its measures' inputs), to groups, to the ranked result. */
class QueryWriter {
  private readonly keys: readonly Operand[];
  private readonly inputs: readonly MeasureInput[];
  /** What sets a group apart, before its keys. */
  private readonly section: readonly Sql[];

  constructor(
    private readonly plan: Plan,
    private readonly table: Table,
    private readonly aggregate: Aggregate,
    private readonly literals: Literals,
  ) {
    const { groupBy, measures, window, total } = aggregate;
    this.keys = groupBy.map((name, index) => ({ value: sql`key_${index}`, type: typeIn(table, name) }));
    this.inputs = measures.flatMap((measure, index) => {
      if (measure.kind === "ratio") return [];
      return { measure, value: sql`value_${index}`, type: measure.column ? typeIn(table, measure.column) : "boolean" };
    });
    this.section = [...(window ? [sql`window_start`] : []), ...(total === undefined ? [] : [sql`is_total`])];
  }

  write(source: SourceTable): Sql {
    const marked = this.markedFacts();
    const stages = {
      inputs: this.sourceColumns(source),
      facts: this.facts(),
      marked,
      grouped: this.grouped(marked ? sql`marked` : sql`facts`),
    };
    const named = Object.entries(stages).map(
      ([name, body]) => body && sql`${sql.raw(name)} AS (\n${sql.indent(body)}\n)`,
    );
    return lines(sql`WITH ${sql.join(named)}`, this.result());
  }

  /** `where` tests the table's own columns, which is what lets BigQuery skip partitions. */
  private sourceColumns({ path, fields }: SourceTable): Sql {
    const { plan, table, literals } = this;
    const row = { alias: SOURCE, fields, separator: plan.separator };
    const used = usedColumns(table, this.aggregate);
    const operands = new Map(used.map((column) => [column.name, readColumn(column, row, literals)]));
    const operandOf = (name: string): Operand => operands.get(name) as Operand;
    const items = used.map(({ name }) => sql`${filled(operandOf(name))} AS ${inputName(name)}`);
    const where = table.where && conditionSql(unlessLacking(table, table.where), operandOf, literals);
    // SQL can keep no rejects, so a row that would be one fails the query. It may test the parts of an AND in any order.
    const requirements = used
      .filter(({ mode }) => mode === "required")
      .map(({ name }) => {
        const isLacking = sql.join([where, sql`${filled(operandOf(name))} IS NULL`], " AND ");
        return sql`IF(${isLacking}, ERROR(${`a row has no value for "${name}"`}), TRUE)`;
      });
    return lines(
      select(items.length > 0 ? items : [sql`TRUE AS present`]),
      sql`FROM ${path} AS ${SOURCE}`,
      clause("WHERE", [where, ...requirements], "\n  AND "),
    );
  }

  private readonly factOperand = (name: string): Operand => {
    const { explode } = this.aggregate;
    const type = typeIn(this.table, name);
    if (explode?.as === name) return { value: valueSql(explode.normalize, () => sql`piece`, this.literals), type };
    return { value: inputName(name), type };
  };

  private facts(): Sql {
    const { explode, groupBy, window, total } = this.aggregate;
    const items: Sql[] = [];
    if (window) {
      const { value } = this.factOperand(window.field);
      items.push(sql`${windowStart(value, window.sizeMs / 1000, this.plan.timezone)} AS window_start`);
    }
    // Each row counts a second time, with no keys, for the total.
    if (total !== undefined) items.push(sql`is_total`);
    groupBy.forEach((name, index) => {
      const { value } = this.factOperand(name);
      items.push(sql`${total === undefined ? value : sql`IF(is_total, NULL, ${value})`} AS ${this.keys[index].value}`);
    });
    items.push(...this.inputs.map((input) => sql`${this.measured(input)} AS ${input.value}`));
    return lines(
      select(items),
      sql`FROM inputs`,
      explode && sql`CROSS JOIN UNNEST(${pieces(explode)}) AS piece`,
      total !== undefined && sql`CROSS JOIN UNNEST([FALSE, TRUE]) AS is_total`,
      clause("WHERE", [explode && this.isWanted(explode)]),
      // A fact that no measure counts gives a total even where there are no rows.
      total !== undefined && !window && sql`UNION ALL SELECT TRUE${sql.raw(", NULL".repeat(items.length - 1))}`,
    );
  }

  private measured({ measure: { column, where } }: MeasureInput): Sql {
    const value = column ? this.factOperand(column).value : sql`TRUE`;
    return where ? sql`IF(${conditionSql(where, this.factOperand, this.literals)}, ${value}, NULL)` : value;
  }

  private isWanted({ as, stopwords, normalize }: Explode): Sql | undefined {
    const { value, type } = this.factOperand(as);
    if (type !== "string") return undefined;
    const words = new Set([
      ...stopwords,
      ...(stopwords.map(createTransform(transformsOf(normalize).steps as TextStep[])) as string[]),
    ]);
    const unwanted = [sql`""`, ...[...words].map((word) => sql`${word}`)];
    return sql`${value} NOT IN (${sql.join(unwanted)})`;
  }

  private markedFacts(): Sql | undefined {
    // BigQuery cannot partition by a float. Adding zero makes -0 into 0.
    const keys = this.keys.map(({ value, type }) => (type === "float" ? sql`FORMAT("%t", ${value} + 0)` : value));
    const partition = clause("PARTITION BY", [...this.section, ...keys]) ?? sql``;
    const marks = this.inputs.flatMap((input) =>
      input.measure.kind === "percentile" ? percentileMark(input, input.measure.p, partition) : [],
    );
    return marks.length > 0 ? lines(select([sql`*`, ...marks]), sql`FROM facts`) : undefined;
  }

  private grouped(from: Sql): Sql {
    const keys = [...this.section, ...this.keys.map(({ value }) => value)];
    const measures = this.inputs.map(
      (input) => sql`${measureSql(input)} AS ${identifier(`out_${input.measure.name}`)}`,
    );
    return lines(select([...keys, ...measures]), sql`FROM ${from}`, clause("GROUP BY", keys));
  }

  /** A column of the result. A key has its own type here, even where `total` makes it a string. */
  private resultOperand(name: string): Operand {
    const key = this.keys[this.aggregate.groupBy.indexOf(name)];
    if (key) return { value: sql`${GROUP}.${key.value}`, type: key.type };
    const { type } = this.table.schema.find((field) => field.name === name) as Field;
    const measure = this.aggregate.measures.find((it) => it.name === name);
    if (!measure) return { value: sql`${GROUP}.window_start`, type };
    if (measure.kind !== "ratio") return { value: sql`${GROUP}.${identifier(`out_${name}`)}`, type };
    const [numerator, denominator] = [measure.numerator, measure.denominator].map((it) => this.resultOperand(it).value);
    return { value: ratioSql(numerator, denominator), type };
  }

  private shown(name: string): Sql {
    const { value } = this.resultOperand(name);
    const { total, groupBy } = this.aggregate;
    if (total === undefined || name !== groupBy[0]) return value;
    return sql`IF(${GROUP}.is_total, ${total}, CAST(${value} AS STRING))`;
  }

  private result(): Sql {
    const { groupBy, having, orderBy, limit, window, total } = this.aggregate;
    const isTotal = total === undefined ? undefined : sql`${GROUP}.is_total`;
    const start = window && sql`${GROUP}.window_start`;
    const rank = [
      ...orderBy.map(({ column, descending }) => ordering(this.resultOperand(column), descending)),
      ...groupBy.map((name) => ordering(this.resultOperand(name))),
    ];
    const kept = having
      ? sql.join([isTotal, conditionSql(having, (name) => this.resultOperand(name), this.literals)], " OR ")
      : sql`TRUE`;
    let limitInWindow: Sql | undefined;
    if (start && limit !== undefined) {
      const over = sql.join([clause("PARTITION BY", [start, isTotal]), clause("ORDER BY", rank)], " ");
      limitInWindow = clause("QUALIFY", [isTotal, sql`ROW_NUMBER() OVER (${over}) <= ${limit}`], " OR ");
    }
    return lines(
      select(this.table.schema.map(({ name }) => sql`${this.shown(name)} AS ${identifier(name)}`)),
      sql`FROM grouped AS ${GROUP}`,
      // QUALIFY needs a WHERE.
      (having || limitInWindow) && sql`WHERE ${kept}`,
      limitInWindow,
      clause("ORDER BY", [start, isTotal && sql`${isTotal} DESC`, ...rank], ",\n  "),
      !start && limit !== undefined && sql`LIMIT ${limit + (isTotal ? 1 : 0)}`,
    );
  }
}

/** `where` filters a row that lacks a required column only if it fails whatever that column might hold. */
function unlessLacking(table: Table, condition: Expr, holds = true): Expr {
  if (isConnective(condition)) {
    const inside = holds !== (condition.kind === "not");
    return { ...condition, args: condition.args.map((inner) => unlessLacking(table, inner, inside)) };
  }
  const [tested] = columnsIn(condition);
  if (!table.columns.some(({ name, mode }) => name === tested && mode === "required")) return condition;
  const isLacking = call("isNull", argsOf(condition)[0]);
  return holds ? connect("any", [isLacking, condition]) : connect("all", [not(isLacking), condition]);
}

function pieces({ field, by }: Explode): Sql {
  const text = inputName(field);
  if (by.kind === "delimiter") return sql`SPLIT(${text}, ${by.delimiter})`;
  return by.kind === "whitespace" ? sql`REGEXP_EXTRACT_ALL(${text}, ${NOT_WHITESPACE})` : text;
}
