import { columnOf, createConverter } from "../../compiler/converter/index.ts";
import type { Chunk } from "../../kernel/chunk.ts";
import { knownFields } from "../../kernel/formats/fields.ts";
import { asBuffer } from "../../kernel/memory/heap.ts";
import { rowsReader } from "../../kernel/standalone/row-reader.ts";
import type { Field, Format } from "../../kernel/types.ts";
import { NULL, path } from "../../plan/expressions/expr.ts";
import { ALL_ROWS } from "../../plan/records.ts";
import type { SampleLayout } from "../../tools/init/layout.ts";
import { Shape } from "../../tools/init/shape.ts";
import type { Sample } from "./sample.ts";

const JOB = { name: "sample", timezone: "UTC", parse: [], separator: "_" };

/** What every well-formed record of the sample holds. */
export async function survey(sample: Sample, layout: SampleLayout, encoding?: string): Promise<Shape> {
  const { format: kind, records, table } = layout;
  const format = { kind, records, columns: table?.names, delimiter: table?.delimiter } as Format;
  const chunks = sample.chunks({ format, encoding, skipLines: table?.linesAboveRows });
  const names = knownFields(format);
  const shape = new Shape();
  const add = names ? fieldAdder(shape, format, names) : recordAdder(shape, format);
  for await (const { chunk } of chunks) if (chunk) add(chunk);
  return shape;
}

type Adder = (chunk: Chunk) => void;

/** Where the fields are known, each is read as a string column. */
function fieldAdder(shape: Shape, format: Format, names: readonly string[]): Adder {
  const fields = names.map((_, index): Field => ({ name: `c${index}`, type: "string", mode: "nullable" }));
  const columns = fields.map((field, index) => columnOf(field, path([{ kind: "key", key: names[index] }])));
  const converter = createConverter({ ...JOB, format, tables: [{ name: JOB.name, columns }] }, [ALL_ROWS], {});
  const rowsIn = rowsReader(fields);
  const shapes = names.map((name) => shape.child(name));
  return (chunk) => {
    for (const row of rowsIn(converter.convert(chunk).bytes)) {
      fields.forEach(({ name }, index) => shapes[index].addText((row[name] as string | null) ?? ""));
    }
  };
}

/** Where each record names its own fields, the converter only finds the records that are well-formed. */
function recordAdder(shape: Shape, format: Format): Adder {
  const columns = [columnOf({ name: "any", type: "string", mode: "nullable" }, NULL)];
  const converter = createConverter(
    { ...JOB, format, tables: [{ name: JOB.name, columns }] },
    [{ ...ALL_ROWS, encoding: "batch" }],
    {},
  );
  const add = (record: string): void => {
    if (format.kind !== "ltsv") return shape.addJson(record);
    for (const [, label, value] of record.matchAll(/([^\t:]+):([^\t]*)/g)) {
      shape.child(label).addText(value === "-" ? "" : value);
    }
  };
  const lastOrigins = converter.trackOrigins(0);
  return (chunk) => {
    converter.convert(chunk);
    const origins = lastOrigins();
    const bytes = asBuffer(chunk.bytes);
    for (let at = 0; at < origins.length; at += 3) add(bytes.toString("utf8", origins[at], origins[at + 1]));
  };
}
