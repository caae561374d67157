/** The first part of a query: from the table to the rows that `where` keeps, with their columns. */
import { identifier, type Sql, sql } from "../../base/googlesql.ts";
import { call } from "../../plan/expressions/calls.ts";
import { column, columnsIn, conjunctsOf, connect, type Expr, isConnective, not } from "../../plan/expressions/expr.ts";
import type { Aggregate, Column, Table } from "../../plan/plan.ts";
import { isComputed, usedColumns } from "../../plan/queries.ts";
import { clause, lines, select } from "./clauses.ts";
import { computedSql, readColumn, readText, type SourceRow } from "./columns.ts";
import { canFail } from "./errors.ts";
import { columnLeaf, conditionSql, filled, type Operand } from "./expressions.ts";
import { type Literals, valueSql } from "./values.ts";

export const inputName = (column: string): Sql => identifier(`in_${column}`);

/** A value that the stage of this number gives a name to. Later stages use the name, so each is written once. */
interface Named {
  readonly name: Sql;
  readonly stage: number;
}

/**
 * SQL can keep no rejects, so a row that would be one fails the query, unless `where` drops it. BigQuery may evaluate
 * filters in any order, so whatever can fail stands inside an IF on the conditions that come before it.
 */
export class RowsWriter {
  private readonly columns: ReadonlyMap<string, Column<never>>;
  private readonly read = new Map<string, Operand>();
  private readonly inputs = new Map<string, Named>();
  private readonly failures = new Map<string, boolean>();
  /** What each stage selects. The first reads the table. */
  private readonly stages: Sql[][] = [[]];
  /** True for the rows that the conditions so far keep. */
  private kept: Named | undefined;
  private flags = 0;

  constructor(
    private readonly table: Table,
    private readonly row: SourceRow,
    private readonly literals: Literals,
  ) {
    this.columns = new Map(usedColumns(table, table.aggregate as Aggregate).map((one) => [one.name, one]));
  }

  /** The stages by name, of which the last is `inputs`. */
  write(path: Sql): Record<string, Sql> {
    const { table, row, literals } = this;
    const columns = [...this.columns.values()];
    for (const one of columns) if (!isComputed(one)) this.read.set(one.name, readColumn(one, row, literals));

    const conditions = conjunctsOf(table.where);
    const risky = conditions.filter((condition) => this.mayFail(condition));
    const harmless = conditions.filter((one) => !risky.includes(one)).map((one) => this.unlessLacking(one));
    const isOfTable = (condition: Expr): boolean => columnsIn(condition).every((name) => this.read.has(name));
    // These test the table's own columns, which is what lets BigQuery skip partitions.
    const early = harmless.filter(isOfTable).map((one) => conditionSql(one, this.tableOperand, literals));
    const late = harmless.filter((one) => !isOfTable(one)).map((one) => this.test(one));

    const failing = columns.filter(({ expr }) => canFail(expr));
    const required = columns.filter(({ mode }) => mode === "required");
    const { checks = [] } = table;
    if (harmless.length > 0 && risky.length + failing.length + required.length + checks.length > 0)
      this.keepOnly(connect("all", harmless));
    for (const condition of risky) this.keepOnly(this.unlessLacking(condition));
    for (const { name } of columns) this.input(name);

    const demands = [
      ...required.map(({ name }) => failIf(sql`${inputName(name)} IS NULL`, `a row has no value for "${name}"`)),
      ...checks.map(({ name, condition }) => failIf(this.breach(condition), `a row fails the check "${name}"`)),
      // BigQuery works out only the values that it needs, and would pass over the errors of the others.
      ...failing.map(({ name }) => sql`TO_JSON_STRING(${inputName(name)} IS NULL) != ""`),
    ];
    const filter = [...late, this.kept?.name, ...demands.map((demand) => this.ifKept(demand, sql`FALSE`))];
    const [first, ...others] = this.stages;
    const bodies = [
      lines(
        select(first.length > 0 ? first : [sql`TRUE AS present`]),
        sql`FROM ${path} AS ${row.alias}`,
        clause("WHERE", early, "\n  AND "),
      ),
      ...others.map((items, index) => lines(select([sql`*`, ...items]), sql`FROM stage_${index}`)),
    ];
    const where = clause("WHERE", filter, "\n  AND ");
    if (where) bodies.push(lines(sql`SELECT * FROM stage_${others.length}`, where));
    return Object.fromEntries(bodies.map((body, at) => [at === bodies.length - 1 ? "inputs" : `stage_${at}`, body]));
  }

