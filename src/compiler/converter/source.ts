import { type Code, identifier, indent, join, js } from "../../base/javascript.ts";
import { hasSettings } from "../../kernel/settings/settings.ts";
import { columnsIn, type Expr } from "../../plan/expressions/expr.ts";
import type { Column, Conversion, Output, TableRows } from "../../plan/plan.ts";
import { columnsUsedBy } from "../../plan/queries.ts";
import { columnCode, type Needs, type WantedCode } from "./columns.ts";
import { conditionCode } from "./conditions.ts";
import { Scope } from "./scope.ts";
import { batchFields, rowWriter, writtenColumns } from "./writers.ts";

export function testFunction(scope: Scope, condition: Expr): Code {
  return scope.constant("where", js`() => ${conditionCode(scope, condition)}`);
}

function mayKeepFunction(scope: Scope, where: Expr | undefined): Code {
  return scope.constant("mayKeep", js`() => ${where ? conditionCode(scope, where, true) : true}`);
}

/** Only an aggregate's input has flags. It is never stored, so only text that repeats very often is worth sharing. */
function packerCode(scope: Scope, output: Output): Code {
  return scope.call("packer", batchFields(scope.table, output), ...(output.flags ? [0.25] : []));
}

function outputCode(scope: Scope, output: Output, index: number): Code {
  const flags = (output.flags ?? []).map((flag) => conditionCode(scope, flag));
  const columns = writtenColumns(scope.table, output).map(({ name }) => scope.column(name));
  const write = rowWriter(scope, output.encoding, columns, flags);
  const pack = output.encoding === "batch" && {
    pack: scope.constant("pack", packerCode(scope, output)),
  };
  const destination = scope.template(output.destination);
  const router = js`new ${scope.call("Router", index, destination, output.nameRule, scope.quotesValues)}`;
  const where = output.where ? testFunction(scope, output.where) : null;
  return js`${{ where, mayKeep: mayKeepFunction(scope, output.where), router, write, ...pack }}`;
}

/** Batches take values. Every other output, and every expression, takes text. */
function needsOf(table: TableRows, outputs: readonly Output[]): (column: Column) => Needs {
  const namesIn = (output: Output): string[] => writtenColumns(table, output).map(({ name }) => name);
  const exprs = outputs.flatMap(({ where, destination, flags = [] }) => [where, ...destination, ...flags]);
  const asValue = new Set(outputs.filter(({ encoding }) => encoding === "batch").flatMap(namesIn));
  const asText = new Set([
    ...outputs.filter(({ encoding }) => encoding !== "batch").flatMap(namesIn),
    ...[table.where, ...exprs].flatMap(columnsIn),
    ...table.columns.flatMap(columnsUsedBy),
  ]);
  return ({ name, mode }) => (mode === "repeated" || !asValue.has(name) ? "text" : asText.has(name) ? "both" : "value");
}

/** The text of `(kernel, env) => Converter`, where `kernel` is the module `kernel/index.ts`. */
export function converterSource(conversion: Conversion, outputs: readonly Output[]): string {
  const scope = new Scope(conversion);
  scope.declarations.push(js`const nulled = new Map();`);
  const { format, parse, separator } = conversion;
  const { where, columns } = scope.table;
  const wanted: WantedCode[] = [];
  const tested = new Set(scope.inWorkingOrder(columnsIn(where)));
  const needs = needsOf(scope.table, outputs);
  const testedCode: Code[] = [];
  const restCode: Code[] = [];
  for (const label of scope.inWorkingOrder(columns.map(({ name }) => name))) {
    const { column, slot } = scope.column(label);
    const code = js`if (!${columnCode({ scope, column, slot, label, wanted, needs: needs(column) })}) ${scope.call("rejectColumn", slot, label)};`;
    (tested.has(label) ? testedCode : restCode).push(code);
  }
  const converting = (stem: string, statements: Code[]): Code =>
    scope.procedure(stem, js`()`, statements, [], (part) => js`${part}();`);
  const [convertTested, convertRest] = [converting("convertTested", testedCode), converting("convertRest", restCode)];
  const outputCodes = outputs.map((output, index) => outputCode(scope, output, index));
  const formats = [format, ...parse.map((layer) => layer.format)];
  const located = scope.constant("located", scope.data(wanted));
  const written = { format, parse, separator };
  const reading = hasSettings([written, wanted]) ? scope.call("supplying", written, located) : written;

  const program = {
    parser: scope.call("createParser", reading, located, scope.slotsEnd),
    located,
    slotsEnd: scope.slotsEnd,
    contextSlots: scope.contextSlots,
    hasColumns: columns.length > 0,
    writesColumns: columns.some((column) => column.output) || outputs.some(({ encoding }) => encoding !== "raw"),
    usesPatterns: scope.usesPatterns || formats.some((one) => "pattern" in one || "multilineStart" in one),
    nulled: js`nulled`,
    convertTested,
    convertRest,
    mayKeep: mayKeepFunction(scope, where),
    outputs: outputCodes,
  };
  return factoryOf(scope, js`new ${scope.kernel("Driver")}(${program})`);
}

/** Wraps all that the scope declares in a function that returns `result`. */
export function factoryOf(scope: Scope, result: Code): string {
  const kernelNames = [...scope.kernelNames].sort();
  const imports = js`const { ${join(kernelNames.map(identifier), ", ")} } = kernel;`;
  const body = join([imports, ...scope.declarations, js`return ${result};`], "\n");
  return js`(kernel, env) => {\n${indent(body)}\n}`.text;
}
