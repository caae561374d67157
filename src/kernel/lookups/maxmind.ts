import type { Reader, Response } from "mmdb-lib";
import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { UserError } from "../errors.ts";
import { isIpv4, readAddress, spellAddress } from "../functions/addresses.ts";
import { cached, type TextFunction } from "../functions/cache.ts";
import { bytesOf, raise, stringOf, type Text, textIn, textOfBytes } from "../functions/values.ts";
import { library } from "../libraries.ts";
import { COMPOSITE, END, fillWithText, slots, START } from "../memory/slots.ts";
import { failure } from "../run/columns.ts";
import { LookupFile, type LookupPlace } from "./file.ts";

/** Records and their shared parts that stay decoded. */
const MAX_DECODED = 20_000;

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
    // Many networks share a record.
    const converted = new WeakMap<object, Uint8Array>();

    function recordAt(address: Text): Response | null {
      if (!readAddress(address.start, address.end) || (database.metadata.ipVersion === 4 && !isIpv4())) return null;
      const canonical = stringOf(spellAddress(true));
      try {
        return database.get(canonical);
      } catch {
        throw notADatabase(file.path);
      }
    }

    return cached((address) => {
      const record = recordAt(address);
      if (typeof record !== "object" || record === null) return null;
      const known = converted.get(record);
      if (known) return textOfBytes(known);
      fillWithText(slot, COMPOSITE, JSON.stringify(record, jsonValue));
      if (!convert()) return raise(`the lookup's field ${failure.column}: ${failure.reason}`);
      const text = textIn(slots[slot + START], slots[slot + END], false);
      converted.set(record, new Uint8Array(bytesOf(text)));
      return text;
    });
  });
}
