import { groups, isIpv4, keepBits, readAddress } from "../functions/addresses.ts";
import type { TextFunction } from "../functions/cache.ts";
import { TextTable, type TextTableData } from "../functions/text-table.ts";
import { type Text, writtenText } from "../functions/values.ts";
import { bytes, room, view } from "../memory/heap.ts";
import type { FileData, LookupFile } from "./file.ts";

export type Match = "exact" | "prefix" | "cidr";

/** From each key to its record's JSON. */
export interface TableData extends TextTableData, FileData {
  readonly match: Match;
  /** The lengths that keys have, longest first: the bytes of prefixes, or the bits of IPv6 networks. */
  readonly lengths: readonly number[];
  readonly ipv4Lengths: readonly number[];
}

/** The key of the network in `groups`. */
export function networkKey(bits: number): Text {
  let out = room(17);
  bytes[out++] = bits;
  for (let index = isIpv4() ? 6 : 0; index < groups.length; index++, out += 2) view.setUint16(out, groups[index]);
  return writtenText(out, false);
}

const FINDERS: Record<Match, (table: TextTable, data: TableData) => TextFunction> = {
  exact: (table) => (key) => {
    const entry = table.find(key.start, key.end);
    return entry === 0 ? null : table.valueOf(entry);
  },
  prefix:
    (table, { lengths }) =>
    ({ start, end }) => {
      for (const length of lengths) {
        const entry = length > end - start ? 0 : table.find(start, start + length);
        if (entry !== 0) return table.valueOf(entry);
      }
      return null;
    },
  cidr: (table, data) => (address) => {
    if (!readAddress(address.start, address.end)) return null;
    for (const bits of isIpv4() ? data.ipv4Lengths : data.lengths) {
      keepBits(bits);
      const { start, end } = networkKey(bits);
      const entry = table.find(start, end);
      if (entry !== 0) return table.valueOf(entry);
    }
    return null;
  },
};

export function tableFinder(file: LookupFile<TableData>): TextFunction {
  return file.finder((data) => FINDERS[data.match](new TextTable(data), data));
}
