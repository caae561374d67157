import { join } from "node:path";
import { compileFiles } from "../../src/index.ts";
import { workspace } from "../support/cli.ts";
import { maxMindDatabase } from "../support/maxmind.ts";

/** A job whose one column, `found`, is what the lookup `table` gives for a record's `key`. */
export function jobWith(lookup: object, keyType = "string", rest: object = {}) {
  const fields = { key: { type: keyType, output: false }, found: { expr: "table(key)" } };
  return JSON.stringify({ lookups: { table: lookup }, fields, ...rest });
}

/** Asks a lookup through the library. */
export function asking(lookup: object, files: Record<string, string | Uint8Array>, keyType?: string, env = {}) {
  const folder = workspace({ ...files, "job.yaml": jobWith(lookup, keyType) });
  const { jobs, diagnostics } = compileFiles(join(folder, "job.yaml"), { env });
  if (!jobs[0]) throw new Error(diagnostics.map(({ message }) => message).join("\n"));
  return (key: unknown) => {
    const { row, rejected } = jobs[0].convert(JSON.stringify({ key }));
    return rejected ?? row.found;
  };
}

const IPV4 = "00".repeat(12);

/** Knows 81.2.69.0/24, 81.2.70.0/24 and 2001:db8::/32. */
export const GEO = maxMindDatabase({
  [`${IPV4}510245`]: { country: { iso_code: "GB" }, id: 2n ** 60n + 1n, areas: [{ code: "ENG" }] },
  [`${IPV4}510246`]: { country: { iso_code: "XX" }, id: "none" },
  "20010db8": { country: { iso_code: "JP" } },
});
export const GEO_LOOKUP = { file: "geo.mmdb", fields: { country: { type: "string", from: "country.iso_code" } } };
