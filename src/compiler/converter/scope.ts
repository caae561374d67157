import { type Code, identifier, indent, isCode, join, js, list } from "../../base/javascript.ts";
import type * as Kernel from "../../kernel/api/index.ts";
import { NULL } from "../../kernel/memory/slots.ts";
import type { ContextValue } from "../../kernel/run/program.ts";
import { hasSettings } from "../../kernel/settings/settings.ts";
import { definitionOf } from "../../plan/expressions/calls.ts";
import { type JsWriter } from "../../plan/expressions/definition.ts";
import { columnsIn, type Expr, isConstant, nodesIn, type Template } from "../../plan/expressions/expr.ts";
import type { Column, Conversion, TableRows } from "../../plan/plan.ts";
import { columnsUsedBy, onlyTable, quotesInput } from "../../plan/queries.ts";

/** V8 does not optimise a very long function, so wide jobs get several. */
const STATEMENTS_PER_FUNCTION = 48;

export interface Placed {
  readonly column: Column;
  readonly slot: Code;
}

/** What the generated code for one job declares: its slots, constants and functions. */
export class Scope implements JsWriter {
  readonly kernelNames = new Set<string>();
  readonly declarations: Code[] = [];
  readonly contextSlots: Partial<Record<ContextValue, Code>> = {};
  readonly table: TableRows;
  readonly quotesValues: boolean;
  usesPatterns = false;
  /** For use after the declarations. */
  readonly slotsEnd = js`columnSlots.end`;
  private readonly stems = new Map<string, number>();
  private readonly declared = new Map<string, Code>();
  private readonly columns = new Map<string, Placed>();

  constructor(readonly conversion: Conversion) {
    this.table = onlyTable(conversion);
    this.quotesValues = quotesInput(conversion);
    this.declarations.push(js`const columnSlots = new ${this.call("ColumnSlots")};`);
    for (const column of this.table.columns) this.columns.set(column.name, { column, slot: this.newSlot(column.name) });
  }

  /** Slots go by name, so that a new column renumbers nothing in a converter that users commit. */
  newSlot(label: string): Code {
    return this.declare(`$${label}`, js`columnSlots.next()`);
  }

  /** A stem keeps only what is safe in a name, and no `$` but its first, so none can pass for a numbered one. */
  private declare(stem: string, value: Code): Code {
    const plain = stem.replace(/(?<!^)\W/g, "_");
    const count = (this.stems.get(plain) ?? 0) + 1;
    this.stems.set(plain, count);
    const name = identifier(count === 1 ? plain : `${plain}$${count}`);
    this.declarations.push(js`const ${name} = ${value};`);
    return name;
  }

  named(value: Code, use: (name: Code) => Code): Code {
    return js`((it) => ${use(js`it`)})(${value})`;
  }

  column(name: string): Placed {
    const found = this.columns.get(name);
    if (!found) throw new Error(`the plan has no column "${name}"`);
    return found;
  }

  /** These columns, each after those that its `value` uses. */
  inWorkingOrder(names: readonly string[]): string[] {
    const ordered = new Set<string>();
    const add = (name: string): void => {
      if (ordered.has(name)) return;
      columnsUsedBy(this.column(name).column).forEach(add);
      ordered.add(name);
    };
    names.forEach(add);
    return [...ordered];
  }

  kernel(name: keyof typeof Kernel): Code {
    this.kernelNames.add(name);
    return identifier(name);
  }

  call(name: keyof typeof Kernel, ...values: unknown[]): Code {
    return js`${this.kernel(name)}(${join(
      values.map((value) => this.data(value)),
      ", ",
    )})`;
  }

  /** Code as it is, or plain data with its settings bound. */
  data(value: unknown): Code {
    if (typeof value !== "object" || isCode(value) || !hasSettings(value)) return js`${value}`;
    return this.constant("bound", js`${this.kernel("bind")}(${value}, env)`);
  }

  /** Evaluates `value` once, when the converter is made. Equal values share a name. */
  constant(stem: string, value: Code): Code {
    const name = this.declared.get(value.text) ?? this.declare(stem, value);
    this.declared.set(value.text, name);
    return name;
  }

  /** A function of `statements`. `chain` makes the statement that calls one of its parts, where it has to be split. */
  procedure(stem: string, head: Code, statements: readonly Code[], tail: Code[], chain: (part: Code) => Code): Code {
    if (statements.length > STATEMENTS_PER_FUNCTION) {
      const parts: Code[] = [];
      for (let at = 0; at < statements.length; at += STATEMENTS_PER_FUNCTION) {
        parts.push(chain(this.procedure(stem, head, statements.slice(at, at + STATEMENTS_PER_FUNCTION), tail, chain)));
      }
      return this.procedure(stem, head, parts, tail, chain);
    }
    const body = join([...statements, ...tail], "\n");
    return this.constant(stem, body.text ? js`${head} => {\n${indent(body)}\n}` : js`${head} => {}`);
  }

  /** The slot of a column, or of a fact about the record. */
  slotOf(value: Expr): Code {
    if (value.kind === "context") return (this.contextSlots[value.name] ??= this.newSlot(value.name));
    if (value.kind === "column") return this.column(value.name).slot;
    throw new Error(`a ${value.kind} has no slot of its own`);
  }

  isNull(slot: Code): Code {
    return js`${this.kernel("slots")}[${slot}] <= ${NULL}`;
  }

  text(constant: Expr): Code {
    const parts = nodesIn(constant, "text", "env").map((part) =>
      part.kind === "text" ? js`${part.text}` : this.call("fromEnv", js`env`, part.name),
    );
    return join(parts, " + ");
  }

  canonical(constant: Expr, subject: Expr): Code {
    return this.call("canonical", columnsIn(subject)[0], constant.type, this.text(constant), this.conversion.timezone);
  }

  bytes(text: Code): Code {
    return this.constant("bytes", this.call("utf8", text));
  }

  pattern(pattern: Expr): Code {
    this.usesPatterns = true;
    return this.constant("pattern", this.call("compilePattern", nodesIn(pattern, "pattern")[0].pattern));
  }

  placeholder(value: Expr, timeFormat?: string): Code {
    const [{ name }] = nodesIn(value, "column", "context");
    // Only a timestamp is an instant. The other times are wall-clock times already, and are never shifted.
    const zone = value.type === "timestamp" && timeFormat ? this.conversion.timezone : "UTC";
    return this.call("placeholder", this.slotOf(value), name, timeFormat ?? null, zone);
  }

  /** The list of parts that the kernel renders and routes by. */
  template(parts: Template): Code {
    const codes = parts.map((part) => {
      if (isConstant(part)) return this.text(part);
      return (part.kind === "call" && definitionOf(part.name).part?.(part.args, this)) || this.placeholder(part);
    });
    return this.constant("template", list(codes));
  }
}
