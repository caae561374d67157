import type { Input } from "../../compiler/checker/disclosure.ts";
import { Exposures } from "../../compiler/checker/exposures.ts";
import type { Carrier } from "../../compiler/checker/flows.ts";
import {
  columnNamer,
  describeLeak,
  describeShowing,
  labelOf,
  type Leak,
  leaksIn,
} from "../../compiler/checker/hashing.ts";
import type { CheckedJob } from "../../compiler/checker/job.ts";
import type { CheckedTable, Column } from "../../plan/plan.ts";
import { hashesInput, isComputed, tableNamed } from "../../plan/queries.ts";
import { columnSites } from "../../spec/column-sites.ts";
import type { Site } from "../../spec/site.ts";
import { reportBreak } from "./breaks.ts";
import type { JobTable } from "./tables.ts";

type Spot = Pick<Leak, "kind" | "table" | "subject">;

const spotOf = (carrier: Carrier): Spot => ({ kind: "column", table: carrier.table, subject: labelOf(carrier) });
/** Letter case does not tell columns apart. */
const idOf = ({ kind, table, subject }: Spot): string => JSON.stringify([kind, table, subject.toLowerCase()]);
const isBare = ({ veil, cuts }: Input): boolean => !veil && cuts.length === 0;
const hasExpression = (column: Column): boolean => isComputed(column) || !!column.fields?.some(hasExpression);

/** Reports where a job writes in the clear what its earlier self only hashed or masked. */
export function compareHashing(old: CheckedJob, job: CheckedJob, formers: ReadonlyMap<CheckedTable, JobTable>): void {
  if (!hashesInput(old.plan) && !old.plan.tables.some(({ columns }) => columns.some(hasExpression))) return;
  const [before, after] = [old, job].map(({ plan }) => new Exposures(plan));
  const [nameBefore, nameOf] = [old, job].map(columnNamer);
  const formerNames = new Map([...formers].map(([{ name }, former]) => [name, former.table.name]));
  // No table has the empty name, so a new one had nothing before.
  const formerId = (spot: Spot): string => idOf({ ...spot, table: formerNames.get(spot.table) ?? "" });
  const reported = new Set<string>();
  const report = (spot: Spot, site: Site, message: string, help = "keep it hashed"): void => {
    const now = { ...job, table: tableNamed(job.plan, spot.table) };
    reported.add(idOf(spot));
    reportBreak(old, now, spot.subject, { code: "hash-removed", site, message, help, unless: "this is meant" });
  };

  const wasHashed = new Set(before.hashed.map(spotOf).map(idOf));
  const wasWritten = new Map(before.written.map((carrier) => [idOf(spotOf(carrier)), carrier]));
  for (const carrier of after.written.filter(({ inputs }) => inputs.length > 0)) {
    const spot = spotOf(carrier);
    const former = wasWritten.get(formerId(spot));
    const lost = former ? lostVeil(former, carrier, before, after) : wasHashed.has(formerId(spot)) && "hmac";
    if (!lost) continue;
    const shown = lost === "hmac" ? (carrier.inputs.find(({ veil }) => !veil) ?? carrier.inputs[0]) : undefined;
    const how = shown?.veil === "ip_mask" ? "masked, but not hashed" : describeShowing(shown).replace(/,$/, "");
    const message = `${nameOf(carrier)} has lost its "${lost}", so it is written ${how}`;
    report(
      spot,
      columnSites(job.site, carrier.table)(carrier.column),
      message,
      lost === "ip_mask" ? "keep it masked" : undefined,
    );
  }

  const known = new Set(leaksIn(old, before, before.hashed).map(idOf));
  for (const leak of leaksIn(job, after, before.hashed)) {
    if (leak.isMeant || known.has(formerId(leak)) || reported.has(idOf(leak))) continue;
    report(leak, leak.site, `${describeLeak(leak, nameOf)} what ${nameBefore(leak.secret)} has hashed so far`);
  }
}

/** The function that blurred an input of this column, and no longer does. A hash of what was written anyway hid nothing. */
function lostVeil(former: Carrier, carrier: Carrier, before: Exposures, after: Exposures): string | undefined {
  return former.inputs.find(({ veil, path }) => {
    if (!veil) return false;
    const whole = [{ ...former, inputs: [{ path, cuts: [] }] }];
    if (!after.finderOf(whole)(carrier.inputs.filter(isBare))) return false;
    return !before.finderOf(whole)(before.written.flatMap(({ inputs }) => inputs.filter(isBare)));
  })?.veil;
}
