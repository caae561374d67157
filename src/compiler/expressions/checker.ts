/** Gives each name of an expression its meaning, and each node its type. */
import { quote } from "../../base/wording.ts";
import type { Field } from "../../kernel/types.ts";
import { definitionOf, functionNames } from "../../plan/expressions/calls.ts";
import {
  column,
  convert,
  type Expr,
  type FunctionName,
  text,
  typeOf,
  typeOfField,
} from "../../plan/expressions/expr.ts";
import { sqlTypeName } from "../../plan/expressions/types.ts";
import { nearest, suggest } from "../../spec/diagnostics/near.ts";
import type { Scope } from "../../spec/scope.ts";
import type { Site } from "../../spec/site.ts";
import { coerce, type Operand, typeCall, typeCast, typeLiteral } from "./calls.ts";
import { arrayOf, operation, subscript } from "./operations.ts";
import { parseExpression, type Syntax } from "./parser.ts";
import { coercionCost } from "./signatures.ts";
import { type Range, SyntaxFault } from "./tokens.ts";
import { unsupported } from "./unsupported.ts";

/** An expression as it stands in a spec. */
export interface Written {
  readonly source: string;
  readonly syntax: Syntax;
  readonly site: Site;
  /** The name of the column that it computes, which in it stands for the field. */
  readonly self?: string;
}

export function parseWritten(source: string, site: Site, { job }: Scope, self?: string): Written | undefined {
  site.ledger.filled.add(site.node);
  try {
    return { source, syntax: parseExpression(source, job), site, self };
  } catch (error) {
    if (!(error instanceof SyntaxFault)) throw error;
    return site.within(error.range.start, error.range.end).report("bad-expression", error.message, error.help);
  }
}

/** The names that may be other columns. */
export function namesIn({ syntax, site, self }: Written): { name: string; site: Site }[] {
  const visit = (node: Syntax): { name: string; site: Site }[] =>
    node.kind === "name" && node.name.toLowerCase() !== self?.toLowerCase()
      ? [{ name: node.name, site: site.within(node.at.start, node.at.end) }]
      : node.args.flatMap(visit);
  return visit(syntax);
}

/** Undefined once a mistake is reported. `fit` may give the value another type. */
export function typeWritten(
  written: Written,
  scope: Scope,
  fit: (value: Operand) => Expr | undefined,
): Expr | undefined {
  const { source, syntax, self } = written;
  const value = new Checker(written.site, scope, self).operand(syntax);
  const typed =
    value &&
    (value.expr.type === "interval"
      ? value.site.report("type-mismatch", "an INTERVAL can only be added to a time, or taken from one")
      : fit(value));
  const spelling = source
    .slice(syntax.start, syntax.end)
    .replace(/\s+/g, (space) => (space.includes("\n") ? " " : space));
  return typed && { ...typeOf(typed), kind: "computed", text: spelling, args: [typed] };
}

/** As in BigQuery, letter case does not tell names apart. */
export function findNamed<Item extends { readonly name: string }>(
  items: Iterable<Item>,
  name: string,
): Item | undefined {
  const lower = name.toLowerCase();
  for (const item of items) if (item.name.toLowerCase() === lower) return item;
  return undefined;
}

class Checker {
  constructor(
    private readonly site: Site,
    private readonly scope: Scope,
    private readonly self: string | undefined,
  ) {}

  operand(syntax: Syntax): Operand | undefined {
    const expr = this.type(syntax);
    return expr && { expr, site: this.at(syntax), zone: this.scope.job.timezone };
  }

  private at({ start, end }: Range): Site {
    return this.site.within(start, end);
  }

  /** Each is checked, whatever became of the others. */
  private operands(args: readonly Syntax[]): Operand[] | undefined {
    const operands = args.flatMap((arg) => this.operand(arg) ?? []);
    return operands.length === args.length ? operands : undefined;
  }

  private type(syntax: Syntax): Expr | undefined {
    if (syntax.kind === "literal") return syntax.value;
    if (syntax.kind === "part") return { kind: "part", type: "part", text: syntax.name };
    if (syntax.kind === "name") return this.name(syntax.name, this.at(syntax.at));
    if (syntax.kind === "call") return this.call(syntax);
    const operands = this.operands(syntax.args);
    if (!operands) return undefined;
    const whole = this.at(syntax);
    switch (syntax.kind) {
      case "member":
        return this.member(operands[0], syntax.name, this.at(syntax.at));
      case "cast":
        return typeCast(operands[0], syntax.to, whole, syntax.isSafe);
      case "typed":
        return typeLiteral(operands[0], syntax.type, whole);
      case "array":
        return arrayOf(operands, syntax.of, whole);
      case "subscript":
        return subscript(operands, whole);
      case "operator":
        return operation(syntax.name, operands, whole);
    }
  }

