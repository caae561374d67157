import { identifier, type Sql, sql } from "../../base/googlesql.ts";
import type { Env, Field } from "../../kernel/types.ts";
import { createTransform, type TextStep } from "../../kernel/values/transform.ts";
import { transformsOf } from "../../plan/expressions/calls.ts";
import type { Aggregate, Explode, Plan, Table } from "../../plan/plan.ts";
import { typeIn } from "../../plan/queries.ts";
import { clause, lines, select } from "./clauses.ts";
import { canFail } from "./errors.ts";
import { conditionSql, NOT_WHITESPACE, type Operand, ordering, windowStart } from "./expressions.ts";
import { type MeasureInput, measureSql, percentileMark, ratioSql } from "./measures.ts";
import { inputName, RowsWriter } from "./rows.ts";
import { Literals, valueSql } from "./values.ts";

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

/** The aggregate of a table that passes `checkSql`, as one GoogleSQL query. */
export function aggregateQuery(plan: Plan, table: Table, source: SourceTable, env: Env): Query {
  const literals = new Literals(plan.timezone, env);
  const query = new QueryWriter(plan, table, table.aggregate as Aggregate, literals).write(source);
  return { text: query.text, parameters: literals.parameters };
}

// No column of a user's can have these names.
const SOURCE = identifier("source row");
const GROUP = identifier("group row");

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
    const row = { alias: SOURCE, fields: source.fields, separator: this.plan.separator };
    const marked = this.markedFacts();
    const stages = {
      ...new RowsWriter(this.table, row, this.literals).write(source.path),
      facts: this.facts(),
      marked,
      grouped: this.grouped(marked ? sql`marked` : sql`facts`),
    };
    const named = Object.entries(stages).map(
      ([name, body]) => body && sql`${sql.raw(name)} AS (\n${sql.indent(body)}\n)`,
    );
    return lines(sql`WITH ${sql.join(named)}`, this.result());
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
    let kept = having ? conditionSql(having, (name) => this.resultOperand(name), this.literals) : sql`TRUE`;
    if (having && isTotal) kept = canFail(having) ? sql`IF(${isTotal}, TRUE, ${kept})` : sql`${isTotal} OR ${kept}`;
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

function pieces({ field, by }: Explode): Sql {
  const text = inputName(field);
  if (by.kind === "delimiter") return sql`SPLIT(${text}, ${by.delimiter})`;
  return by.kind === "whitespace" ? sql`REGEXP_EXTRACT_ALL(${text}, ${NOT_WHITESPACE})` : text;
}
