import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { getEnvironmentData, setEnvironmentData } from "node:worker_threads";
import { distFile } from "../dist-file.ts";
import { messageOf, UserError } from "../errors.ts";
import { type Dictionary, DICTIONARY_FILE, unpackDictionary } from "./dictionary-format.ts";

const SHARED = "rowcast.dictionary";

/** Reads the file once. Workers that this thread starts afterwards get the same memory. */
export function loadDictionary(path?: string): Dictionary {
  let memory = getEnvironmentData(SHARED) as SharedArrayBuffer | undefined;
  if (!memory) {
    memory = readShared(path ?? distFile(DICTIONARY_FILE));
    setEnvironmentData(SHARED, memory);
  }
  return unpackDictionary(memory);
}

function readShared(path: string): SharedArrayBuffer {
  let file: number | undefined;
  try {
    file = openSync(path, "r");
    const memory = new SharedArrayBuffer(fstatSync(file).size);
    if (readSync(file, new Uint8Array(memory)) < memory.byteLength) throw new Error("it was read only in part");
    unpackDictionary(memory);
    return memory;
  } catch (cause) {
    throw new UserError(`the Japanese dictionary ${path} is missing or damaged: ${messageOf(cause)}`);
  } finally {
    if (file !== undefined) closeSync(file);
  }
}