  private name(name: string, site: Site): Expr | undefined {
    const { scope, self } = this;
    if (name.toLowerCase() === self?.toLowerCase()) {
      const isInner = scope.isNested ?? scope.readsElement;
      const isKnown = !scope.fields || scope.fields.has(self) || isInner;
      if (isKnown)
        return convert("string", [{ kind: "field", type: "raw", name: self, ...(isInner && { ofElement: true }) }]);
      return site.report(
        "unknown-field",
        `in its own expression ${quote(self)} is the record's field, and the format gives none of that name`,
        suggest(self, scope.fields?.names ?? []),
      );
    }
    const found = scope.columns.get(name) ?? findNamed(scope.columns.values(), name);
    if (found) return column(found);
    if (scope.excuses(name)) return undefined;
    const field = scope.fields?.has(name)
      ? name
      : scope.fields?.names.find((other) => other.toLowerCase() === name.toLowerCase());
    if (field !== undefined) return convert("string", [{ kind: "field", type: "raw", name: field }]);
    const lack = unsupported(name);
    if (lack && /^CURRENT_/i.test(name)) return reportUnsupported(name, lack.help, site);
    const near = nearest(name, [...scope.columns.keys(), ...(scope.fields?.names ?? [])]);
    const declare = scope.isNested
      ? "even inside a record, a name is a top-level column"
      : 'text needs quotes; a field needs a column, and "output: false" keeps that out of the rows';
    const help = near ? `did you mean ${quote(near)}?` : scope.isResult ? suggest(name, scope.columns.keys()) : declare;
    return site.report("unknown-column", `${quote(name)} is not a column of ${scope.owner}`, help);
  }

  private member({ expr, site: holder }: Operand, name: string, site: Site): Expr | undefined {
    if (expr.type === "json" && !expr.repeated)
      return typeCall(
        "jsonMember",
        [
          { expr, site },
          { expr: text(name), site },
        ],
        site,
      );
    if (expr.type !== "record" || expr.repeated) {
      const help = expr.repeated ? "pick an element first, as in list[SAFE_OFFSET(0)]" : undefined;
      return holder.report("type-mismatch", `this is ${sqlTypeName(expr)}, which has no member ${quote(name)}`, help);
    }
    // A record that is read keeps its hidden members too, each in a slot of its own.
    const read = expr.kind === "column" ? this.readRecord(expr.name, expr.members ?? []) : undefined;
    const fields = read?.fields ?? expr.fields ?? [];
    const field = findNamed(fields, name);
    if (!field)
      return site.report(
        "unknown-column",
        `the record has no member ${quote(name)}`,
        suggest(
          name,
          fields.map((it) => it.name),
        ),
      );
    if (read && expr.kind === "column")
      return { ...column(field), kind: "column", name: expr.name, members: [...(expr.members ?? []), field.name] };
    return { ...typeOfField(field), kind: "member", name: field.name, args: [expr] };
  }

  private readRecord(name: string, members: readonly string[]): Field | undefined {
    const top = this.scope.columns.get(name);
    const record = members.reduce((outer, member) => outer?.fields?.find((field) => field.name === member), top);
    return record && "computed" in record && record.computed ? undefined : record;
  }

  private call({ name, args, at, isSafe, ...whole }: Syntax & { kind: "call" }): Expr | undefined {
    const known = functionNames().get(name.toUpperCase());
    if (known) {
      const operands = this.operands(args.map((arg, index) => (takesPartAt(known, index) ? asPart(arg) : arg)));
      return operands && typeCall(known, operands, this.at(whole), isSafe);
    }
    const { lookups = [], excusesLookup } = this.scope;
    const lookup = findNamed(lookups, name);
    if (!lookup) return excusesLookup?.(name) ? undefined : this.reportUnknown(name, this.at(at));
    const operands = this.operands(args);
    if (!operands) return undefined;
    const [key] = operands;
    // Keys are text unless declared, so an integer is matched by its digits. No integer is an address, though.
    const isByDigits = lookup.keyType === "string" && lookup.table && lookup.table.match !== "cidr";
    const type = isByDigits && key?.expr.type === "integer" ? "integer" : lookup.keyType;
    if (operands.length !== 1 || coercionCost(key.expr, { type }) === Infinity) {
      const message = `the lookup ${quote(lookup.name)} cannot take (${operands.map(({ expr }) => sqlTypeName(expr)).join(", ")})`;
      return this.at(whole).report("type-mismatch", message, `it takes one key, of type ${sqlTypeName({ type })}`);
    }
    const arg = coerce(key, { type });
    return (
      arg && {
        ...typeOfField({ name, type: "record", mode: "nullable", fields: lookup.fields }),
        kind: "lookup",
        name: lookup.name,
        args: [arg],
      }
    );
  }

  private reportUnknown(name: string, site: Site): undefined {
    const lack = unsupported(name);
    if (lack) return reportUnsupported(name, lack.help, site);
    const { lookups = [], isLookup } = this.scope;
    const near = nearest(name, [...functionNames().values(), ...lookups.map((lookup) => lookup.name)]);
    const message = isLookup
      ? `there is no function ${quote(name)}, and a lookup's field cannot call a lookup`
      : `there is no function or lookup ${quote(name)}`;
    return site.report("unknown-function", message, near && `did you mean ${quote(near)}?`);
  }
}

function reportUnsupported(name: string, help: string | undefined, site: Site): undefined {
  return site.report(
    "unsupported-function",
    `${name.toUpperCase()} is a GoogleSQL function that Rowcast does not have`,
    help,
  );
}

function takesPartAt(name: FunctionName, index: number): boolean {
  return definitionOf(name).forms?.some(({ takes }) => takes[index] === "part") ?? false;
}

/** `DAY` and `WEEK(MONDAY)` were parsed as a column and a call. */
function asPart(syntax: Syntax): Syntax {
  const [day] = syntax.args;
  if (syntax.kind === "name") return { ...syntax, kind: "part", name: syntax.name.toUpperCase() };
  const isWeek = syntax.kind === "call" && syntax.args.length === 1 && day.kind === "name";
  return isWeek ? { ...syntax, kind: "part", name: `${syntax.name}(${day.name})`.toUpperCase() } : syntax;
}
