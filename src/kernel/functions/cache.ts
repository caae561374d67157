import { TextTable } from "./text-table.ts";
import { raised, type Text } from "./values.ts";

const MAX_BYTES = 8 << 20;
const MAX_ENTRY_BYTES = 16 << 10;

export type TextFunction = (text: Text) => Text | null;

/** Remembers what a slow function gave for the same bytes. A full cache starts afresh: common values soon come back. */
export function cached(compute: TextFunction): TextFunction {
  let table: TextTable | undefined;
  return (text) => {
    table ??= new TextTable();
    const entry = table.find(text.start, text.end);
    if (entry !== 0) return table.valueOf(entry);
    const result = compute(text);
    const size = text.end - text.start + (result === null ? 0 : result.end - result.start);
    if (raised.reason !== null || size > MAX_ENTRY_BYTES) return result;
    if (table.bytes > MAX_BYTES) table.clear();
    table.add(text, result);
    return result;
  };
}
