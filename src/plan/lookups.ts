import type { Match } from "../kernel/lookups/table.ts";
import type { Setting } from "../kernel/settings/settings.ts";
import type { ScalarType } from "../kernel/types.ts";
import type { Column, FormatPlan } from "./plan.ts";

/** A file that expressions call as a function, from a key to a record of `fields`. */
export interface Lookup<Late = Setting> {
  readonly name: string;
  readonly fields: readonly Column<Late>[];
  /** What its argument must be. It is matched by its canonical text. */
  readonly keyType: ScalarType;
  /** As written. */
  readonly file: string | Late;
  /** Where a relative `file` starts. Only in generated modules is it relative itself, to the module. */
  readonly folder: string;
  /** A MaxMind database has none. */
  readonly table?: LookupTable<Late>;
}

export interface LookupTable<Late = Setting> {
  readonly format: FormatPlan<Late>;
  readonly encoding?: string | Late;
  readonly skipLines?: number;
  /** The key and the fields, and the hidden columns that those are made from. */
  readonly columns: readonly Column<Late>[];
  readonly key: string;
  readonly match: Match;
}
