import type { Reader, Response } from "mmdb-lib";
import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { UserError } from "../errors.ts";
import { groups, isIpv4, readAddress, spellAddress } from "../functions/addresses.ts";
import type { TextFunction } from "../functions/cache.ts";
import { TextTable } from "../functions/text-table.ts";
import { raise, stringOf, textIn } from "../functions/values.ts";
import { library } from "../libraries.ts";
import { COMPOSITE, END, fillWithText, slots, START } from "../memory/slots.ts";
import { failure } from "../run/columns.ts";
import { LookupFile, type LookupPlace } from "./file.ts";
import { NetworkCache } from "./network-cache.ts";

/** Records and their shared parts that stay decoded. */
const MAX_DECODED = 20_000;
const MAX_RESULT_BYTES = 8 << 20;
/** No table of that size has such an entry. */
const NO_RECORD = 1 << 29;

const notADatabase = (path: string): Error => new UserError(`${path} is not a MaxMind database, or is damaged`);

function openDatabase(memory: SharedArrayBuffer): Reader<Response> {
  const decoded = new Map<string | number, unknown>();
  const cache = {
    get: (offset: string | number) => decoded.get(offset),
    set(offset: string | number, value: unknown) {
      if (decoded.size >= MAX_DECODED) decoded.clear();
      decoded.set(offset, value);
    },
  };
  return new (library("mmdb-lib").Reader)(Buffer.from(memory), { cache });
}

function readShared(path: string): SharedArrayBuffer {
  const file = openSync(path, "r");
  try {
    const memory = new SharedArrayBuffer(fstatSync(file).size);
    readSync(file, new Uint8Array(memory));
    return memory;
  } finally {
    closeSync(file);
  }
}

export function maxMindFile(place: LookupPlace): LookupFile<SharedArrayBuffer> {
  return new LookupFile(place, (path) => {
    const memory = readShared(path);
    try {
      openDatabase(memory);
    } catch {
      throw notADatabase(path);
    }
    return memory;
  });
}

/** Spells what JSON lacks as a column would read it. */
function jsonValue(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const given = this[key];
  if (Buffer.isBuffer(given)) return given.toString("base64");
  return typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value)) ? String(value) : value;
}

/** `convert` gives the object in `slot` the lookup's fields, as a `record` column does. */
export function maxMindFinder(file: LookupFile<SharedArrayBuffer>, slot: number, convert: () => boolean): TextFunction {
  return file.finder((memory) => {
    const database = openDatabase(memory);
    const networks = new NetworkCache();
    // Many networks share a record, and many records give the same fields. Each entry is its own key.
    const results = new TextTable();
    let entries = new WeakMap<object, number>();

    function ask(): [record: Response | null, bits: number] {
      if (database.metadata.ipVersion === 4 && !isIpv4()) return [null, 0];
      const address = stringOf(spellAddress(true));
      try {
        return database.getWithPrefixLength(address);
      } catch {
        throw notADatabase(file.path);
      }
    }

    /** 0 if the record does not fit the fields. */
    function entryFor(record: object): number {
      const known = entries.get(record);
      if (known !== undefined) return known;
      // A field's expression may read another address.
      const address = groups.slice();
      fillWithText(slot, COMPOSITE, JSON.stringify(record, jsonValue));
      if (!convert()) return 0;
      groups.set(address);
      const text = textIn(slots[slot + START], slots[slot + END], false);
      results.add(text, text);
      const entry = results.find(text.start, text.end);
      entries.set(record, entry);
      return entry;
    }

    function learn(): number {
      if (networks.isFull || results.bytes > MAX_RESULT_BYTES) {
        networks.clear();
        results.clear();
        entries = new WeakMap();
      }
      const [record, bits] = ask();
      const entry = typeof record === "object" && record !== null ? entryFor(record) : NO_RECORD;
      if (entry !== 0) networks.set(bits, entry);
      return entry;
    }

    return ({ start, end }) => {
      if (!readAddress(start, end)) return null;
      const entry = networks.get() || learn();
      if (entry === 0) return raise(`the lookup's field ${failure.column}: ${failure.reason}`);
      return entry === NO_RECORD ? null : results.valueOf(entry);
    };
  });
}
