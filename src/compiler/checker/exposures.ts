import { looseSpelling } from "../../kernel/formats/csv-header.ts";
import { fieldsHolding } from "../../kernel/formats/fields.ts";
import { ifKnown, isSetting } from "../../kernel/settings/settings.ts";
import { argsOf, calls, type Expr, stepsOf } from "../../plan/expressions/expr.ts";
import type { CheckedPlan, CheckedTable, Column, FormatPlan } from "../../plan/plan.ts";

/** A value of the input on its way to a column. */
export interface Input {
  /** See `stepsOf`. */
  readonly path: readonly (string | number)[];
  /** The patterns of the `extract` transforms that have cut it down. */
  readonly cuts: readonly string[];
  /** Whether it is read as JSON, and so may hold whatever has a name that begins with its own. */
  readonly isJson?: boolean;
}

/** A column, by its path in the job's columns, and the inputs that reach it as they are. */
export interface Carrier {
  readonly column: readonly string[];
  readonly inputs: readonly Input[];
}

/** Where an expression stands: its column, and what its paths start from. */
interface Position {
  readonly column: Carrier["column"];
  readonly records: readonly Input[];
  readonly isJson?: boolean;
  readonly element?: readonly Input[];
}

/** Follows a job's input to where it is hashed, and to where it is written in the clear. */
export class Exposures {
  /** The inputs here are those that go into `hmac`. */
  readonly hashed: Carrier[] = [];
  readonly written: readonly Carrier[];
  /** For each sink, the inputs that name its destinations. */
  readonly destinations: readonly (readonly Input[])[];
  private readonly columns: ReadonlyMap<string, Column>;
  private readonly carriers = new Map<string, Carrier[]>();
  private readonly separator: string;

  constructor(
    private readonly plan: CheckedPlan,
    private readonly table: CheckedTable,
  ) {
    this.separator = isSetting(plan.separator) ? "_" : plan.separator;
    this.columns = new Map(table.columns.map((column) => [column.name, column]));
    for (const { name } of table.columns) this.carriersOf(name);
    this.written = this.findWritten();
    // Beside an aggregate, a destination names columns of the result, which are written anyway.
    this.destinations = plan.sinks.map((sink) =>
      table.aggregate || sink.table !== table.name
        ? []
        : sink.destination.flatMap((part) => this.inputsOf(part, { column: [], records: [] })),
    );
  }

  /** Gives, for some inputs, one of `hashed` whose own input can be read off them. */
  finderOf(hashed: readonly Carrier[]): (inputs: readonly Input[]) => Carrier | undefined {
    const secrets = new Map<string, { carrier: Carrier; cuts: Input["cuts"] }[]>();
    for (const carrier of hashed) {
      for (const { path, cuts } of carrier.inputs) {
        const words = this.nameOf(path).split(this.separator);
        const keys = [
          `is ${this.nameOf(path)}`,
          ...this.holdersOf(path).map((holder) => `holds ${this.nameOf(holder)}`),
          ...words.map((_, index) => `begins ${words.slice(0, index).join(this.separator)}`),
        ];
        for (const key of keys) {
          if (!secrets.has(key)) secrets.set(key, []);
          secrets.get(key)?.push({ carrier, cuts });
        }
      }
    }
    const revealedBy = ({ path, cuts, isJson }: Input): Carrier[] => {
      const anyElement = path.filter((step) => typeof step === "string");
      const keys = [`is ${this.nameOf(anyElement)}`, `holds ${this.nameOf(path)}`];
      if (isJson) keys.push(`begins ${this.nameOf(path)}`);
      const candidates = keys.flatMap((key) => secrets.get(key) ?? []);
      // A part that is cut out in another way, such as an address's domain, was chosen on purpose.
      return candidates
        .filter((secret) => cuts.every((cut) => secret.cuts.includes(cut)))
        .map(({ carrier }) => carrier);
    };
    return (inputs) => inputs.flatMap(revealedBy)[0];
  }

  private nameOf(path: Input["path"]): string {
    const name = path.join(this.separator).replaceAll(".", this.separator);
    return this.plan.format.kind === "csv" || this.plan.format.kind === "tsv" ? looseSpelling(name) : name;
  }

  /** The field itself, the objects round it, the text that it is parsed from, and what its format has of that kind. */
  private holdersOf(path: Input["path"]): Input["path"][] {
    const name = this.nameOf(path);
    const inFormat = (format: FormatPlan, field: string): string[] => {
      const known = ifKnown(format);
      return known ? fieldsHolding(known, field) : [];
    };
    const parsed = this.plan.parse.flatMap(({ field, format }) => {
      const prefix = this.nameOf([field]) + this.separator;
      if (!name.startsWith(prefix)) return [];
      return [
        ...this.holdersOf(field.split(".")),
        ...inFormat(format, name.slice(prefix.length)).map((it) => [field, it]),
      ];
    });
    const outer = path.map((_, index) => path.slice(0, index + 1));
    return [...outer, ...parsed, ...inFormat(this.plan.format, name).map((field) => [field])];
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

  /** A column of the job, or the fields that it writes if it is a record. */
  private carriersOf(name: string): Carrier[] {
    const carriers =
      this.carriers.get(name) ?? this.follow(this.columns.get(name) as Column, [], [{ path: [], cuts: [] }]);
    this.carriers.set(name, carriers);
    return carriers;
  }

  private follow(column: Column, parents: readonly string[], records: readonly Input[]): Carrier[] {
    const { name, type, expr, fields } = column;
    const own = [...parents, name];
    const inputs = this.inputsOf(expr, { column: own, records, isJson: type === "json" });
    if (fields) return fields.flatMap((field) => this.follow(field, own, inputs).filter(() => field.output));
    return inputs.length === 0 && calls(expr, "hmac") ? [] : [{ column: own, inputs }];
  }

  /** The inputs that can be read off an expression's value. Notes those that it hashes. */
  private inputsOf(expr: Expr, at: Position): readonly Input[] {
    switch (expr.kind) {
      case "field":
      case "path":
        return at.records.map(({ path, cuts }) => ({ path: [...path, ...stepsOf(expr)], cuts, isJson: at.isJson }));
      case "column":
        return this.carriersOf(expr.name).flatMap(({ inputs }) => inputs);
      case "context":
        return expr.type === "string" ? [{ path: [`$<${expr.name}>`], cuts: [] }] : [];
      case "element":
        return at.element ?? [];
      case "each":
        return this.inputsOf(expr.args[1], { ...at, element: this.inputsOf(expr.args[0], at) });
    }
    const all = argsOf(expr).flatMap((arg) => this.inputsOf(arg, at));
    const inputs = all.length > 1 ? [...new Map(all.map((input) => [JSON.stringify(input), input])).values()] : all;
    const name = expr.kind === "call" && expr.name;
    if (name === "hmac") {
      this.hashed.push({ column: at.column, inputs });
      return [];
    }
    if (name !== "extract") return inputs;
    return inputs.map((input) => ({ ...input, cuts: [...input.cuts, JSON.stringify(argsOf(expr)[1])] }));
  }
}
