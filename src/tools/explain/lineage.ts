import { type Expr, nodesIn } from "../../plan/expressions/expr.ts";
import type { Column } from "../../plan/plan.ts";
import { isComputed } from "../../plan/queries.ts";
import { spell } from "../spell.ts";

/** What a value comes from, however many columns lie between. */
class Lineage {
  readonly fields = new Set<string>();
  readonly lookups = new Set<string>();
  /** The columns on the way that are more than a field. */
  readonly columns = new Set<string>();
  /** The context's values, and remainders. */
  readonly others = new Set<string>();
  hasExpression = false;
  private readonly seen = new Set<Column>();

  constructor(private readonly top: ReadonlyMap<string, Column>) {}

  /** `within` is the path of the record that holds the column. */
  add(column: Column, within = ""): void {
    if (this.seen.has(column)) return;
    this.seen.add(column);
    const computed = isComputed(column);
    this.hasExpression ||= computed;
    for (const node of nodesIn(column.expr, "field", "path", "remainder", "context", "lookup", "column")) {
      if (node.kind === "lookup") this.lookups.add(node.name);
      else if (node.kind === "column") this.addColumn(node);
      else if (node.kind === "context" || node.kind === "remainder") this.others.add(spell(node));
      else if (within && (node.ofElement || !computed))
        this.fields.add(within + spell({ ...node, ofElement: undefined }));
      else this.fields.add(spell(node));
    }
  }

  private addColumn({ name, members = [] }: Expr & { kind: "column" }): void {
    let column = this.top.get(name) as Column;
    let within = "";
    for (const member of members) {
      within = inside(column, within);
      column = column.fields?.find((field) => field.name === member) as Column;
    }
    if (nodesIn(column.expr, "computed", "column").length > 0) this.columns.add([name, ...members].join("."));
    this.add(column, within);
  }
}

/** What stands before the names of a record's fields. */
function inside({ expr, name }: Column, within: string): string {
  const [read] = nodesIn(expr, "field", "path");
  return `${within}${read ? spell(read) : name}.`;
}

function listed(noun: string, names: ReadonlySet<string>): string[] {
  return names.size === 0 ? [] : [`the ${noun}${names.size > 1 ? "s" : ""} ${[...names].join(", ")}`];
}

/** Says where a column comes from, if an expression lies on the way. */
export function lineageIn(columns: readonly Column[]): (column: Column) => string | undefined {
  const top = new Map(columns.map((column) => [column.name, column]));
  const holders = new Map<Column, string>();
  const note = (column: Column, within: string): void => {
    holders.set(column, within);
    for (const field of column.fields ?? []) note(field, inside(column, within));
  };
  for (const column of columns) note(column, "");
  return (column) => {
    const lineage = new Lineage(top);
    lineage.add(column, holders.get(column));
    const sources = [...listed("field", lineage.fields), ...lineage.others, ...listed("lookup", lineage.lookups)];
    if (!lineage.hasExpression || sources.length === 0) return undefined;
    return `from ${sources.join(" and ")}${lineage.columns.size > 0 ? `, through ${[...lineage.columns].join(", ")}` : ""}`;
  };
}
