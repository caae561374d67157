import type { Wanted } from "../../kernel/json/key-tree.ts";
import { hasSettings } from "../../kernel/settings.ts";
import type { Column, Condition, Conversion, Output } from "../plan.ts";
import { identifier, indent, join, js, list, type Code } from "./code.ts";
import { columnCode } from "./columns.ts";
import { columnsTested, conditionCode } from "./conditions.ts";
import { Scope } from "./scope.ts";
import { templateParts } from "./templates.ts";
import { rowWriter } from "./writers.ts";

function columnsUsedBy({ origin, fields = [] }: Column): string[] {
  const own =
    origin.kind === "value"
      ? (origin.value ?? []).flatMap((part) => (part.kind === "column" ? [part.column] : []))
      : [];
  return [...own, ...fields.flatMap(columnsUsedBy)];
}

/** As written, except that a column comes after those that its `value` uses. */
function inWorkingOrder(scope: Scope): string[] {
  const ordered = new Set<string>();
  const add = (name: string): void => {
    if (ordered.has(name)) return;
    columnsUsedBy(scope.column(name).column).forEach(add);
    ordered.add(name);
  };
  for (const { name } of scope.conversion.columns) add(name);
  return [...ordered];
}

export function testFunction(scope: Scope, condition: Condition): Code {
  return scope.constant("where", js`() => ${conditionCode(scope, condition)}`);
}

function outputCode(scope: Scope, output: Output, index: number): Code {
  const names = output.columns ?? scope.conversion.columns.filter((column) => column.output).map(({ name }) => name);
  const flags = (output.flags ?? []).map((flag) => conditionCode(scope, flag));
  const write = rowWriter(
    scope,
    output.encoding,
    names.map((name) => scope.column(name)),
    flags,
  );
  const destination = templateParts(scope, output.destination);
  const router = js`new ${scope.call("Router", index, destination, output.nameRule, scope.quotesValues)}`;
  return js`{ where: ${output.where ? testFunction(scope, output.where) : null}, router: ${router}, write: ${write} }`;
}

export interface ConverterCode {
  /** The text of a function of `(kernel, env)`. */
  readonly source: string;
  /** What it takes from the kernel. */
  readonly kernelNames: readonly string[];
}

export function generateConverter(conversion: Conversion, outputs: readonly Output[]): ConverterCode {
  const scope = new Scope(conversion);
  scope.declarations.push(js`const nulled = new Map();`);
  const { format, parse, separator, where, columns } = conversion;
  const wanted: Wanted[] = [];
  const statements = inWorkingOrder(scope).map((label) => {
    const { column, slot } = scope.column(label);
    return js`if (!${columnCode({ scope, column, slot, label, wanted })}) ${scope.call("rejectColumn", slot)};`;
  });
  const convert = scope.procedure("convert", js`()`, statements, [], (part) => js`${part}();`);
  const keeps = where ? testFunction(scope, where) : js`() => true`;
  const outputCodes = outputs.map((output, index) => outputCode(scope, output, index));
  const formats = [format, ...parse.map((layer) => layer.format)];
  const located = scope.constant("located", scope.data(wanted));
  const written = { format, parse, separator };
  const reading = hasSettings([written, wanted]) ? scope.call("supplying", written, located) : written;

  const program = [
    js`parser: ${scope.call("createParser", reading, located, scope.slotsEnd)},`,
    js`located: ${located},`,
    js`slotsEnd: ${scope.slotsEnd},`,
    js`contextSlots: ${scope.contextSlots},`,
    js`hasColumns: ${columns.length > 0},`,
    js`writesColumns: ${columns.some((column) => column.output) || outputs.some(({ encoding }) => encoding !== "raw")},`,
    js`usesPatterns: ${scope.usesPatterns || formats.some((one) => "pattern" in one || "multilineStart" in one)},`,
    js`nulled,`,
    js`convert: ${convert},`,
    js`where: ${keeps},`,
    js`whereSlots: ${where ? columnsTested(where).map((name) => scope.column(name).slot) : []},`,
    js`outputs: ${list(outputCodes)},`,
  ];
  return factoryOf(scope, js`new ${scope.kernel("Driver")}({\n${indent(join(program, "\n"))}\n})`);
}

/** Wraps all that the scope declares in a function that returns `result`. */
export function factoryOf(scope: Scope, result: Code): ConverterCode {
  const kernelNames = [...scope.kernelNames].sort();
  const imports = js`const { ${join(kernelNames.map(identifier), ", ")} } = kernel;`;
  const body = join([imports, ...scope.declarations, js`return ${result};`], "\n");
  return { source: js`(kernel, env) => {\n${indent(body)}\n}`.text, kernelNames };
}