  private readonly tableOperand = (name: string): Operand => this.read.get(name) as Operand;

  private readonly operand = (name: string): Operand => ({
    value: this.input(name).name,
    type: this.column(name).type,
  });

  private column(name: string): Column<never> {
    return this.columns.get(name) as Column<never>;
  }

  private test(condition: Expr): Sql {
    return conditionSql(condition, this.operand, this.literals);
  }

  /** A check in GoogleSQL lets null pass. */
  private breach(check: Expr): Sql {
    if (check.kind !== "computed") return this.test(not(check));
    return sql`${valueSql(check, columnLeaf(this.operand), this.literals)} IS FALSE`;
  }

  private mayFail(expr: Expr): boolean {
    return canFail(expr, (name) => {
      if (!this.failures.has(name)) this.failures.set(name, this.mayFail(this.column(name).expr));
      return this.failures.get(name) as boolean;
    });
  }

  private ifKept(value: Sql, otherwise: Sql): Sql {
    return this.kept ? sql`IF(${this.kept.name}, ${value}, ${otherwise})` : value;
  }

  private define(name: Sql, value: Sql, after: readonly (Named | undefined)[]): Named {
    const stage = after.reduce((least, used) => Math.max(least, (used?.stage ?? -1) + 1), 0);
    (this.stages[stage] ??= []).push(sql`${value} AS ${name}`);
    return { name, stage };
  }

  private keepOnly(condition: Expr): void {
    const used = columnsIn(condition).map((name) => this.input(name));
    const value = this.ifKept(this.test(condition), sql`FALSE`);
    this.kept = this.define(sql`kept_${this.flags++}`, value, [this.kept, ...used]);
  }

  /** Defines a column where it is first needed. */
  private input(name: string): Named {
    let input = this.inputs.get(name);
    if (!input) this.inputs.set(name, (input = this.newInput(this.column(name))));
    return input;
  }

  private newInput(one: Column<never>): Named {
    const name = inputName(one.name);
    const read = this.read.get(one.name);
    if (read) return this.define(name, filled(read), []);
    const text = readText(one, this.row);
    const own = text && this.define(identifier(`text_${one.name}`), text, []);
    const used = [own, ...columnsIn(one.expr).map((other) => this.input(other))];
    const value = computedSql(one, columnLeaf(this.operand), own?.name, this.literals);
    if (!canFail(one.expr)) return this.define(name, value, used);
    return this.define(name, this.ifKept(value, sql`NULL`), [this.kept, ...used]);
  }

  /** `where` drops a row that lacks a required column only if it fails whatever that column might hold. */
  private unlessLacking(condition: Expr, holds = true): Expr {
    if (isConnective(condition)) {
      const inside = holds !== (condition.kind === "not");
      return { ...condition, args: condition.args.map((inner) => this.unlessLacking(inner, inside)) };
    }
    const names = new Set(columnsIn(condition));
    for (const name of names) for (const used of columnsIn(this.column(name).expr)) names.add(used);
    const lacks = [...names].flatMap((name) =>
      this.column(name).mode === "required" ? call("isNull", column(this.column(name))) : [],
    );
    return holds ? connect("any", [...lacks, condition]) : connect("all", [...lacks.map(not), condition]);
  }
}

function failIf(condition: Sql, message: string): Sql {
  return sql`IF(${condition}, ERROR(${message}), TRUE)`;
}
