/** The JavaScript of an expression's value, which `kernel/functions/values.ts` describes. */
import { type Code, join, js } from "../../base/javascript.ts";
import type { Field } from "../../kernel/types.ts";
import { definitionOf } from "../../plan/expressions/calls.ts";
import type { Form, KernelName, Prepared } from "../../plan/expressions/definition.ts";
import {
  type Call,
  type Expr,
  fixedText,
  isLiteral,
  type Node,
  nodesIn,
  partsOf,
  TIME_TYPES,
  type Typed,
  typeOfField,
} from "../../plan/expressions/expr.ts";
import type { Lookup } from "../../plan/lookups.ts";
import { parametersFor } from "../expressions/signatures.ts";
import { lookupCode } from "./lookups.ts";
import type { Scope, WantedCode } from "./scope.ts";
import { shortcutFor } from "./shortcuts.ts";

const isExact = ({ type }: Typed): boolean => type === "numeric" || type === "bignumeric";
const isText = ({ type }: Typed): boolean => ["string", "bytes", "json", "geography"].includes(type);

/** The names of the kernel's `…Value` and `put…` for a type. */
function kindOf(typed: Typed): [read: KernelName, put: KernelName] {
  if (isExact(typed)) return ["decimalValue", "putDecimal"];
  if (TIME_TYPES.includes(typed.type)) return ["timeValue", "putTime"];
  const kinds: Partial<Record<string, [KernelName, KernelName]>> = {
    integer: ["integerValue", "putInteger"],
    float: ["floatValue", "putFloat"],
    boolean: ["booleanValue", "putBoolean"],
    bytes: ["bytesValue", "putBytes"],
    json: ["textValue", "putJson"],
    record: ["textValue", "putJson"],
  };
  return kinds[typed.type] ?? ["textValue", "putText"];
}

const typeArgument = (typed: Typed): string[] =>
  isExact(typed) || TIME_TYPES.includes(typed.type) ? [typed.type] : [];

function slotValue(scope: Scope, typed: Typed, slot: Code): Code {
  if (typed.repeated) return scope.call("listValue", slot, jsonReader(scope, typed));
  return scope.call(kindOf(typed)[0], slot, ...typeArgument(typed));
}

function jsonReader(scope: Scope, { type, repeated }: Typed): Code {
  const element = scope.call("jsonReader", type, js`(slot) => ${slotValue(scope, { type }, js`slot`)}`);
  return scope.constant("read", repeated ? scope.call("listReader", element) : element);
}

/** Fills a slot with a value, and is false if that raised an error. With `spells`, a number or a time gets its text. */
export function putCode(scope: Scope, typed: Typed, slot: Code, value: Code, spells: boolean): Code {
  if (typed.repeated) {
    const element = scope.constant(
      "put",
      js`(value) => ${putCode(scope, { type: typed.type }, slot, js`value`, true)}`,
    );
    return scope.call("putList", slot, value, element);
  }
  const [, put] = kindOf(typed);
  const mayLackText = put === "putInteger" || put === "putFloat" || put === "putTime";
  return scope.call(put, slot, value, ...typeArgument(typed), ...(mayLackText ? [spells] : []));
}

/** `inner` collects the fields that it wants of the element, or of the record column, that it stands in. */
export function valueCode(scope: Scope, expr: Expr, inner?: WantedCode[]): Code {
  return new ValueWriter(scope, inner).value(expr);
}

/** Whether it is worked out when the converter is made. Such a value is never null. */
function isFixed(expr: Expr): boolean {
  const isCast = expr.kind === "call" && expr.name === "CAST" && !expr.isSafe && expr.args[0].type === "string";
  return isLiteral(expr) || ["part", "zone", "pattern"].includes(expr.kind) || (isCast && isLiteral(expr.args[0]));
}

/** A call such as `DATE('$<env.SINCE>')`, whose error should stop the job at once and not reject every record. */
function readsVariable(call: Call): boolean {
  return !call.repeated && call.type !== "record" && call.args.every(isFixed) && nodesIn(call, "env").length > 0;
}

class ValueWriter {
  constructor(
    private readonly scope: Scope,
    private readonly inner?: WantedCode[],
  ) {}

  value(expr: Expr): Code {
    const { scope } = this;
    if (isLiteral(expr)) return this.literal(expr);
    switch (expr.kind) {
      case "null":
        return js`null`;
      case "part":
        return js`${expr.text}`;
      case "pattern":
        return scope.pattern(expr);
      case "computed":
        return this.value(expr.args[0]);
      case "column":
        return this.column(expr);
      case "convert": {
        const [{ name, ofElement }] = nodesIn(expr, "field");
        return scope.call("fieldValue", scope.fieldSlot(name, ofElement && this.inner));
      }
      case "member": {
        const fields = expr.args[0].fields as readonly Field[];
        const position = fields.findIndex(({ name }) => name === expr.name);
        const read = jsonReader(scope, typeOfField(fields[position]));
        return this.unlessNull(expr.args, ([record]) => js`${read}(${scope.call("memberStart", record, position)})`);
      }
      case "lookup":
        return this.unlessNull(expr.args, ([key]) => this.lookup(expr, key));
      case "call":
        return isFixed(expr) || readsVariable(expr) ? this.fixed(expr, this.call(expr)) : this.call(expr);
      default:
        throw new Error(`a ${expr.kind} has no value`);
    }
  }

