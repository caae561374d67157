import {
  argsOf,
  calls,
  type Expr,
  type Node,
  path,
  readsOf,
  stepsOf,
  type Template,
} from "../../plan/expressions/expr.ts";
import type { CheckedPlan, CheckedTable, Column } from "../../plan/plan.ts";
import { isComputed } from "../../plan/queries.ts";
import { afterCall, cutDown, type Input, shownArguments } from "./disclosure.ts";

/** A column, by its path in a table's columns, and the inputs that can be read off it. */
export interface Carrier {
  readonly table: string;
  readonly column: readonly string[];
  readonly inputs: readonly Input[];
}

/** A column that has no fields of its own to follow. */
interface Leaf extends Carrier {
  /** The depth of the last field on its path that is not written, or else 0. */
  readonly hiddenAt: number;
}

/** Where an expression stands: its column, and what its paths start from. */
interface Position {
  readonly column: Carrier["column"];
  readonly siblings: readonly Column[];
  /** For a field of a record. */
  readonly records?: readonly Input[];
  readonly isJson?: boolean;
  readonly isComputed?: boolean;
  readonly element?: readonly Input[];
}

const RECORD: readonly Input[] = [{ path: [], cuts: [] }];

/** Follows the input through one table, to where it is hashed and to where it is written. */
export class Flows {
  /** The inputs here are those that go into `hmac`. */
  readonly hashed: Carrier[] = [];
  readonly written: readonly Carrier[];
  private readonly columns: ReadonlyMap<string, Column>;
  private readonly leaves = new Map<string, Leaf[]>();

  constructor(
    private readonly plan: CheckedPlan,
    private readonly table: CheckedTable,
  ) {
    this.columns = new Map(table.columns.map((column) => [column.name, column]));
    for (const { name } of table.columns) this.carriersOf(name);
    this.written = this.findWritten();
  }

  /** Beside an aggregate, a destination names columns of the result, which are written anyway. */
  shownBy(destination: Template): Input[] {
    return this.table.aggregate ? [] : destination.flatMap((part) => this.inputsOf(part, { column: [], siblings: [] }));
  }

  private findWritten(): Carrier[] {
    const { columns, aggregate } = this.table;
    if (!aggregate) return columns.flatMap(({ name, output }) => (output ? this.carriersOf(name) : []));
    const { explode, groupBy, measures } = aggregate;
    const pieces = explode ? this.carriersOf(explode.field) : [];
    const hashesPieces = calls(explode?.normalize, "hmac");
    if (hashesPieces) this.hashed.push(...pieces);
    const values = measures.flatMap((measure) =>
      measure.kind === "min" || measure.kind === "max" || measure.kind === "percentile" ? measure.column : [],
    );
    return [...new Set([...groupBy, ...values])].flatMap((name) =>
      name !== explode?.as ? this.carriersOf(name) : hashesPieces ? [] : pieces,
    );
  }

  /** A column or a member of one, or the fields that it writes if it is a record. */
  private carriersOf(name: string, members: readonly string[] = []): Carrier[] {
    const leaves =
      this.leaves.get(name) ??
      this.follow(this.columns.get(name) as Column, { column: [], siblings: this.table.columns }, 0);
    this.leaves.set(name, leaves);
    return leaves.filter(
      ({ column, hiddenAt }) =>
        hiddenAt <= members.length && column.slice(1).every((step, depth) => step === (members[depth] ?? step)),
    );
  }

  private follow(column: Column, outer: Position, hiddenAt: number): Leaf[] {
    const { name, type, expr, fields } = column;
    const own = [...outer.column, name];
    const inputs = this.inputsOf(expr, { ...outer, column: own, isJson: type === "json" });
    if (fields && !isComputed(column)) {
      const inner = { column: own, siblings: fields, records: inputs };
      return fields.flatMap((field) => this.follow(field, inner, field.output ? hiddenAt : own.length));
    }
    return inputs.length === 0 && calls(expr, "hmac")
      ? []
      : [{ table: this.table.name, column: own, inputs, hiddenAt }];
  }

  /** The inputs that can be read off an expression's value. Notes those that it hashes. */
  private inputsOf(expr: Expr, at: Position): readonly Input[] {
    switch (expr.kind) {
      case "field":
      case "path":
        return this.startOf(expr, at).map(({ path, cuts }) => ({
          path: [...path, ...stepsOf(expr)],
          cuts,
          isJson: at.isJson,
        }));
      case "remainder":
        return this.remainderOf(expr, at);
      case "column":
        return this.carriersOf(expr.name, expr.members).flatMap(({ inputs }) => inputs);
      case "context":
        return expr.type === "string" ? [{ path: [`$<${expr.name}>`], cuts: [] }] : [];
      case "element":
        return at.element ?? [];
      case "each":
        return this.inputsOf(expr.args[1], { ...at, element: this.inputsOf(expr.args[0], at) });
      case "computed":
        return this.inputsOf(expr.args[0], { ...at, isComputed: true, isJson: false });
      case "lookup":
        return this.lookedUp(expr, at);
      case "member":
        if (expr.args[0].kind === "lookup") return this.lookedUp(expr.args[0], at, expr.name);
    }
    const all = (expr.kind === "call" ? shownArguments(expr) : argsOf(expr)).flatMap((arg) => this.inputsOf(arg, at));
    const inputs = all.length > 1 ? [...new Map(all.map((input) => [JSON.stringify(input), input])).values()] : all;
    if (expr.kind !== "call") return inputs;
    if (expr.name !== "hmac") return inputs.map((input) => afterCall(expr, input));
    this.hashed.push({ table: this.table.name, column: at.column, inputs });
    return [];
  }

  /** In an expression, only a field's own name starts at the record that holds it. */
  private startOf({ ofElement }: { readonly ofElement?: true }, { records, isComputed }: Position): readonly Input[] {
    const { unnest } = this.table;
    if (records && (ofElement || !isComputed)) return records;
    return ofElement && unnest ? [{ path: stepsOf(path(unnest) as Node<"path">), cuts: [] }] : RECORD;
  }

  private remainderOf(expr: Node<"remainder">, at: Position): Input[] {
    const reads = at.siblings
      .flatMap((sibling) => readsOf(sibling.expr))
      .filter((read) => at.records ?? read.ofElement === expr.ofElement);
    const parsed = at.records || expr.ofElement ? [] : this.plan.parse.map(({ field }) => field.split("."));
    const taken = [...reads.map(stepsOf), ...parsed];
    return this.startOf(expr, at).map(({ path, cuts }) => ({
      path,
      cuts,
      except: taken.map((steps) => [...path, ...steps]),
    }));
  }

  /** What a lookup has for a key is not the key, unless it gives that back as a field. */
  private lookedUp(
    { name, args }: Pick<Node<"lookup">, "name" | "args">,
    at: Position,
    member?: string,
  ): readonly Input[] {
    const lookup = this.plan.lookups?.find((one) => one.name === name);
    const given = member === undefined ? (lookup?.fields.map((field) => field.name) ?? []) : [member];
    const givesKey = lookup?.table?.match === "exact" && given.includes(lookup.table.key);
    const inputs = this.inputsOf(args[0], at);
    return givesKey ? inputs : inputs.map((input) => cutDown(input, JSON.stringify([name, member])));
  }
}
