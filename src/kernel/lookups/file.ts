import { resolve } from "node:path";
import type { Converter } from "../chunk.ts";
import { codeOf, messageOf, UserError } from "../errors.ts";
import type { TextFunction } from "../functions/cache.ts";

export interface LookupPlace {
  readonly name: string;
  /** Joined from the left. */
  readonly path: readonly string[];
  /** All else that decides what is read from the file. */
  readonly reading: readonly string[];
}

/** What was read of a file. It is all in shared memory, so a message to a thread copies next to nothing. */
export interface FileData {
  readonly byteLength: number;
}

/** By each file's `id`. */
export type LookupData = ReadonlyMap<string, FileData>;

const MAX_WEIGHT = 256 << 20;
const held = new Map<string, { data: unknown; weight?: ArrayBuffer }>();

/** Gives this data to the thread's converters that were made since it was first held, and to those that will be. */
export function holdLookups(all: LookupData): void {
  for (const [id, data] of all) {
    const known = held.get(id);
    // The collector counts no shared memory, so a quiet thread would never let go of a file's old versions. It does count
    // a buffer of the same size, which costs nothing as long as it is not touched.
    if (known) Object.assign(known, { data, weight: new ArrayBuffer(Math.min(data.byteLength, MAX_WEIGHT)) });
    else held.set(id, { data });
  }
}

export function releaseLookup(id: string): void {
  held.delete(id);
}

/** A lookup's file, as one converter sees it. Unless the thread holds its data already, it reads the file for itself. */
export class LookupFile<Data extends FileData = FileData> {
  readonly id: string;
  readonly name: string;
  readonly path: string;
  private readonly current: { data: unknown };

  constructor(
    { name, path, reading }: LookupPlace,
    private readonly readPath: (path: string, warn: (message: string) => void) => Data,
  ) {
    this.name = name;
    this.path = resolve(...path);
    this.id = JSON.stringify([this.path, reading]);
    this.current = held.get(this.id) ?? { data: undefined };
  }

  /** It uses the heap, so it is never called while a record is in hand. */
  read(warn: (message: string) => void = () => {}): Data {
    try {
      return this.readPath(this.path, (message) => warn(`the lookup ${this.name}: ${message}`));
    } catch (cause) {
      const code = codeOf(cause);
      if (!(cause instanceof UserError || cause instanceof RangeError || code)) throw cause;
      const fault = code === "ENOENT" ? "does not exist" : `cannot be read: ${messageOf(cause)}`;
      const reason = cause instanceof UserError ? cause.message : `${this.path} ${fault}`;
      throw new UserError(`the lookup ${this.name}: ${reason}`, undefined, { cause });
    }
  }

  load(): void {
    this.current.data ??= this.read();
  }

  /** The function that `open` makes of the data, made anew whenever that is replaced. */
  finder(open: (data: Data) => TextFunction): TextFunction {
    const { current } = this;
    let opened: unknown;
    let find: TextFunction;
    return (key) => {
      if (current.data !== opened) find = open((opened = current.data) as Data);
      return find(key);
    };
  }
}

export function loadingFirst(converter: Converter, files: readonly LookupFile[]): Converter {
  return {
    convert(chunk, allocate) {
      for (const file of files) file.load();
      return converter.convert(chunk, allocate);
    },
    trackOrigins: (output) => converter.trackOrigins(output),
  };
}
