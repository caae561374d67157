import { tableShape } from "../../../compiler/emit/tables.ts";
import type { Plan } from "../../../compiler/plan.ts";
import type { BigQuerySinkSpec } from "../../../compiler/spec/types.generated.ts";
import { type Catalog, NEW_TABLE } from "../warehouse/review.ts";
import { Dataset } from "./dataset.ts";
import { RestClient } from "./rest.ts";
import { columnChanges, layoutChanges, patchedFields, type Table, tableFor } from "./table-changes.ts";

export function openCatalog(plan: Plan, options: BigQuerySinkSpec, folder: string): Catalog {
  const dataset = new Dataset(new RestClient(options, folder), options);
  const wanted = tableFor(tableShape(plan, options));
  return {
    label: (name) => dataset.label(name),
    list: (signal) => dataset.list(signal),
    async review(name, signal) {
      const live = await dataset.get(name, signal);
      if (!live) {
        const apply = async (signal: AbortSignal): Promise<void> => void (await dataset.create(name, wanted, signal));
        return { changes: [NEW_TABLE], apply };
      }
      const columns = columnChanges(live, plan.schema);
      const layout = layoutChanges(live, wanted);
      const patch: Table = { schema: { fields: patchedFields(live, columns) } };
      for (const change of layout) Object.assign(patch, change.patch);
      return {
        changes: [...columns.map(({ message, breaking }) => ({ message, safe: !breaking })), ...layout],
        apply: (signal) => dataset.patch(name, live, patch, signal),
      };
    },
  };
}
