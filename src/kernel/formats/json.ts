import { buildKeyTree, type KeyTree } from "../json/key-tree.ts";
import { collision, locate } from "../json/locate.ts";
import { flawed, found, RECORD, type FormatDefinition, type FormatOf } from "./format.ts";
import { jsonCutter } from "./json-cutter.ts";
import { JsonRecords } from "./json-parser.ts";

/** Call once a record that `locate` read has been reported. */
export function reportCollision(): void {
  if (collision.column !== null && found.status === RECORD) flawed(collision.column, collision.reason);
}

class JsonParser extends JsonRecords {
  constructor(
    private readonly tree: KeyTree,
    keys?: readonly string[],
  ) {
    super(keys);
  }

  protected readObject(at: number): number {
    return locate(this.tree, at);
  }

  override next(at: number, limit: number): number {
    const next = super.next(at, limit);
    reportCollision();
    return next;
  }
}

export const json: FormatDefinition<FormatOf<"json">> = {
  parser: (format, wanted, separator) => new JsonParser(buildKeyTree(wanted, separator), format.records),
  cutter: (format) => jsonCutter(format.records),
};
