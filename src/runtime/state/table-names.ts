import type { State } from "./store.ts";
import type { TargetRecord } from "./tables.ts";
import { FIRST_TABLE, tableRecords, targets } from "./tables.ts";

export const tableIdOf = ({ table }: TargetRecord): string => table ?? FIRST_TABLE;

/** The name under which a target's table last ran, if the spec had `tables`. */
export function tableNameOf(state: State, target: TargetRecord): string | undefined {
  return tableRecords.in(state).get(tableIdOf(target))?.name;
}

/** The name of every table that the job has ever had, by id. */
export function storedTables(state: State, job: { readonly name: string }): Map<string, string> {
  const named = Array.from(tableRecords.in(state), ([id, { name }]) => [id, name] as const);
  return new Map([...(targets.in(state).size > 0 ? [[FIRST_TABLE, job.name] as const] : []), ...named]);
}