  private literal(expr: Expr): Code {
    const { scope } = this;
    const text = fixedText(partsOf(expr));
    if (expr.type === "string") return scope.constant("text", scope.call("constantText", scope.text(expr)));
    const isShort = text !== undefined && /^(-?[1-9]\d{0,14}|0)$/.test(text);
    if (isShort && (expr.type === "integer" || expr.type === "float")) return js`${Number(text)}`;
    if (expr.type === "boolean" && (text === "true" || text === "false")) return js`${text === "true"}`;
    // A column has neither of these.
    if (expr.type === "float" && Object.is(Number(text), -0)) return js`-0`;
    if (expr.type === "bytes" && text === "") return scope.constant("text", scope.call("constantText", ""));
    const slot = scope.call("literalSlot", expr.type, scope.text(expr), scope.conversion.timezone);
    return this.fixed(expr, slotValue(scope, expr, slot));
  }

  private fixed(expr: Expr, value: Code): Code {
    return this.once("value", expr, isText(expr) ? this.scope.call("lasting", value) : value);
  }

  private once(stem: string, expr: Expr, value: Code): Code {
    const variables = nodesIn(expr, "env").map(({ name }) => `$<env.${name}>`);
    const what = variables.length > 0 ? `the value of ${variables.join(" and ")}` : "a constant";
    return this.scope.constant(stem, this.scope.call("once", what, js`() => ${value}`));
  }

  private column(expr: Node<"column">): Code {
    const { scope } = this;
    const chain = scope.chainOf(expr);
    const value = slotValue(scope, expr, chain[chain.length - 1]);
    const outer = chain.slice(0, -1).map((slot) => scope.call("isNullAt", slot));
    return outer.length === 0 ? value : js`(${join(outer, " || ")} ? null : ${value})`;
  }

  private lookup({ name, args: [{ type }] }: Node<"member" | "lookup">, key: Code): Code {
    const { scope } = this;
    const lookup = scope.conversion.lookups?.find((one) => one.name === name) as Lookup;
    const find = (text: Code): Code => lookupCode(scope, lookup, text);
    if (type === "string") return find(key);
    // A key is matched by its canonical text. Where an error stands, that is kept for the column.
    const slot = scope.newSlot(`${name}.key`);
    const spelt = js`${scope.kernel("raised")}.reason === null && ${putCode(scope, { type }, slot, key, true)}`;
    return js`(${spelt} ? ${find(scope.call("textValue", slot))} : null)`;
  }

  /** Evaluates all of `args`, and then `use` unless one is null. */
  private unlessNull(args: readonly Expr[], use: (values: Code[]) => Code): Code {
    const values = args.map((arg) => this.value(arg));
    return this.guarded(values, (index) => !isFixed(args[index]), use);
  }

  private guarded(values: readonly Code[], mayBeNull: (index: number) => boolean, use: (values: Code[]) => Code): Code {
    const names = values.map((value, index) => (mayBeNull(index) ? this.scope.temporary() : value));
    const held = names.flatMap((name, index) => (name === values[index] ? [] : { name, value: values[index] }));
    if (held.length === 0) return use(names);
    if (held.length === 1) return js`((${held[0].name} = ${held[0].value}) === null ? null : ${use(names)})`;
    const assignments = held.map(({ name, value }) => js`${name} = ${value}`);
    const tests = held.map(({ name }) => js`${name} === null`);
    return js`(${join(assignments, ", ")}, ${join(tests, " || ")} ? null : ${use(names)})`;
  }

  private call(call: Call): Code {
    const { scope } = this;
    const shortcut = shortcutFor(scope, call);
    if (shortcut) return this.unlessNull(shortcut.args, shortcut.run);
    const form = (definitionOf(call.name).forms as readonly Form[])[call.form ?? 0];
    const parameters = parametersFor(form, call.args.length) ?? [];
    const operands = call.args.flatMap((arg, index) => {
      const parameter = parameters[index];
      if (arg.kind === "call" && arg.type === "interval")
        return arg.args.map((part) => ({ arg: part, prepared: undefined }));
      return { arg, prepared: typeof parameter === "object" ? parameter : undefined };
    });
    const values = operands.map(({ arg, prepared }) =>
      prepared && isFixed(arg) ? this.prepared(arg, prepared) : this.value(arg),
    );
    const run = (args: Code[]): Code =>
      typeof form.run === "string" ? scope.call(form.run, ...args) : form.run(args, scope, call);
    if (form.takesNulls && (!call.isSafe || form.gives === "T")) return run(values);

    const varies = (index: number): boolean => !isFixed(operands[index].arg);
    const apply = (args: Code[]): Code => {
      const ready = args.map((value, index) => {
        const { prepared } = operands[index];
        if (!prepared || !varies(index)) return value;
        return js`${scope.constant("prepare", scope.call("preparing", scope.kernel(prepared.prepare)))}(${value})`;
      });
      const result = this.guarded(ready, (index) => ready[index] !== args[index], run);
      return call.isSafe ? scope.call("forgive", js`${scope.kernel("raised")}.reason`, result) : result;
    };
    if (!form.takesNulls) return this.guarded(values, varies, apply);
    // `SAFE.` must not forgive the errors of its arguments.
    const names = values.map(() => scope.temporary());
    return js`(${join([...names.map((name, index) => js`${name} = ${values[index]}`), apply(names)], ", ")})`;
  }

  private prepared(arg: Expr, { name, prepare }: Prepared): Code {
    const text = arg.kind === "zone" ? this.scope.data(this.scope.conversion.timezone) : this.scope.text(arg);
    return this.once(name, arg, this.scope.call(prepare, text));
  }
}
