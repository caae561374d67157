import { expect } from "vitest";
import { parse } from "yaml";
import { compileText } from "../../../src/compiler/compile.ts";
import { createConverter } from "../../../src/compiler/converter/index.ts";
import { tagMatcher } from "../../../src/kernel/syntax/tag-pattern.ts";
import { importConfig } from "../../../src/tools/import/index.ts";
import { jsonLines } from "../../support/cli.ts";

export function imported(config: string, files = {}, zone?: string) {
  const glob = (pattern) => Object.keys(files).filter((path) => path.startsWith(pattern.split("*")[0]));
  const { specs, remarks } = importConfig("/etc/fluent.conf", config, { read: (path) => files[path], glob }, zone);
  const said = (level) =>
    remarks.filter((each) => each.level === level).map(({ line, message }) => `${line}: ${message}`);
  return { specs, remarks, errors: said("error"), warnings: said("warning"), notes: said("note") };
}

/** Each row that the specs make of one record, with its destination. */
export function rowsOf(specs, record: string | object, context = {}) {
  return specs.flatMap(({ text }) => {
    const { plans, diagnostics } = compileText(text);
    expect(diagnostics, text).toEqual([]);
    if (!tagMatcher(parse(text).source.match ?? "**")(context.tag ?? "")) return [];
    const bytes = Buffer.from(`${typeof record === "string" ? record : JSON.stringify(record)}\n`);
    const outputs = plans[0].sinks.map((sink) => (sink.encoding === "batch" ? { ...sink, encoding: "ndjson" } : sink));
    const result = createConverter(plans[0], outputs, { HOSTNAME: "here" }).convert({ bytes, context });
    expect(result.rejects).toEqual([]);
    return result.pieces.map(({ destination, start, end }) => [
      destination,
      ...jsonLines(Buffer.from(result.bytes.subarray(start, end)).toString()),
    ]);
  });
}

export const TAIL = "<source>\n@type tail\npath /a.log\ntag a.b\nformat json\n</source>\n";
export const table = (columns, name = "t") => `@type bigquery\nproject p\ndataset d\ntable ${name}\n${columns}\n`;
export const into = (columns, name?) => `<match **>\n${table(columns, name)}</match>\n`;
